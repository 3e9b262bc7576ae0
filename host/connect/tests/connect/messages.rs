//! The error messages for a bad kubeconfig or a failing server.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::server::{Server, listen, read_bytes, reply};
use crate::support::{CA, Machine, jwt, kubeconfig};

#[tokio::test]
async fn a_kubeconfig_that_is_not_there() {
    let mut machine = Machine::new();
    assert_eq!(
        machine.message().await,
        "no kubeconfig was found at ~/.kube/config; name one with --kubeconfig or KUBECONFIG"
    );
    machine.log_in_with("token: t");
    machine.set("KUBECONFIG", machine.path("typo"));
    machine
        .fails_like_kubectl("no kubeconfig was found at ~/typo; ")
        .await;
    machine.options.kubeconfig = Some(machine.path("typo"));
    machine
        .fails_like_kubectl("cannot read the kubeconfig ~/typo (No such file or directory); ")
        .await;
    machine.options.kubeconfig = Some(machine.path(".kube"));
    machine.fails_like_kubectl("(Is a directory)").await;
    machine.options.kubeconfig = Some("/dev/zero".into());
    assert!(machine.message().await.contains("larger than 64 MiB"));
}

#[tokio::test]
async fn contents_given_for_a_path_are_not_printed() {
    let mut machine = Machine::new();
    let text = kubeconfig(&machine.cluster(), "token: hunter2");
    for contents in [text.replace('\n', " "), STANDARD.encode(&text), text] {
        machine.set("KUBECONFIG", contents);
        assert_eq!(
            machine.message().await,
            "KUBECONFIG holds a kubeconfig's contents; save them to a file and give its path"
        );
    }
}

#[tokio::test]
async fn a_malformed_kubeconfig_is_located_and_never_quoted() {
    let machine = Machine::new();
    let user = |line: &str| format!("users:\n- name: me\n  user:\n    {line}\n");
    for (text, words) in [
        (user("token: hunter2: x"), "(line 4, column"),
        (user("token: \"hunter2"), "(line 4, column"),
        (user("token: *hunter2"), "(line 4, column"),
        (
            user("token: [hunter2]"),
            "(line 4, column 12: expected a string",
        ),
        (
            user("as-groups: hunter2"),
            "(line 4, column 16: expected a list)",
        ),
        (
            user("exec: {provideClusterInfo: hunter2}"),
            "expected a boolean",
        ),
        (user("token: a\n\tpassword: hunter2"), "found a tab)"),
        (
            "hunter2".into(),
            "(line 1, column 1: expected `key: value` pairs)",
        ),
        (
            "apiVersion: v1\nkind: Secret".into(),
            "its kind is not Config",
        ),
        (
            user("token: hunter2\n- name: me"),
            "two users are named \"me\"",
        ),
        (format!("users: {}", "[".repeat(100_000)), "(line 1, column"),
        ("a: b\n\0hunter2".into(), "(line 2 has a NUL, "),
    ] {
        machine.write(".kube/config", text);
        machine.fails_like_kubectl(words).await;
    }
}

#[tokio::test]
async fn a_context_that_leads_nowhere() {
    let mut machine = Machine::new();
    let text = kubeconfig(&machine.cluster(), "token: hunter2");
    let text = text.replace("contexts:\n", "contexts:\n- name: \"odd\\e\"\n");
    for (from, to, words) in [
        (
            "current-context: main",
            "",
            r#"no current context; choose one of "main", "odd\u{1b}" with"#,
        ),
        (
            "current-context: main",
            "current-context: gone",
            "has no context \"gone\"",
        ),
        (
            "cluster: lab",
            "cluster: gone",
            "needs the cluster \"gone\", which is not in",
        ),
        (
            "cluster: lab,",
            "",
            "the context \"main\" in ~/.kube/config names no cluster",
        ),
        ("user: me", "user: gone", "needs the user \"gone\""),
        (&text, "# nothing yet", "~/.kube/config defines no context"),
    ] {
        machine.write(".kube/config", text.replace(from, to));
        machine.fails_like_kubectl(words).await;
    }
    machine.log_in_with("token: t");
    machine.options.context = Some("prod".into());
    assert_eq!(
        machine.message().await,
        r#"the kubeconfig ~/.kube/config has no context "prod"; choose one of "main" with --context"#
    );
}

