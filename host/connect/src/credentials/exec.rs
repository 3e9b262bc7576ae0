//! Runs exec credential plugins, such as `aws eks get-token` and `kubelogin`.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

use super::value::{Credentials, bearer};
use crate::kubeconfig::{Exec, Text, parse};
use crate::selection::Selection;
use crate::text::{cause, one_line};
use crate::tls::{Identity, ServerTls};
use crate::{ConnectError, Environment};

const API_VERSIONS: [&str; 2] = [
    "client.authentication.k8s.io/v1",
    "client.authentication.k8s.io/v1beta1",
];
const CLUSTER_EXTENSION: &str = "client.authentication.k8s.io/exec";
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
/// On a terminal, the user needs time for a browser login with a second factor.
const INTERACTIVE_TIME_LIMIT: Duration = Duration::from_secs(600);
/// Without a terminal, a plugin's time limit is this many times the request timeout.
const TIME_LIMIT_FACTOR: u32 = 8;

pub(crate) struct ExecPlugin {
    exec: Exec,
    program: PathBuf,
    /// The `ExecCredential` JSON that the plugin receives in `KUBERNETES_EXEC_INFO`.
    request: String,
    interactive: bool,
    time_limit: Duration,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Response {
    api_version: Text,
    status: Option<Status>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    token: Text,
    client_certificate_data: Text,
    client_key_data: Text,
    expiration_timestamp: Text,
}

impl ExecPlugin {
    pub(super) fn new(
        exec: &Exec,
        selection: &Selection,
        tls: &ServerTls,
        environment: &Environment,
        timeout: Duration,
    ) -> Result<Self, ConnectError> {
        let origin = &selection.user.origin;
        let invalid =
            |problem: &str, remedy| ConnectError::setting(&origin.subject, problem, remedy);
        if exec.command.is_empty() {
            return Err(invalid("has an exec plugin without a command", "add one"));
        }
        if !API_VERSIONS.contains(&exec.api_version.as_str()) {
            return Err(invalid(
                "has an exec plugin whose apiVersion is missing or obsolete",
                "update the plugin and use client.authentication.k8s.io/v1 or v1beta1",
            ));
        }
        let interactive = match exec.interactive_mode.as_str() {
            "Never" => false,
            "IfAvailable" | "" => environment.terminal,
            "Always" if environment.terminal => true,
            "Always" => {
                let problem = "has an exec plugin that must prompt, but input is not a terminal";
                return Err(invalid(problem, "run this in a terminal"));
            }
            _ => {
                let problem = "has an unknown interactiveMode";
                return Err(invalid(problem, "use Never, IfAvailable or Always"));
            }
        };

        let mut spec = json!({ "interactive": interactive });
        if *exec.provide_cluster_info {
            spec["cluster"] = cluster_info(selection, tls);
        }
        let request =
            json!({ "kind": "ExecCredential", "apiVersion": *exec.api_version, "spec": spec });
        Ok(Self {
            exec: exec.clone(),
            program: match exec.command.contains(std::path::is_separator) {
                true => origin.resolve(&exec.command),
                false => exec.command.as_str().into(),
            },
            request: request.to_string(),
            interactive,
            time_limit: match environment.terminal {
                true => INTERACTIVE_TIME_LIMIT,
                false => timeout.saturating_mul(TIME_LIMIT_FACTOR),
            },
        })
    }

    pub(super) async fn run(&self) -> Result<Credentials, ConnectError> {
        let child = self.spawn().map_err(|error| self.not_started(&error))?;
        let log_in = "run it by hand to see why, and log in again if it asks";
        let problem = match tokio::time::timeout(self.time_limit, wait_for_output(child)).await {
            Ok(Ok((status, output))) if status.success() => return self.decode(&output),
            Ok(Ok((status, _))) => format!("failed ({status})"),
            Ok(Err(error)) => format!("failed ({})", cause(&error)),
            Err(_) => format!("did not finish within {:?}", self.time_limit),
        };
        Err(self.failure(problem, log_in))
    }

