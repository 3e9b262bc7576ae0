//! Servers on loopback: the real registry, and mocks for the faults that it cannot show.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use super::fixtures::{Home, digest};
use crate::support::eventually;

pub(super) const PASSWORD: &str = "open sesame:1";
/// The user `ada` with `PASSWORD`.
const HTPASSWD: &str = "ada:$2b$04$6XjVxvgfzku1yBvpbMbwnOkzn4/pubVPk8FodAHpLsx.G5lHiVOJ.\n";
const NEW_KEY: &str = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";

pub(crate) struct Registry {
    pub(crate) host: String,
    pub(super) home: Home,
    process: Child,
}

impl Registry {
    /// No TLS and no login.
    pub(crate) fn open() -> Self {
        Self::start(Home::empty(), json!({}), json!({}))
    }

    /// TLS from the authority in its `ca.pem`, and a password.
    pub(super) fn private() -> Self {
        let home = Home::empty();
        home.tool(&format!(
            "{NEW_KEY} -subj /CN=ca -keyout ca.key -out ca.pem"
        ));
        home.tool(&format!(
            "{NEW_KEY} -subj /CN=registry -keyout tls.key -out tls.pem -CA ca.pem -CAkey ca.key \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1,DNS:registry.test"
        ));
        home.write("htpasswd", HTPASSWD);
        let tls = json!({ "certificate": "tls.pem", "key": "tls.key" });
        let auth = json!({ "htpasswd": { "realm": "test", "path": "htpasswd" } });
        Self::start(home, tls, auth)
    }

    pub(super) fn start(home: Home, tls: Value, auth: Value) -> Self {
        let config = json!({
            "version": "0.1",
            "storage": { "filesystem": { "rootdirectory": home.path().join("data") } },
            "http": { "addr": "127.0.0.1:0", "tls": tls },
            "auth": auth,
        });
        home.write("config.yml", config.to_string());
        let process = home
            .command("docker-registry")
            .args(["serve", "config.yml"])
            .stdout(Stdio::null())
            .stderr(File::create(home.path().join("log")).unwrap())
            .spawn()
            .unwrap();
        let mut registry = Self {
            host: String::new(),
            home,
            process,
        };
        let listening = regex::Regex::new(r#"listening on ([0-9.:]+)[,"]"#).unwrap();
        eventually("the registry listens", || {
            let log = String::from_utf8_lossy(&registry.home.read("log")).into_owned();
            assert!(registry.process.try_wait().unwrap().is_none(), "{log}");
            let host = listening.captures(&log).map(|found| found[1].to_owned());
            registry.host = host.unwrap_or_default();
            !registry.host.is_empty()
        });
        registry
    }

    pub(super) fn ca_flag(&self) -> String {
        format!("--ca-file {}/ca.pem", self.home.path().display())
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub(super) enum Reply {
    /// A status with any headers after it, and a body.
    Http(String, Vec<u8>),
    /// Grants a `CONNECT`, but to this address.
    Tunnel(String),
    Silence,
}

impl Reply {
    pub(super) fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self::Http("200 OK".into(), body.into())
    }

    pub(super) fn status(status: u16, header: &str) -> Self {
        Self::Http(format!("{status} Status\r\n{header}"), Vec::new())
    }

    fn send(self, mut client: TcpStream) -> io::Result<()> {
        match self {
            Self::Http(head, body) => {
                let length = body.len();
                write!(
                    client,
                    "HTTP/1.1 {head}\r\nContent-Length: {length}\r\n\r\n"
                )?;
                client.write_all(&body)
            }
            Self::Tunnel(address) => {
                let mut server = TcpStream::connect(address)?;
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
                thread::spawn(move || io::copy(&mut from, &mut to));
                io::copy(&mut client, &mut server)?;
                server.shutdown(Shutdown::Both)
            }
            Self::Silence => io::copy(&mut client, &mut io::sink()).map(drop),
        }
    }
}

pub(super) struct Mock {
    pub(super) host: String,
    heard: Arc<Mutex<String>>,
}

impl Mock {
    /// Every request so far, with its headers and body.
    pub(super) fn heard(&self) -> String {
        self.heard.lock().unwrap().clone()
    }
}

/// Answers one request at a time, until the tests end.
pub(super) fn mock(answer: impl Fn(&str) -> Reply + Send + 'static) -> Mock {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let heard = Arc::new(Mutex::new(String::new()));
    let record = heard.clone();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let reply = match read_request(&client) {
                Some(request) => {
                    record.lock().unwrap().push_str(&request);
                    answer(&request)
                }
                None => Reply::Http("400 Bad Request".into(), Vec::new()),
            };
            let _ = reply.send(client);
        }
    });
    Mock { host, heard }
}

/// `None` for anything but HTTP, such as the start of a TLS handshake.
fn read_request(client: &TcpStream) -> Option<String> {
    let mut reader = BufReader::new(client);
    if !reader.fill_buf().ok()?.first()?.is_ascii_uppercase() {
        return None;
    }
    let mut request = String::new();
    while reader.read_line(&mut request).ok()? > "\r\n".len() {}
    let mut lines = request.lines();
    let length = lines.find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    request.push_str(&String::from_utf8_lossy(&body));
    Some(request)
}

/// A registry in which every reference is this component.
pub(super) fn serving(code: Vec<u8>) -> Mock {
    mock(move |request| match request.contains("/manifests/") {
        true => Reply::ok(artifact(&code).to_string()),
        false => Reply::ok(code.clone()),
    })
}

/// The OCI manifest that another Wasm client would write, around the config `{}`.
pub(super) fn artifact(code: &[u8]) -> Value {
    let blob = |kind: &str, bytes: &[u8]| json!({ "mediaType": kind, "digest": digest(bytes), "size": bytes.len() });
    json!({
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": blob("application/vnd.wasm.config.v0+json", b"{}"),
        "layers": [blob("application/wasm", code)],
        "annotations": {},
    })
}
