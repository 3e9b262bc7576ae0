//! The image, and the contract of `oc adm must-gather`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gather_harness::Lab;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{IMAGE, VERSION, lab_with_image};
use crate::puppet::Puppet;
use crate::stored::verify;
use crate::support::{CACHE_HOME, GATHER, Run, Said, assert_some_line, lab, offline, stdout_of};

/// oc copies with rsync where it finds one, and else with tar.
const WITH_RSYNC: &str = r#"exec oc "$@""#;
const WITH_TAR: &str = r#"exec env PATH= "$(command -v oc)" "$@""#;

/// Gives what oc copied.
fn must_gather(lab: &Lab, way: &str, image: &str, arguments: &[&str]) -> Run {
    let run = Run::new();
    let destination = run.temp.path().join("oc");
    let mut oc = lab.command("sh");
    oc.args(["-c", way, "sh"]);
    oc.args([
        "adm",
        "must-gather",
        "--node-name=gpu-0000",
        "--volume-percentage=100",
    ]);
    oc.args(["--image", image, "--dest-dir"]).arg(&destination);
    let said = stdout_of(oc.args(arguments));
    assert_eq!(
        said.contains("receiving incremental file list"),
        way == WITH_RSYNC,
        "{said}"
    );
    let entries = fs::read_dir(destination)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let copied = Vec::from_iter(entries.filter(|path| path.join("manifest.json").exists()));
    assert_eq!(copied.len(), 1, "{said}");
    fs::rename(&copied[0], run.folder()).unwrap();
    run
}

/// What `FROM` and `COPY` do: the image with the files of `root` as one more layer.
fn with_layer(root: &Path, work: &Path, name: &str) -> PathBuf {
    let tar = |folder: &Path| {
        let mut builder = tar::Builder::new(Vec::new());
        builder.append_dir_all(".", folder).unwrap();
        builder.into_inner().unwrap()
    };
    let layout = work.join("layout");
    let mut skopeo = Command::new("skopeo");
    skopeo.args(["--insecure-policy", "copy"]);
    skopeo.arg(format!("oci-archive:{}", IMAGE.display()));
    stdout_of(skopeo.arg(format!("oci:{}:{name}", layout.display())));

    let blob = |of: &Value| {
        layout
            .join("blobs")
            .join(of["digest"].as_str().unwrap().replace(':', "/"))
    };
    let read = |path: PathBuf| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
    let store = |descriptor: &mut Value, content: &[u8]| {
        descriptor["digest"] = json!(format!("sha256:{}", hex::encode(Sha256::digest(content))));
        descriptor["size"] = json!(content.len());
        fs::write(blob(descriptor), content).unwrap();
    };
    let mut index = read(layout.join("index.json"));
    let mut manifest = read(blob(&index["manifests"][0]));
    let mut config = read(blob(&manifest["config"]));
    let mut layer = json!({"mediaType": "application/vnd.oci.image.layer.v1.tar"});
    store(&mut layer, &tar(root));
    let unpacked = config["rootfs"]["diff_ids"].as_array_mut().unwrap();
    unpacked.push(layer["digest"].clone());
    manifest["layers"].as_array_mut().unwrap().push(layer);
    store(&mut manifest["config"], config.to_string().as_bytes());
    store(&mut index["manifests"][0], manifest.to_string().as_bytes());
    index["manifests"][0]["annotations"] = json!({"io.containerd.image.name": name});
    fs::write(layout.join("index.json"), index.to_string()).unwrap();
    fs::write(work.join("site.tar"), tar(&layout)).unwrap();
    work.join("site.tar")
}