#[tokio::test]
async fn a_cluster_or_user_that_cannot_work() {
    let machine = Machine::new();
    let server = format!("server: '{}'", machine.url());
    for (cluster, words) in [
        (
            CA.as_authority(),
            "the cluster \"lab\" in ~/.kube/config has no server",
        ),
        (
            "server: 'https://a:hunter2@127.0.0.1:6x'".into(),
            "not a valid URL",
        ),
        (
            format!("{server}, certificate-authority-data: DATA+OMITTED"),
            "holds no PEM certificate",
        ),
        (
            format!("{server}, certificate-authority-data: '?'"),
            "is not base64",
        ),
        (
            format!("{server}, certificate-authority: ca"),
            "\"~/.kube/ca\" that cannot be read",
        ),
        (
            machine.cluster() + ", certificate-authority: config",
            "has both certificate-authority and",
        ),
    ] {
        machine.configure(&cluster, "token: hunter2");
        machine.fails_like_kubectl(words).await;
    }
    for (user, words) in [
        (
            "token: hunter2, username: a",
            "has both a token and a username",
        ),
        (
            "token: \"hunter2\\nmore\"",
            "a line break or control character",
        ),
        (
            "tokenFile: absent",
            "tokenFile \"~/.kube/absent\" that cannot be read",
        ),
        (
            "tokenFile: eyJhunter2",
            "has contents in tokenFile, where a path belongs",
        ),
        (
            "token: hunter2, as-groups: [a]",
            "but no user; name one with --as",
        ),
    ] {
        machine.log_in_with(user);
        machine.fails_like_kubectl(words).await;
    }
}

#[tokio::test]
async fn a_server_that_refuses() {
    for (head, words) in [
        (
            "401 Unauthorized",
            "refused the login because the token expired at 2001-09-09T01:46:40Z",
        ),
        ("502 Bad Gateway", "keeps answering 502 Bad Gateway"),
        (
            "429 Too Many Requests\r\nRetry-After: 9999999999999",
            "keeps answering 429",
        ),
        (
            "200 OK",
            "answered 200 OK but not as a Kubernetes API server; check the port",
        ),
        ("404 Not Found", "answered 404 Not Found but not as"),
        (
            "302 Found\r\nLocation: /login?hunter2",
            "own address, not a redirect",
        ),
    ] {
        let machine = Machine::answering(move |request| reply(head, request.login()));
        machine.log_in_with(&format!("token: {}", jwt(1_000_000_000)));
        let message = machine.message().await;
        assert!(message.contains(words), "{message}");
    }
}

#[tokio::test]
async fn a_server_that_is_down_or_speaks_another_protocol() {
    let machine = Machine::with(Server::start(None, |_| reply("400 Bad Request", "")));
    let plain = listen(|_, mut socket| {
        read_bytes(&mut socket, 5)?;
        socket.write_all(&reply("400 Bad Request", ""))?;
        std::io::copy(&mut socket, &mut std::io::sink()).map(drop)
    });
    for (server, words) in [
        (
            "https://127.0.0.1:0".into(),
            "cannot reach https://127.0.0.1:0 (Conn",
        ),
        (
            format!("https://127.0.0.1:{plain}"),
            "(it does not speak TLS)",
        ),
        (machine.url().replace("https", "http"), "try https://"),
    ] {
        machine.configure(&format!("server: '{server}'"), "token: hunter2");
        machine.fails_like_kubectl(words).await;
    }
}
