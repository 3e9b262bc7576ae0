//! What users stored with a release opens whole in this one, with every verb that reads it.

use std::fs;
use std::path::{Path, PathBuf};

use regex::bytes::Regex;
use serde_json::{Value, json};

use crate::registry::servers::Registry;
use crate::serving::served::Served;
use crate::stored::{assert_nowhere, edit_manifest, export, verify};
use crate::support::{Run, Said, files_in, gather, have, in_project, lab, offline, unzipped};

/// A folder of `tests/fixtures/releases`.
struct Release(PathBuf);

fn releases() -> Vec<Release> {
    let entries = fs::read_dir(in_project("tests/fixtures/releases")).unwrap();
    let folders = entries.map(|entry| entry.unwrap().path());
    let releases = Vec::from_iter(folders.filter(|path| path.is_dir()).map(Release));
    assert!(!releases.is_empty());
    releases
}

impl Release {
    fn bundle(&self) -> PathBuf {
        self.0.join("bundle.tar.gz")
    }

    /// Splits `line` at spaces, and replaces BUNDLE, PLUGIN and POLICY with this release's files.
    fn arguments(&self, line: &str) -> Vec<String> {
        let argument = |word: &str| match word {
            "BUNDLE" => self.bundle(),
            "PLUGIN" => self.0.join("routed.wasm"),
            "POLICY" => self.0.join("policy.toml"),
            other => other.into(),
        };
        let arguments = line.split(' ').map(argument);
        arguments.map(|it| it.display().to_string()).collect()
    }

    fn gather(&self, line: &str) -> Said {
        let arguments = self.arguments(line);
        offline(&Vec::from_iter(arguments.iter().map(String::as_str)))
    }

    /// Runs a verb that writes a bundle.
    fn write(&self, line: &str) -> Run {
        let mut run = Run::new();
        run.said = self.gather(&format!("{line} -o {}", run.folder().display()));
        run
    }

    fn unpacked(&self) -> Run {
        let run = Run::new();
        let archive = unzipped(fs::read(self.bundle()).unwrap());
        let mut archive = tar::Archive::new(&archive[..]);
        archive.unpack(run.temp.path()).unwrap();
        run
    }
}

fn finding_ids(findings: &str) -> Vec<Value> {
    let findings: Value = serde_json::from_str(findings).unwrap();
    let findings = findings["findings"].as_array().unwrap().iter();
    findings.map(|finding| finding["id"].clone()).collect()
}

/// The files that are complete in `old` but not in `new`.
fn lost_files(new: &Run, old: &Run) -> Vec<String> {
    let kept = new.exits(0).complete();
    let lost = old.complete().into_iter().filter(|it| !kept.contains(it));
    lost.collect()
}

#[track_caller]
fn assert_has_every_file(new: &Run, old: &Run) {
    assert_eq!(lost_files(new, old), [""; 0]);
}

/// A replay records only the requests that this release makes, so it may have fewer such files.
fn lost_in_replay(replayed: &Run, old: &Run) -> Vec<String> {
    let mut lost = lost_files(replayed, old);
    lost.retain(|path| !path.starts_with("gather/recorded/"));
    lost
}

#[track_caller]
fn assert_routed_ran(run: &Run, node: &str) {
    assert_eq!(run.text(&format!("nodes/{node}/system.txt")), "Linux\n");
    let gpus = run.text(&format!("nodes/{node}/gpus.txt"));
    assert!(gpus.starts_with("GPU 0: "), "{gpus}");
}

#[test]
fn a_bundle_verifies_and_keeps_its_findings() {
    for release in releases() {
        verify(&release.bundle()).exits(0);
        let then = finding_ids(&release.unpacked().text("findings.json"));
        let now = release.gather("analyze BUNDLE --format json");
        let now = finding_ids(&now.exits(0).stdout);
        assert!(!then.is_empty());
        assert!(then.iter().all(|id| now.contains(id)), "{then:?} {now:?}");
    }
}

#[test]
fn a_bundle_exports_and_merges_whole() {
    for release in releases() {
        let old = release.unpacked();
        assert_has_every_file(&export(&release.bundle(), "", &[]), &old);
        let anonymized = export(&release.bundle(), "", &["--anonymize"]);
        assert_eq!(anonymized.complete().len(), old.complete().len());
        assert_nowhere(&anonymized, &["gpu-0001"]);

        edit_manifest(&old, |manifest| {
            manifest["cluster"]["shard"] = json!({"index": 0, "count": 1})
        });
        let merged = release.write(&format!("merge {}", old.folder().display()));
        assert_has_every_file(&merged, &old);
    }
}

