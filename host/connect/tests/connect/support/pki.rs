//! Keys and certificates, made by the `openssl` program as cluster installers make them.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

pub(crate) const P256: &str = "ecparam -name prime256v1 -genkey";
pub(crate) const SERVER_NAMES: &str = "subjectAltName=IP:127.0.0.1,DNS:cluster.test";
pub(crate) const AUTHORITY: &str = "basicConstraints=critical,CA:TRUE";
pub(crate) const CLIENT: &str = "extendedKeyUsage=clientAuth";

#[derive(Clone)]
pub(crate) struct Pair {
    pub(crate) certificate: String,
    pub(crate) key: String,
}

pub(crate) struct CertSpec<'a> {
    pub(crate) name: &'a str,
    /// The `openssl` arguments that make the key.
    pub(crate) key: &'a str,
    /// Without extensions, the certificate is X.509 version 1.
    pub(crate) extensions: &'a [&'a str],
    pub(crate) days: u32,
    pub(crate) issuer: Option<&'a Pair>,
}

impl<'a> CertSpec<'a> {
    pub(crate) fn new(name: &'a str, extensions: &'a [&'a str], issuer: Option<&'a Pair>) -> Self {
        Self {
            name,
            key: P256,
            extensions,
            days: 2,
            issuer,
        }
    }

    pub(crate) fn issue(&self) -> Pair {
        let key = openssl(self.key, &[]).unwrap();
        let (name, days) = (self.name, self.days);
        let config = "[req]\ndistinguished_name=dn\n[dn]\n";
        let mut files = vec![("key", key.as_str()), ("config", config)];
        let new = format!("req -new -config config -key key -subj /CN={name}");
        let request = openssl(&new, &files).unwrap();
        let extensions = self.extensions.join("\n");
        files.extend([("request", request.as_str()), ("extensions", &extensions)]);
        let signer = match self.issuer {
            Some(issuer) => {
                files.extend([("ca", issuer.certificate.as_str()), ("ca-key", &issuer.key)]);
                "-CA ca -CAkey ca-key -set_serial 2"
            }
            None => "-signkey key",
        };
        let sign = format!("x509 -req -sha256 -in request -days {days} {signer}");
        let certificate = match self.extensions {
            // Since 3.2, OpenSSL makes version 1 only when asked; before, it has no such flag.
            [] => {
                let signer = signer.trim_start_matches("-signkey key");
                openssl(&format!("{new} -x509v1 -days {days} {signer}"), &files)
                    .or_else(|_| openssl(&sign, &files))
            }
            _ => openssl(&format!("{sign} -extfile extensions"), &files),
        };
        Pair {
            certificate: certificate.unwrap(),
            key,
        }
    }

    pub(crate) fn issue_expired(self) -> Pair {
        let pair = Self { days: 0, ..self }.issue();
        std::thread::sleep(std::time::Duration::from_millis(1100));
        pair
    }
}

impl Pair {
    /// The fields of a kubeconfig user who logs in with this pair.
    pub(crate) fn as_user(&self) -> String {
        let (certificate, key) = (
            STANDARD.encode(&self.certificate),
            STANDARD.encode(&self.key),
        );
        format!("client-certificate-data: {certificate}, client-key-data: {key}")
    }

    /// The field of a kubeconfig cluster that trusts this certificate.
    pub(crate) fn as_authority(&self) -> String {
        format!(
            "certificate-authority-data: {}",
            STANDARD.encode(&self.certificate)
        )
    }
}

pub(crate) fn openssl(arguments: &str, files: &[(&str, &str)]) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let output = Command::new("openssl")
        .args(arguments.split_whitespace())
        .current_dir(&folder)
        .output()
        .expect("these tests need the openssl program");
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout).unwrap()),
        false => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
    }
}
