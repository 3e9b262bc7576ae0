//! TLS, proxies and deadlines. The name `registry.test` is only ever reached through a mock proxy.

use serde_json::json;

use super::fixtures::{Home, needs};
use super::servers::{Mock, PASSWORD, Registry, Reply, mock, serving};

fn proxy_to(host: &str) -> Mock {
    let host = host.to_owned();
    mock(move |_| Reply::Tunnel(host.clone()))
}

fn behind(proxy: &Mock) -> Home {
    let address = format!("http://{}", proxy.host);
    let home = Home::new().with("HTTPS_PROXY", &address);
    home.with("http_proxy", &address)
}

#[test]
fn a_private_authority_must_be_named_and_a_proxy_is_used() {
    needs!("docker-registry", "openssl");
    let registry = Registry::private();
    let (proxy, ca) = (proxy_to(&registry.host), registry.ca_flag());
    let home = behind(&proxy);
    let login = json!({ "username": "ada", "password": PASSWORD });
    let config = json!({ "auths": { "registry.test": login } });
    home.write(".docker/config.json", config.to_string());
    let push = |rest: &str| home.gather(&format!("push acme.wasm {rest}"));

    push(&format!("{}/a", registry.host)).refuses(1, &["unknown authority", "--ca-file"]);
    assert_eq!(proxy.heard(), "", "loopback needs no proxy");
    push(&format!("other.test/a {ca}")).refuses(1, &["not valid for name", "HTTPS_PROXY"]);
    push(&format!("registry.test/a {ca}")).exits(0);
    assert!(proxy.heard().contains("CONNECT registry.test:443 "));
}

#[test]
fn an_authority_used_as_a_server_is_explained() {
    needs!("docker-registry", "openssl");
    let home = Home::empty();
    home.tool(
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout ca.key -out ca.pem \
         -addext basicConstraints=CA:TRUE -addext subjectAltName=IP:127.0.0.1",
    );
    let tls = json!({ "certificate": "ca.pem", "key": "ca.key" });
    let registry = Registry::start(home, tls, json!({}));
    let said = Home::empty().gather(&format!("pull {}/a {}", registry.host, registry.ca_flag()));
    said.refuses(1, &["not a server's", "CA:FALSE"]);
}

#[test]
fn beyond_loopback_plain_http_needs_its_flag() {
    let registry = serving(Home::new().read("acme.wasm"));
    let home = behind(&proxy_to(&registry.host));
    let pull = |flags: &str| home.gather(&format!("pull registry.test/a -o new.wasm {flags}"));
    pull("").refuses(1, &["does not speak TLS", "--plain-http"]);
    assert_eq!(registry.heard(), "");
    pull("--plain-http").exits(0);
}

#[test]
fn a_registry_cannot_lead_away_from_tls() {
    let proxy = mock(|_| Reply::ok(""));
    let home = behind(&proxy);
    for (status, header) in [
        (307, "Location: http://registry.test/blob?signed=secret"),
        (
            401,
            "WWW-Authenticate: Bearer realm=\"http://registry.test/token\"",
        ),
    ] {
        let registry = mock(move |_| Reply::status(status, header));
        let said = home.gather(&format!("pull {}/a", registry.host));
        said.refuses(1, &["http://registry.test, which is not encrypted"]);
    }
    assert_eq!(proxy.heard(), "");
}

#[test]
fn a_registry_that_stalls_or_loops_is_given_up() {
    let silent = mock(|_| Reply::Silence);
    let said = Home::empty().gather(&format!("pull {}/a --timeout 1s", silent.host));
    said.refuses(1, &["did not answer in time", "--timeout"]);

    let looping = mock(|_| Reply::status(302, "Location: again"));
    let said = Home::empty().gather(&format!("pull {}/a", looping.host));
    said.refuses(1, &["redirects without end"]);
    assert!(looping.heard().contains("GET /v2/a/manifests/again "));
}