#[test]
#[ignore = "needs the lab"]
fn the_real_oc_gathers_with_the_image_and_with_a_sites_layer_on_it() {
    let Some(lab) = lab_with_image(&["oc", "skopeo", "rsync"]) else {
        return;
    };
    let run = must_gather(
        &lab,
        WITH_RSYNC,
        &format!("localhost/gpu-gather:{VERSION}"),
        &["--since=90m"],
    );
    verify(&run.folder()).exits(0);
    assert_eq!(run.problems(), [""; 0]);
    assert_eq!(run.text("version"), "NVIDIA GPU Operator\nN/A\n");
    assert_some_line(&run.notes(), &["logs and journals start at"]);
    assert!(run.has("nvidia-bug-report_gpu-0003.log.gz") && run.has("report.html"));
    assert!(run.has("gather.logs") && run.has("pprof/heap.pb.gz"));
    assert_eq!(crate::never_leak::files_with(&run, "CANARY"), [""; 0]);
    let page = fs::read_to_string(run.temp.path().join("oc/event-filter.html")).unwrap();
    assert!(page.contains("nvidia-dcgm-exporter-n0002"));
    let replayed = crate::replay::replay(&run.folder());
    let events = run
        .text("state/events.yaml")
        .replace("kind: EventList", "kind: List");
    assert_eq!(replayed.exits(0).text("state/events.yaml"), events);

    let work = TempDir::new().unwrap();
    let site = work.path().join("root/etc/gpu-gather");
    fs::create_dir_all(site.join("plugins")).unwrap();
    let plugin = Puppet::new("").save_in(&site.join("plugins"));
    let policy = site.join("policy.toml");
    let [plugin, policy] = [&plugin, &policy].map(|path| path.to_str().unwrap());
    offline(&["plugin", "approve", plugin, "--policy", policy]).exits(0);
    let rules = "\n[redaction]\npatterns = ['site-[0-9]{4}']\n";
    fs::write(policy, fs::read_to_string(policy).unwrap() + rules).unwrap();
    let layered = with_layer(&work.path().join("root"), work.path(), "localhost/site:1");
    lab.control(&["load", layered.to_str().unwrap()]);

    let command = r#"/usr/bin/gather --only=puppet --set "puppet.script=[[\"write\",\"out/who\",\"$(id -u) site-1234\"]]""#;
    let run = must_gather(&lab, WITH_TAR, "localhost/site:1", &["--", command]);
    let written = run.text("out/who");
    assert!(
        written.starts_with("65532 ") && !written.contains("1234"),
        "{written}"
    );
}

#[test]
#[ignore = "needs the lab"]
fn as_the_must_gather_program_it_reads_ocs_variables() {
    let lab = lab!();
    let start = |variables: &[(&str, &str)], flags: &[&str]| {
        let mut run = Run::new();
        let mut command = lab.command("bash");
        command.args(["-c", r#"exec -a /usr/bin/gather "$@""#, "bash", GATHER]);
        command
            .args(["--only=nvidiadriver", "-o"])
            .arg(run.folder())
            .args(flags);
        command
            .env("XDG_CACHE_HOME", CACHE_HOME)
            .envs(variables.iter().copied());
        run.said = Said::from(command.output().unwrap());
        run
    };
    let run = start(&[("VERSION", "v26.7.0"), ("MUST_GATHER_SINCE", "")], &[]);
    assert_eq!(
        run.exits(0).text("version"),
        "NVIDIA GPU Operator\nv26.7.0\n"
    );
    assert!(run.notes().iter().all(|note| !note.contains("start at")));

    // As Go prints them.
    for duration in ["2h0m0s", "1m30.5s", "500ms", "1.5µs"] {
        let run = start(&[("MUST_GATHER_SINCE", duration)], &[]);
        assert_some_line(&run.exits(0).notes(), &["start at"]);
    }
    let both = [
        ("MUST_GATHER_SINCE", "1s"),
        ("MUST_GATHER_SINCE_TIME", "2026-01-02T04:04:05+01:00"),
    ];
    assert_some_line(&start(&both, &[]).notes(), &["2026-01-02T03:04:05Z"]);
    let run = start(&both, &["--since-time=2025-01-01T00:00:00Z"]);
    assert_some_line(&run.notes(), &["2025-01-01T00:00:00Z"]);
    let run = start(&[("MUST_GATHER_SINCE", "soon")], &[]);
    run.said.refuses(2, &["MUST_GATHER_SINCE", "soon"]);
}