#[test]
fn a_bundle_replays_with_the_default_plugins_and_with_its_own() {
    for release in releases() {
        let mut lost = lost_in_replay(&release.write("--replay BUNDLE"), &release.unpacked());
        // These two come from the plugin `routed`, which is not a default one.
        lost.retain(|path| !path.ends_with("/gpus.txt") && !path.ends_with("/system.txt"));
        assert_eq!(lost, [""; 0]);

        let own = release.write("--replay BUNDLE --policy POLICY --plugin PLUGIN --only routed");
        assert_routed_ran(own.exits(0), "gpu-0001");
    }
}

#[test]
fn a_bundle_is_served_to_kubectl() {
    for release in releases() {
        let Some(served) = Served::start(&release.bundle()) else {
            return;
        };
        assert_eq!(served.prints("get nodes -o name").lines().count(), 3);
        let log = served.prints("logs -n gpu-operator nvidia-dcgm-exporter-n0001");
        assert!(!log.is_empty());
    }
}

#[test]
fn a_policy_still_approves_its_plugin_and_no_more() {
    for release in releases() {
        let listed = release.gather("plugin list --plugin PLUGIN");
        assert!(listed.exits(0).stdout.contains("routed"));
        let inspected = release.gather("plugin inspect PLUGIN --policy POLICY");
        for words in ["nsenter --target 1", "nvidia-smi -L", "policy   allowed by"] {
            let said = &inspected.exits(0).stdout;
            assert!(said.contains(words), "{words}: {said}");
        }
        release.gather("plugin diff PLUGIN PLUGIN").exits(0);
        release
            .gather("plugin diff --policy POLICY PLUGIN")
            .exits(0);
        let rbac = release.gather("rbac --policy POLICY --plugin PLUGIN --only routed");
        assert!(rbac.exits(0).stdout.contains("pods/exec"));
    }
}

#[test]
fn approving_the_new_defaults_keeps_the_rest_of_a_policy() {
    for release in releases() {
        let copy = tempfile::NamedTempFile::new().unwrap();
        fs::copy(release.0.join("policy.toml"), &copy).unwrap();
        let policy = format!("--policy {}", copy.path().display());
        for verb in ["approve --defaults", "diff", "diff PLUGIN"] {
            release.gather(&format!("plugin {verb} {policy}")).exits(0);
        }
        let run = release.write(&format!("--replay BUNDLE --plugin PLUGIN {policy}"));
        assert_eq!(lost_in_replay(&run, &release.unpacked()), [""; 0]);
        assert_nowhere(&run, &["train.py"]);
    }
}

#[test]
fn a_plugin_goes_through_a_registry_unchanged() {
    if !have(&["docker-registry"]) {
        return;
    }
    for release in releases() {
        let (registry, temp) = (Registry::open(), tempfile::tempdir().unwrap());
        let (reference, pulled) = (format!("{}/routed:1", registry.host), temp.path().join("p"));
        let pull = format!("plugin pull {reference} -o {}", pulled.display());
        for line in [format!("plugin push PLUGIN {reference}"), pull] {
            release.gather(&line).exits(0);
        }
        let bytes = |path: &Path| fs::read(path).unwrap();
        assert!(bytes(&pulled) == bytes(&release.0.join("routed.wasm")));
    }
}

#[test]
#[ignore = "needs the lab"]
fn a_plugin_runs_by_its_own_routes_under_its_policy() {
    let lab = lab!();
    crate::support::kubectl(&lab, "delete pod nvidia-driver-daemonset-n0002 --force");
    for release in releases() {
        let arguments = release.arguments("--policy POLICY --plugin PLUGIN --only routed");
        let run = gather(&lab, &Vec::from_iter(arguments.iter().map(String::as_str)));
        assert_routed_ran(&run, "gpu-0001");
        // Without a driver pod, only the second route of that name leads to the node.
        assert_eq!(run.text("nodes/gpu-0002/system.txt"), "Linux\n");
    }
}

#[test]
fn no_fixture_names_a_folder_of_its_maker() {
    let folder = Regex::new(r"(?-u)\B/(root|Users|work|var/tmp)/").unwrap();
    for release in releases() {
        let mut files = files_in(&release.unpacked().folder());
        files.extend(files_in(&release.0));
        for (name, bytes) in files {
            assert!(!folder.is_match(&unzipped(bytes)), "{name}");
        }
    }
}
