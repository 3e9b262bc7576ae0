//! Docker's credentials, and who gets to see them.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::fixtures::{Home, needs};
use super::servers::{PASSWORD, Registry, Reply, mock, serving};

const CONFIG: &str = ".docker/config.json";
const BASIC: &str = "WWW-Authenticate: Basic realm=\"test\"";

fn login() -> String {
    STANDARD.encode(format!("ada:{PASSWORD}"))
}

fn log_in(home: &Home, host: &str, entry: Value) {
    home.write(CONFIG, json!({ "auths": { host: entry } }).to_string());
}

fn install_helper(home: &Home, name: &str, script: &str) {
    // Copied by another process: a file that any thread's child holds open cannot be run.
    let source = home.write("bin/source", format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(source, Permissions::from_mode(0o755)).unwrap();
    home.tool(&format!("cp bin/source bin/docker-credential-{name}"));
}

#[test]
fn every_form_of_docker_login_opens_a_private_registry() {
    needs!("docker-registry", "openssl", "skopeo");
    let (home, registry) = (Home::new(), Registry::private());
    let (host, ca) = (registry.host.as_str(), registry.ca_flag());
    let answer = json!({ "Username": "ada", "Secret": PASSWORD });
    let script = format!("[ \"$1 $(cat)\" = 'get {host}' ] && echo '{answer}'");
    install_helper(&home, "good", &script);
    install_helper(
        &home,
        "empty",
        "echo credentials not found in keychain; exit 1",
    );
    let auths = json!({ host: { "auth": login() } });
    let echoed = STANDARD.encode(format!("ada:{PASSWORD}\n"));
    let windows = format!("\u{feff}{:#}", json!({ "auths": auths })).replace('\n', "\r\n");
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let configs = [
        json!({ "auths": { format!("https://{host}/v1/"): { "auth": echoed } } }),
        json!({ "auths": { host: { "username": "ada", "password": PASSWORD } } }),
        json!({ "auths": { host: {} }, "credsStore": "good" }),
        json!({ "credHelpers": { host: "good" }, "credsStore": "absent", "auths": null }),
        json!({ "auths": auths, "credsStore": "empty" }),
    ];
    let configs = configs.map(|config| config.to_string().into_bytes());
    for config in configs.into_iter().chain([windows.into_bytes(), utf16]) {
        home.write(CONFIG, config);
        home.gather(&format!("push acme.wasm {host}/a {ca}"))
            .exits(0);
    }

    let user = Home::empty().with("DOCKER_CONFIG", "elsewhere");
    let mut skopeo = user.command("skopeo");
    skopeo.args([
        "login",
        "--tls-verify=false",
        "--authfile=elsewhere/config.json",
    ]);
    let logged_in = skopeo.args(["-u", "ada", "-p", PASSWORD, host]).output();
    assert!(logged_in.unwrap().status.success());
    user.gather(&format!("pull {host}/a {ca}")).exits(0);
    assert!(user.read("acme.wasm") == home.read("acme.wasm"));
}

#[test]
fn a_failed_login_is_explained_without_its_secret() {
    let (home, server) = (Home::empty(), mock(|_| Reply::status(401, BASIC)));
    let host = server.host.as_str();
    install_helper(&home, "noisy", "echo sesame; echo sesame >&2; exit 1");
    install_helper(&home, "stuck", "exec sleep 60");
    let entry = |entry: Value| json!({ "auths": { host: entry } }).to_string();
    let store = |name: &str| json!({ "credsStore": name }).to_string();
    let elsewhere = json!({ "auths": { "127.0.0.1": { "auth": login() } } });
    for (config, words) in [
        (String::new(), "config.json has none"),
        (elsewhere.to_string(), "config.json has none"),
        (entry(json!({ "auth": login() })), "refused the login"),
        (entry(json!({ "auth": "sesame!" })), "not USER:PASSWORD"),
        (entry(json!("sesame")), "not what Docker expects"),
        ("{\n\"auths\": sesame".into(), "line 2, column 10"),
        (store("absent"), "cannot run the credential helper"),
        (store("../noisy"), "its name is a path"),
        (store("noisy"), "gave no login"),
        (store("stuck"), "stuck did not answer in time"),
    ] {
        home.write(CONFIG, config);
        let said = home.gather(&format!("pull {host}/a --timeout 3s"));
        said.refuses(1, &[words]);
        assert!(!said.stderr.contains("sesame"), "{}", said.stderr);
    }
}

#[test]
fn a_secret_that_a_registry_repeats_is_not_printed() {
    let server = mock(|request| {
        let errors = json!({ "errors": [{ "message": format!("{} {PASSWORD}", login()) }] });
        match request.contains(&login()) {
            true => Reply::Http("403 Forbidden".into(), errors.to_string().into()),
            false => Reply::status(401, BASIC),
        }
    });
    let home = Home::empty();
    log_in(&home, &server.host, json!({ "auth": login() }));
    let said = home.gather(&format!("pull {}/a", server.host));
    said.refuses(1, &["403 Forbidden (*** ***)"]);
}

/// A token for `team/acme`, which a registry that trusts this home's `issuer.pem` accepts.
fn signed_token(home: &Home) -> String {
    home.tool("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout key -out issuer.pem");
    home.tool("openssl x509 -in issuer.pem -outform DER -out issuer.der");
    let header = json!({ "alg": "RS256", "x5c": [STANDARD.encode(home.read("issuer.der"))] });
    let access =
        json!([{ "type": "repository", "name": "team/acme", "actions": ["pull", "push"] }]);
    let claims = json!({ "iss": "mock", "aud": "test", "exp": u32::MAX, "access": access });
    let parts = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
    let signed = parts.join(".");
    home.write("signed", &signed);
    home.tool("openssl dgst -sha256 -sign key -out signature signed");
    format!(
        "{signed}.{}",
        URL_SAFE_NO_PAD.encode(home.read("signature"))
    )
}

#[test]
fn a_token_server_is_asked_for_just_the_access_needed() {
    needs!("docker-registry", "openssl");
    let issuer = Home::empty();
    let token = signed_token(&issuer);
    let issued = token.clone();
    let server = mock(move |request| {
        if request.contains("refresh_token=lasting") {
            Reply::ok(json!({ "access_token": issued }).to_string())
        } else if request.contains(&login()) || !request.contains("push") {
            Reply::ok(json!({ "token": issued }).to_string())
        } else {
            Reply::status(401, BASIC)
        }
    });
    let realm = format!("http://{}/token", server.host);
    let auth = json!({ "token": {
        "realm": realm, "service": "test", "issuer": "mock", "rootcertbundle": "issuer.pem",
    } });
    let (home, registry) = (Home::new(), Registry::start(issuer, json!({}), auth));
    let host = &registry.host;

    let push = || home.gather(&format!("push acme.wasm {host}/team/acme"));
    push().refuses(1, &["wants a login", "docker login"]);
    for entry in [
        json!({ "auth": login() }),
        json!({ "identitytoken": "lasting" }),
        json!({ "registrytoken": token }),
    ] {
        log_in(&home, host, entry);
        push().exits(0);
    }
    let other = home.gather(&format!("push acme.wasm {host}/other"));
    other.refuses(1, &["refused the login"]);

    let anonymous = Home::empty();
    anonymous.gather(&format!("pull {host}/team/acme")).exits(0);
    let asked = "GET /token?scope=repository%3Ateam%2Facme%3Apull&service=test ";
    assert!(server.heard().contains(asked), "{}", server.heard());
}

#[test]
fn credentials_stay_with_the_registry() {
    let home = Home::new();
    let storage = serving(home.read("acme.wasm"));
    let asking = mock(|_| Reply::status(401, BASIC));
    for (other, code) in [(&storage, 0), (&asking, 1)] {
        let location = format!("Location: http://{}", other.host);
        let registry = mock(move |request| {
            let words: Vec<_> = request.split(' ').collect();
            match words[0] {
                _ if !request.contains(&login()) => Reply::status(401, BASIC),
                "HEAD" => Reply::status(404, "Server: mock"),
                "GET" => Reply::status(307, &format!("{location}{}", words[1])),
                "POST" => Reply::status(202, &format!("{location}/upload?signed=1")),
                _ => Reply::ok(""),
            }
        });
        let host = &registry.host;
        log_in(&home, host, json!({ "auth": login() }));
        home.gather(&format!("pull {host}/a -o {code}.wasm"))
            .exits(code);
        home.gather(&format!("push acme.wasm {host}/a")).exits(code);
        let heard = other.heard().to_lowercase();
        assert!(heard.contains("get /v2/") && heard.contains("put /upload?signed=1&digest="));
        assert!(!heard.contains("authorization:"));
    }
}

#[test]
fn an_identity_token_does_not_follow_a_redirect() {
    let other = mock(|_| Reply::ok(""));
    let location = format!("Location: http://{}/", other.host);
    let tokens = mock(move |_| Reply::status(307, &location));
    let challenge = format!("WWW-Authenticate: Bearer realm=\"http://{}\"", tokens.host);
    let registry = mock(move |_| Reply::status(401, &challenge));
    let home = Home::empty();
    log_in(&home, &registry.host, json!({ "identitytoken": "lasting" }));
    let said = home.gather(&format!("pull {}/a", registry.host));
    said.refuses(1, &["redirects a write"]);
    assert_eq!(other.heard(), "");
}
