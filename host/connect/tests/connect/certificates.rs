//! Client certificates, and which servers are trusted.

use crate::support::pki::{AUTHORITY, CLIENT, CertSpec, P256, Pair, SERVER_NAMES, openssl};
use crate::support::server::{Server, reply, version};
use crate::support::{CA, Machine, SERVING};

const RSA: &str = "genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:2048";

fn client(key: &str) -> Pair {
    CertSpec {
        key,
        ..CertSpec::new("ann", &[CLIENT], Some(&CA))
    }
    .issue()
}

/// A machine whose server shows `served`, and whose cluster has the fields `trust`.
fn facing(served: &Pair, trust: &str) -> Machine {
    let machine = Machine::with(Server::start(Some(served), version));
    machine.configure(&format!("server: '{}', {trust}", machine.url()), "token: t");
    machine
}

#[tokio::test]
async fn client_keys_of_every_common_kind_and_form_work() {
    let machine = Machine::new();
    let p384 = "ecparam -name secp384r1 -genkey -noout";
    for pair in [P256, p384, RSA].map(client) {
        for form in ["pkcs8 -topk8 -nocrypt", "pkey -traditional"] {
            let key = openssl(&format!("{form} -in key"), &[("key", &pair.key)]).unwrap();
            machine.log_in_with(
                &Pair {
                    key,
                    ..pair.clone()
                }
                .as_user(),
            );
            assert_eq!(machine.login_like_kubectl().await, "CN=ann");
        }
    }
    let mut mislabelled = client("genpkey -algorithm ed25519");
    mislabelled.key = mislabelled.key.replace("PRIVATE", "RSA PRIVATE");
    machine.log_in_with(&mislabelled.as_user());
    assert_eq!(machine.login_like_kubectl().await, "CN=ann");
}

#[tokio::test]
async fn a_version_1_client_certificate_works() {
    let pair = CertSpec {
        key: RSA,
        ..CertSpec::new("admin", &[], Some(&CA))
    }
    .issue();
    let text = openssl("x509 -noout -text -in cert", &[("cert", &pair.certificate)]).unwrap();
    assert!(text.contains("Version: 1 "));
    let machine = Machine::new();
    machine.log_in_with(&pair.as_user());
    assert_eq!(machine.login_like_kubectl().await, "CN=admin");
}

#[tokio::test]
async fn pem_files_are_found_beside_the_kubeconfig_and_may_hold_more() {
    let (machine, pair) = (Machine::new(), client(P256));
    let other = CertSpec::new("other", &[AUTHORITY], None).issue();
    let bundle = format!("# two authorities\n{}{}", other.certificate, CA.certificate);
    machine.write("pki/ca.crt", bundle.replace('\n', "\r\n"));
    machine.write(".kube/both.pem", pair.key + &pair.certificate);
    machine.configure(
        &format!(
            "server: '{}', certificate-authority: ../pki/ca.crt",
            machine.url()
        ),
        "client-certificate: both.pem, client-key: both.pem, token: t",
    );
    assert_eq!(machine.login_like_kubectl().await, "CN=ann, Bearer t");
}

#[tokio::test]
async fn an_unusable_client_key_is_explained() {
    let (machine, pair) = (Machine::new(), client(P256));
    let encrypt = "pkcs8 -topk8 -passout pass:hunter2 -in key";
    for (key, words) in [
        (client(P256).key, "does not belong to its certificate"),
        (
            openssl(encrypt, &[("key", &pair.key)]).unwrap(),
            "encrypted client key",
        ),
        ("hunter2".into(), "client key that is not PEM"),
        (String::new(), "a client certificate but no key"),
    ] {
        machine.log_in_with(
            &Pair {
                key,
                ..pair.clone()
            }
            .as_user(),
        );
        machine.fails_like_kubectl(words).await;
    }
    machine.log_in_with(&client("ecparam -name secp521r1 -genkey").as_user());
    assert!(
        machine
            .message()
            .await
            .contains("P-384 or Ed25519; connect through `kubectl proxy`")
    );
}

#[tokio::test]
async fn an_expired_client_certificate_is_named_as_the_cause() {
    let machine = Machine::answering(|_| reply("401 Unauthorized", ""));
    machine.log_in_with(
        &CertSpec::new("ann", &[CLIENT], Some(&CA))
            .issue_expired()
            .as_user(),
    );
    machine
        .fails_like_kubectl("because the client certificate expired at 2")
        .await;
}

#[tokio::test]
async fn the_servers_own_certificate_may_be_the_authority() {
    let self_signed = CertSpec::new("server", &[AUTHORITY, SERVER_NAMES], None).issue();
    for pair in [&self_signed, &SERVING] {
        let machine = facing(pair, &pair.as_authority());
        assert_eq!(machine.login_like_kubectl().await, "Bearer t");
    }
}