    fn spawn(&self) -> io::Result<Child> {
        let variables = self.exec.env.iter();
        Command::new(&self.program)
            .args(self.exec.args.iter().map(|argument| argument.as_str()))
            .envs(variables.map(|variable| (variable.name.as_str(), variable.value.as_str())))
            .env("KUBERNETES_EXEC_INFO", &self.request)
            .stdin(match self.interactive {
                true => Stdio::inherit(),
                false => Stdio::null(),
            })
            .stdout(Stdio::piped())
            // The user must see the plugin's prompts, device codes and errors.
            .stderr(Stdio::inherit())
            .kill_on_drop(true)
            .spawn()
    }

    fn decode(&self, output: &[u8]) -> Result<Credentials, ConnectError> {
        let invalid = |problem: &str| {
            self.failure(
                problem.into(),
                "update it, or check its arguments in the kubeconfig",
            )
        };
        let response: Response =
            parse(output).map_err(|_| invalid("printed something other than an ExecCredential"))?;
        let status = response.status.unwrap_or_default();
        let subject = format!("the answer of the credential plugin {:?}", self.name());
        let chain = status.client_certificate_data.given();
        let identity = match (chain, status.client_key_data.given()) {
            (Some(chain), Some(key)) => Some(Identity::from_pem(
                chain.as_bytes(),
                key.as_bytes(),
                &subject,
            )?),
            (None, None) if !status.token.is_empty() => None,
            _ => {
                return Err(invalid(
                    "gave neither a token nor a certificate with its key",
                ));
            }
        };
        if *response.api_version != *self.exec.api_version {
            return Err(invalid(
                "answered in another apiVersion than the kubeconfig asks for",
            ));
        }
        let token = status.token.given().map(|token| bearer(token, &subject));
        let expiry = status.expiration_timestamp.given().map(str::parse);
        Ok(Credentials {
            authorization: token.transpose()?,
            identity,
            renew_at: expiry
                .transpose()
                .map_err(|_| invalid("gave an expirationTimestamp that is not RFC 3339"))?,
        })
    }

    fn not_started(&self, error: &io::Error) -> ConnectError {
        if error.kind() != ErrorKind::NotFound {
            let problem = format!("cannot be started ({})", cause(error));
            return self.failure(problem, "check that it is an executable for this machine");
        }
        ConnectError::PluginMissing {
            command: self.name(),
            remedy: match self.exec.install_hint.given() {
                Some(hint) => format!("the kubeconfig advises: {}", one_line(hint)),
                None => "install it, or correct PATH or the kubeconfig's exec command".into(),
            },
        }
    }

    fn failure(&self, problem: String, remedy: &'static str) -> ConnectError {
        ConnectError::Plugin {
            command: self.name(),
            problem,
            remedy,
        }
    }

    /// Returns the command for messages. If a whole command line was put in `command` by mistake,
    /// the arguments are left out, because they may hold a secret.
    fn name(&self) -> String {
        match self.exec.command.split_once(' ') {
            Some((start, _)) if !self.program.exists() => format!("{start} ..."),
            _ => self.exec.command.to_string(),
        }
    }
}

async fn wait_for_output(mut child: Child) -> io::Result<(ExitStatus, Vec<u8>)> {
    let mut output = Vec::new();
    if let Some(stdout) = child.stdout.take() {
        stdout
            .take(MAX_OUTPUT_BYTES)
            .read_to_end(&mut output)
            .await?;
    }
    if output.len() as u64 == MAX_OUTPUT_BYTES {
        return Err(io::Error::other("it printed more than 1 MiB"));
    }
    Ok((child.wait().await?, output))
}

fn cluster_info(selection: &Selection, tls: &ServerTls) -> Value {
    let cluster = &selection.cluster;
    let mut extensions = cluster.extensions.iter();
    let extension = extensions.find(|extension| *extension.name == CLUSTER_EXTENSION);
    let mut info = json!({
        "server": *cluster.server,
        "config": extension.map(|extension| &extension.extension),
    });
    let authority = tls.authority.as_ref().map(|pem| STANDARD.encode(pem));
    for (key, value) in [
        ("tls-server-name", json!(cluster.tls_server_name.given())),
        (
            "insecure-skip-tls-verify",
            json!(*cluster.insecure_skip_tls_verify),
        ),
        ("certificate-authority-data", json!(authority)),
        ("proxy-url", json!(cluster.proxy_url.given())),
        ("disable-compression", json!(*cluster.disable_compression)),
    ] {
        if !matches!(value, Value::Null | Value::Bool(false)) {
            info[key] = value;
        }
    }
    info
}
