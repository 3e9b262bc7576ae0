//! A user's machine: a home folder, some variables and a server to connect to.

pub(crate) mod pki;
pub(crate) mod proxy;
pub(crate) mod server;
mod tls;

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use gather_connect::{ConnectError, ConnectOptions, Connection, Environment, connect_in};
use tempfile::TempDir;

use pki::{AUTHORITY, CertSpec, Pair, SERVER_NAMES};
use server::{Request, Server};

/// Tests put this in their credentials, and check that no error message contains it.
pub(crate) const SECRET: &str = "hunter2";

pub(crate) static CA: LazyLock<Pair> =
    LazyLock::new(|| CertSpec::new("ca", &[AUTHORITY], None).issue());
pub(crate) static SERVING: LazyLock<Pair> =
    LazyLock::new(|| CertSpec::new("server", &[SERVER_NAMES], Some(&CA)).issue());

pub(crate) struct Machine {
    home: TempDir,
    pub(crate) server: Server,
    pub(crate) options: ConnectOptions,
    pub(crate) environment: Environment,
}

impl Machine {
    pub(crate) fn new() -> Self {
        Self::answering(server::version)
    }

    pub(crate) fn answering(answer: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self::with(Server::start(Some(&SERVING), answer))
    }

    pub(crate) fn with(server: Server) -> Self {
        let home = tempfile::tempdir().unwrap();
        let environment = Environment {
            home: Some(home.path().into()),
            service_account: home.path().join("serviceaccount"),
            ..Environment::default()
        };
        let options = ConnectOptions::default();
        Self {
            home,
            server,
            options,
            environment,
        }
    }

    pub(crate) fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.server.port)
    }

    /// The fields of a kubeconfig cluster that lead to the server.
    pub(crate) fn cluster(&self) -> String {
        format!("server: '{}', {}", self.url(), CA.as_authority())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o700)).unwrap();
        path
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn configure(&self, cluster: &str, user: &str) {
        self.write(".kube/config", kubeconfig(cluster, user));
    }

    pub(crate) fn log_in_with(&self, user: &str) {
        self.configure(&self.cluster(), user);
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<std::ffi::OsString>) {
        self.environment.variables.insert(name.into(), value.into());
    }

    pub(crate) async fn connect(&self) -> Result<Connection, ConnectError> {
        connect_in(&self.options, &self.environment).await
    }

    /// Connects, and returns who the server was told is asking.
    pub(crate) async fn login(&self) -> String {
        self.server.take();
        let connection = self
            .connect()
            .await
            .unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(connection.version, server::VERSION);
        self.server
            .take()
            .pop()
            .expect("another server answered")
            .login()
    }

    /// Like `login`, and kubectl must tell the server the same.
    pub(crate) async fn login_like_kubectl(&self) -> String {
        let login = self.login().await;
        if let Some(output) = self.kubectl() {
            assert!(
                output.status.success(),
                "{}",
                String::from_utf8_lossy(&output.stderr)
            );
            assert_eq!(
                self.server.take().pop().unwrap().login(),
                login,
                "kubectl differs"
            );
        }
        login
    }

    /// Fails to connect, and returns the message with `~` for the home and `PORT` for the port.
    pub(crate) async fn message(&self) -> String {
        let error = self.connect().await.err().expect("it connected");
        assert!(
            !format!("{error} {error:?}").contains(SECRET),
            "leaked: {error:?}"
        );
        let message = error.to_string();
        assert!(
            !message.contains(char::is_control) && message.contains("; "),
            "{message:?}"
        );
        let message = message.replace(self.home.path().to_str().unwrap(), "~");
        message.replace(&format!(":{}", self.server.port), ":PORT")
    }

    /// Fails with a message that holds `words`, and kubectl must fail too.
    pub(crate) async fn fails_like_kubectl(&self, words: &str) {
        let message = self.message().await;
        assert!(message.contains(words), "{words:?} is not in {message:?}");
        if let Some(output) = self.kubectl() {
            assert!(
                !output.status.success(),
                "kubectl connects, despite: {message}"
            );
        }
    }

    pub(crate) fn kubectl(&self) -> Option<Output> {
        let mut command = Command::new(gather_harness::kubectl_path()?);
        command
            .env_clear()
            .env("HOME", self.home.path())
            .env("PATH", "/usr/bin:/bin");
        // Overrides kubectl's fallback, localhost:8080, where an unrelated server may listen.
        command.env("KUBERNETES_MASTER", "http://127.0.0.1:0");
        command
            .envs(&self.environment.variables)
            .stdin(Stdio::null())
            .arg("version");
        let options = &self.options;
        command.args(
            options
                .kubeconfig
                .iter()
                .map(|path| format!("--kubeconfig={}", path.display())),
        );
        command.args(
            options
                .context
                .iter()
                .map(|name| format!("--context={name}")),
        );
        command.args(
            options
                .impersonate
                .iter()
                .map(|name| format!("--as={name}")),
        );
        command.args(
            options
                .impersonate_groups
                .iter()
                .map(|name| format!("--as-group={name}")),
        );
        Some(command.output().unwrap())
    }
}

pub(crate) fn kubeconfig(cluster: &str, user: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Config\ncurrent-context: main\n\
         contexts:\n- name: main\n  context: {{cluster: lab, user: me, namespace: gpus}}\n\
         clusters:\n- name: lab\n  cluster: {{{cluster}}}\n\
         users:\n- name: me\n  user: {{{user}}}\n"
    )
}

pub(crate) fn jwt(expiry: i64) -> String {
    let claims = URL_SAFE_NO_PAD.encode(format!(r#"{{"exp": {expiry}}}"#));
    format!("e30.{claims}.{SECRET}")
}

pub(crate) async fn get(connection: &Connection, path: &str) -> kube::Result<String> {
    let request = http::Request::get(path).body(Vec::new()).unwrap();
    connection.client.request_text(request).await
}

/// Waits until the credentials may be renewed again.
pub(crate) async fn wait_until_renewal_is_allowed() {
    tokio::time::sleep(std::time::Duration::from_millis(2100)).await;
}