#[tokio::test]
async fn a_bad_server_certificate_is_refused_whether_pinned_or_issued() {
    let spec = |extensions| CertSpec::new("server", extensions, Some(&CA));
    for (pair, words) in [
        (spec(&[SERVER_NAMES]).issue_expired(), "expired at 2"),
        (
            spec(&[SERVER_NAMES, CLIENT]).issue(),
            "is not meant for a server",
        ),
        (
            spec(&["extendedKeyUsage=serverAuth"]).issue(),
            "lists no subject alternative names",
        ),
        (
            spec(&["subjectAltName=DNS:a.test,IP:192.0.2.1"]).issue(),
            "is for a.test, 192.0.2.1, not for 127.0.0.1; use one of those",
        ),
    ] {
        for trusted in [&pair, &CA] {
            let machine = facing(&pair, &trusted.as_authority());
            machine.fails_like_kubectl(words).await;
            assert!(machine.server.take().is_empty());
        }
    }
}

#[tokio::test]
async fn a_server_certificate_marked_as_an_authority_must_be_pinned() {
    let pair = CertSpec::new("server", &[AUTHORITY, SERVER_NAMES], Some(&CA)).issue();
    let message = facing(&pair, &CA.as_authority()).message().await;
    assert!(message.ends_with("certificate-authority to that very certificate"));
    assert_eq!(
        facing(&pair, &pair.as_authority()).login().await,
        "Bearer t"
    );
}

#[tokio::test]
async fn a_pinned_certificate_is_no_use_without_its_key() {
    let copy = Pair {
        key: client(P256).key,
        ..SERVING.clone()
    };
    let machine = facing(&copy, &SERVING.as_authority());
    machine.fails_like_kubectl("the certificate of").await;
    assert!(machine.server.take().is_empty());
}

#[tokio::test]
async fn a_server_that_nobody_vouches_for_is_refused() {
    let same_name = CertSpec::new("ca", &[AUTHORITY, SERVER_NAMES], None).issue();
    for machine in [
        facing(&SERVING, &same_name.as_authority()),
        facing(&same_name, &CA.as_authority()),
        facing(&SERVING, ""),
    ] {
        machine
            .fails_like_kubectl("is not signed by a trusted authority")
            .await;
        assert!(machine.server.take().is_empty());
    }
}

#[tokio::test]
async fn intermediates_and_tls_server_name_are_honoured() {
    let middle = CertSpec::new("middle", &[AUTHORITY], Some(&CA)).issue();
    let mut pair = CertSpec::new("server", &["subjectAltName=DNS:a.test"], Some(&middle)).issue();
    pair.certificate += &middle.certificate;
    let named = |name| {
        facing(
            &pair,
            &format!("{}, tls-server-name: {name}", CA.as_authority()),
        )
    };
    assert_eq!(named("a.test").login_like_kubectl().await, "Bearer t");
    named("b.test")
        .fails_like_kubectl("is for a.test, not for b.test")
        .await;
}

#[tokio::test]
async fn skipping_verification_takes_any_certificate_but_no_authority() {
    let skip = "insecure-skip-tls-verify: true";
    let home_made = CertSpec::new("whatever", &[], None).issue();
    assert_eq!(
        facing(&home_made, skip).login_like_kubectl().await,
        "Bearer t"
    );
    let both = facing(&SERVING, &format!("{skip}, {}", CA.as_authority()));
    both.fails_like_kubectl("both a certificate authority and insecure")
        .await;
}

/// The system's roots belong to the process, so this test runs again in one that has its own.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_systems_roots_apply_only_without_an_authority() {
    if let Some(kubeconfig) = std::env::var_os("KUBECONFIG_UNDER_TEST") {
        let mut machine = Machine::new();
        machine.options.kubeconfig = Some(kubeconfig.into());
        machine.connect().await.unwrap();
        return;
    }
    let other = CertSpec::new("other", &[AUTHORITY], None).issue();
    for (trust, connects) in [(String::new(), true), (other.as_authority(), false)] {
        let machine = facing(&SERVING, &trust);
        let output = std::process::Command::new(std::env::current_exe().unwrap())
            .arg("the_systems_roots_apply_only_without_an_authority")
            .env("KUBECONFIG_UNDER_TEST", machine.path(".kube/config"))
            .env("SSL_CERT_FILE", machine.write("roots", &CA.certificate))
            .output()
            .unwrap();
        assert_eq!(output.status.success(), connects);
        assert_eq!(machine.server.take().len(), usize::from(connects));
    }
}
