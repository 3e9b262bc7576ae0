//! Connection errors. Each message is one sentence that gives the cause and then the next step.

use std::path::PathBuf;
use std::time::Duration;

use http::StatusCode;

/// The reason why connecting failed.
///
/// Users paste these into public reports, so no variant holds a credential or anything that could
/// quote one: a line of a kubeconfig, a plugin's arguments or output, the body of a response.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    #[error("no kubeconfig was found at {searched}; name one with --kubeconfig or KUBECONFIG")]
    NoKubeconfig { searched: String },

    #[error("cannot read the kubeconfig {} ({cause}); check the path and its permissions", path.display())]
    UnreadableKubeconfig { path: PathBuf, cause: String },

    #[error("the kubeconfig {} is malformed ({problem}); correct it or fetch it again", path.display())]
    MalformedKubeconfig { path: PathBuf, problem: String },

    #[error("the kubeconfig {files} defines no context; name another with --kubeconfig")]
    NoContexts { files: String },

    #[error("the kubeconfig {files} has no current context; choose one of {known} with --context")]
    NoCurrentContext { files: String, known: String },

    #[error("the kubeconfig {files} has no context {name:?}; choose one of {known} with --context")]
    UnknownContext {
        files: String,
        name: String,
        known: String,
    },

    #[error(
        "the context {context:?} needs the {kind} {name:?}, which is not in the kubeconfig {files}; \
         add it there, or add the file that has it to KUBECONFIG"
    )]
    MissingEntry {
        context: String,
        kind: &'static str,
        name: String,
        files: String,
    },

    /// An invalid setting. `subject` names the cluster, user or variable that has it.
    #[error("{subject} {problem}; {remedy}")]
    Setting {
        subject: String,
        problem: String,
        remedy: &'static str,
    },

    #[error("the credential plugin {command:?} was not found; {remedy}")]
    PluginMissing { command: String, remedy: String },

    #[error("the credential plugin {command:?} {problem}; {remedy}")]
    Plugin {
        command: String,
        problem: String,
        remedy: &'static str,
    },

    #[error("the OIDC token of {user} has run out and {problem}; log in again")]
    Oidc { user: String, problem: String },

    #[error("cannot reach {server} ({cause}); {remedy}")]
    Unreachable {
        server: String,
        cause: String,
        remedy: &'static str,
    },

    #[error("cannot reach {server} through {proxy} ({cause}); check the proxy, or stop using it")]
    Proxy {
        server: String,
        proxy: String,
        cause: String,
    },

    #[error(
        "{route} did not answer within {timeout:?}; \
         check that the cluster is up and that no firewall or missing VPN is in the way"
    )]
    TimedOut { route: String, timeout: Duration },

    #[error("the certificate of {server} {problem}; {remedy}")]
    ServerCertificate {
        server: String,
        problem: String,
        remedy: &'static str,
    },

    #[error("{server} refused the login because {reason}; {remedy}")]
    Unauthorized {
        server: String,
        reason: String,
        remedy: &'static str,
    },

    #[error(
        "{server} does not let you act as {user:?}; \
         drop --as or the kubeconfig's `as`, or ask for the right to impersonate"
    )]
    ImpersonationDenied { server: String, user: String },

    #[error("{server} keeps answering {status}; check the API server's health and try again")]
    Unavailable { server: String, status: StatusCode },

    #[error("{server} answered {status} but not as a Kubernetes API server; {remedy}")]
    NotKubernetes {
        server: String,
        status: StatusCode,
        remedy: &'static str,
    },
}

impl ConnectError {
    pub(crate) fn setting(subject: &str, problem: impl Into<String>, remedy: &'static str) -> Self {
        Self::Setting {
            subject: subject.to_owned(),
            problem: problem.into(),
            remedy,
        }
    }
}

/// The advice for the rare keys and ciphers that Go supports and rustls does not.
pub(crate) const USE_KUBECTL_PROXY: &str =
    "connect through `kubectl proxy`, as docs/collecting.md shows";
