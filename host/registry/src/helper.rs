//! Runs a Docker credential helper: `docker-credential-NAME get`, with the server on standard
//! input.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use serde::Deserialize;

use crate::credential::Credential;
use crate::error::{RegistryError, Result, brief};

const MAX_ANSWER_BYTES: u64 = 1 << 20;
/// A helper prints this if it has no login for the server.
const NOT_FOUND: &str = "credentials not found";
/// A helper gives this user name if the secret is an identity token.
const TOKEN_USER: &str = "<token>";

#[derive(Deserialize)]
struct Answer {
    #[serde(rename = "Username", alias = "username", default)]
    username: String,
    #[serde(rename = "Secret", alias = "secret")]
    secret: String,
}

/// Asks the helper `name`, which the file `config` named, for the login of `server`.
///
/// Errors never quote the helper's output, because any of it may be secret.
pub(crate) fn get(
    name: &str,
    server: &str,
    config: &Path,
    deadline: Instant,
) -> Result<Option<Credential>> {
    let program = format!("docker-credential-{name}");
    let unusable = |cause: String| {
        let problem = format!("cannot run the credential helper {program} ({cause})");
        let remedy = format!("install it, or remove it from {}", config.display());
        RegistryError::new(problem, remedy)
    };
    let failed = |how: &str| {
        let problem = format!("the credential helper {program} {how}");
        let remedy = format!("see why with `echo {server} | {program} get`");
        RegistryError::new(problem, remedy)
    };
    if name.contains('/') {
        return Err(unusable("its name is a path".into()));
    }
    let mut child = Command::new(&program)
        .arg("get")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|cause| unusable(brief(cause)))?;
    let output = read_output(&mut child, server, deadline);
    // The output is all that is needed, so do not wait for the helper to exit.
    let _ = child.kill();
    let _ = child.wait();
    let output = output.ok_or_else(|| failed("did not answer in time"))?;
    match serde_json::from_slice(&output) {
        Ok(Answer { secret, .. }) if secret.is_empty() => Ok(None),
        Ok(Answer { username, secret }) if username == TOKEN_USER => {
            Ok(Some(Credential::IdentityToken(secret)))
        }
        Ok(Answer { username, secret }) => Ok(Some(Credential::Password {
            username,
            password: secret,
        })),
        Err(_) if String::from_utf8_lossy(&output).contains(NOT_FOUND) => Ok(None),
        Err(_) => Err(failed("gave no login")),
    }
}

fn read_output(child: &mut Child, server: &str, deadline: Instant) -> Option<Vec<u8>> {
    // Ignore a closed pipe, because a helper with only one login may not read its input.
    let _ = child.stdin.take()?.write_all(server.as_bytes());
    let mut stdout = child.stdout.take()?.take(MAX_ANSWER_BYTES);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut output = Vec::new();
        let _ = io::copy(&mut stdout, &mut output);
        let _ = sender.send(output);
    });
    let left = deadline.saturating_duration_since(Instant::now());
    receiver.recv_timeout(left).ok()
}
