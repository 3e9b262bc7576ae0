//! `plugin push` and `pull`, against the real `docker-registry` and with `skopeo` as a second
//! client.

mod fixtures;
mod logins;
pub(crate) mod servers;
mod transport;

use std::fs;

use serde_json::{Value, json};

use crate::puppet::Puppet;
use crate::support::files_in;
use fixtures::{Home, SIGNATURE, digest, needs};
use servers::{Registry, Reply, artifact, mock};

#[test]
fn a_signature_survives_skopeo_between_registries_and_through_an_archive() {
    needs!("docker-registry", "skopeo", "minisign");
    let home = Home::new();
    home.tool("minisign -G -W -p key.pub -s key");
    home.tool("minisign -S -s key -m acme.wasm");
    let (outside, inside) = (Registry::open(), Registry::open());
    let (from, to) = (&outside.host, &inside.host);
    let pushed = home.gather(&format!("push acme.wasm {from}/team/acme:1"));
    let pinned = pushed.exits(0).stdout.split('@').nth(1).unwrap().trim();

    let copy = "skopeo --insecure-policy copy --src-tls-verify=false --dest-tls-verify=false";
    let source = format!("docker://{from}/team/acme:1");
    home.tool(&format!("{copy} {source} docker://{to}/direct:1"));
    home.tool(&format!("{copy} {source} oci-archive:usb.tar"));
    home.tool(&format!(
        "{copy} oci-archive:usb.tar docker://{to}/carried:1"
    ));

    let by_digest = format!("@{pinned}");
    for (repository, version) in [("direct", ":1"), ("carried", by_digest.as_str())] {
        let file = format!("{repository}.wasm");
        let pulled = home.gather(&format!("pull {to}/{repository}{version} -o {file}"));
        let said = &pulled.exits(0).stdout;
        assert!(said.contains(&digest(&home.read("acme.wasm"))), "{said}");
        assert!(said.contains(&format!("plugin approve {file}")), "{said}");
        home.tool(&format!("minisign -V -p key.pub -m {file}"));
    }
}

#[test]
fn skopeo_reads_the_wasm_layout_that_push_writes() {
    needs!("docker-registry", "skopeo");
    let (home, registry) = (Home::new(), Registry::open());
    home.write("acme.wasm.minisig", SIGNATURE);
    let reference = format!("{}/acme:1", registry.host);
    let push = || home.gather(&format!("push acme.wasm {reference}"));
    assert_eq!(push().exits(0).stdout, push().exits(0).stdout);
    home.tool(&format!(
        "skopeo --insecure-policy copy --src-tls-verify=false docker://{reference} dir:copy"
    ));

    let document = |name: &str| serde_json::from_slice::<Value>(&home.read(name)).unwrap();
    let (manifest, code) = (document("copy/manifest.json"), home.read("acme.wasm"));
    assert_eq!(
        manifest["layers"],
        json!([{ "mediaType": "application/wasm", "digest": digest(&code), "size": code.len() }])
    );
    let config = &manifest["config"];
    assert_eq!(config["mediaType"], "application/vnd.wasm.config.v0+json");
    let config = document(
        &config["digest"]
            .as_str()
            .unwrap()
            .replace("sha256:", "copy/"),
    );
    assert_eq!(config["architecture"], "wasm");
    assert_eq!(config["os"], "wasip2");
    assert_eq!(config["layerDigests"], json!([digest(&code)]));
    assert!(config["created"].is_string());
    assert!(config["component"]["exports"][0].is_string(), "{config}");
    assert!(config["component"]["imports"][0].is_string(), "{config}");
}

#[test]
fn of_what_skopeo_pushes_only_a_plugin_is_kept() {
    needs!("docker-registry", "skopeo");
    let (home, registry) = (Home::new(), Registry::open());
    let (host, plugin) = (&registry.host, home.read("acme.wasm"));
    for (tag, code) in [("plugin", &plugin[..]), ("other", Puppet::code())] {
        home.write(&format!("{tag}/manifest.json"), artifact(code).to_string());
        for blob in [code, b"{}"] {
            home.write(&digest(blob).replace("sha256:", &format!("{tag}/")), blob);
        }
        home.tool(&format!(
            "skopeo --insecure-policy copy --dest-tls-verify=false dir:{tag} docker://{host}/a:{tag}"
        ));
    }

    let user = Home::empty();
    let pull = |tag: &str| user.gather(&format!("pull {host}/a:{tag}"));
    pull("other").refuses(1, &["is not a plugin", "gather-manifest"]);
    pull("absent").refuses(1, &["404", "check the repository and the tag"]);
    pull("plugin").exits(0);
    assert_eq!(files_in(user.path()).len(), 1);
    assert!(user.read("acme.wasm") == plugin);
}

#[test]
fn pull_overwrites_nothing() {
    let home = Home::new();
    let host = servers::serving(home.read("acme.wasm")).host;
    for name in ["acme.wasm", "stale.wasm.minisig"] {
        home.write(name, "mine");
    }
    std::os::unix::fs::symlink("nowhere", home.path().join("link.wasm")).unwrap();
    for (flags, words) in [
        ("", "acme.wasm already exists"),
        ("-o stale.wasm", "stale.wasm.minisig already exists"),
        ("-o link.wasm", "link.wasm already exists"),
        ("-o no/folder.wasm", "cannot write no/folder.wasm"),
    ] {
        let said = home.gather(&format!("pull {host}/a:1 {flags}"));
        said.refuses(1, &[words]);
    }
    assert_eq!(home.read("acme.wasm"), b"mine");
    assert_eq!(home.read("stale.wasm.minisig"), b"mine");
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 3);
}

#[test]
fn what_a_registry_changed_or_inflated_is_not_kept() {
    let plugin = Home::new().read("acme.wasm");
    let changed = |pointer: &str, value: Value| {
        let mut manifest = artifact(&plugin);
        *manifest.pointer_mut(pointer).unwrap() = value;
        manifest
    };
    let unsigned = json!({ "gpu-gather.signature.minisign": "AAAA" });
    let pinned = format!("@{}", digest(b"other"));
    let home = Home::empty();
    for (manifest, version, words) in [
        (artifact(&plugin), &pinned[..], "the manifest of"),
        (
            changed("/layers/0/digest", digest(b"other").into()),
            "",
            "the component of",
        ),
        (changed("/layers/0/digest", "../x".into()), "", "no SHA-256"),
        (
            changed("/layers/0/size", 10.into()),
            "",
            "more than the 10 bytes",
        ),
        (
            changed("/layers/0/size", u64::MAX.into()),
            "",
            "larger than 128 MiB",
        ),
        (
            changed("/layers/0/mediaType", "\x1b[2J".into()),
            "",
            r"\u{1b}[2J",
        ),
        (changed("/layers", json!([])), "", "0 layers"),
        (
            changed("/config/mediaType", "x".into()),
            "",
            "container image",
        ),
        (
            changed("/annotations", unsigned),
            "",
            "not a minisign signature",
        ),
        ("x".repeat(5 << 20).into(), "", "bytes expected"),
        ("<html>".into(), "", "OCI manifest is invalid"),
    ] {
        let plugin = plugin.clone();
        let server = mock(move |request| match request.contains("/manifests/") {
            true => Reply::ok(manifest.to_string()),
            false => Reply::ok(plugin.clone()),
        });
        let said = home.gather(&format!("pull {}/a{version}", server.host));
        said.refuses(1, &[words]);
    }
    assert!(files_in(home.path()).is_empty());
}

#[test]
fn bad_input_is_refused_before_any_request() {
    let (home, server) = (Home::new(), mock(|_| Reply::ok("")));
    let host = &server.host;
    // Should a reference without a host ever get a default, only this server would hear of it.
    let home = home.with("HTTPS_PROXY", host);
    for (reference, words) in [
        ("acme:1".into(), "names no registry"),
        ("team/acme:1".into(), "names no registry"),
        (format!("https://{host}/a"), "is a URL"),
        (format!("me:hunter2@{host}/a"), "holds a login"),
        ("localhost:99999/a".into(), "invalid host or port"),
        (format!("{host}/Acme"), "invalid repository"),
        (format!("{host}/a/../b"), "invalid repository"),
        (format!("{host}/a:1+2"), "invalid tag"),
        (format!("{host}/a@sha256:12"), "invalid digest"),
        (format!("{host}/a@{}", digest(b"")), "name a tag"),
    ] {
        let said = home.gather(&format!("push acme.wasm {reference}"));
        said.refuses(2, &[words]);
        assert!(!said.stderr.contains("hunter2"));
    }

    home.write("bare.wasm", Puppet::code());
    home.write("keyed.wasm", home.read("acme.wasm"));
    home.write(
        "keyed.wasm.minisig",
        "untrusted comment: secret key\nAAAA\n",
    );
    for (arguments, words) in [
        ("absent.wasm", "cannot read the plugin"),
        ("bare.wasm", "is not a plugin"),
        ("keyed.wasm", "not a minisign signature"),
        ("acme.wasm --ca-file absent.pem", "cannot read absent.pem"),
        ("acme.wasm --ca-file bare.wasm", "no PEM certificate"),
    ] {
        let said = home.gather(&format!("push {arguments} {host}/a:1"));
        said.refuses(1, &[words]);
    }
    assert_eq!(server.heard(), "");
}
