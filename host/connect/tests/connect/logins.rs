//! Tokens, passwords and impersonation.

use crate::support::server::{Server, reply, version};
use crate::support::{CA, Machine, get, wait_until_renewal_is_allowed};

#[tokio::test]
async fn each_stored_credential_is_sent_as_kubectl_sends_it() {
    let machine = Machine::new();
    machine.write(".kube/token", " from-file\r\n");
    for (user, login) in [
        ("token: inline", "Bearer inline"),
        ("tokenFile: token", "Bearer from-file"),
        ("token: inline, tokenFile: token", "Bearer from-file"),
        ("token: inline, tokenFile: absent", "Bearer inline"),
        ("username: ann, password: 'p:w'", "Basic YW5uOnA6dw=="),
    ] {
        machine.log_in_with(user);
        assert_eq!(machine.login_like_kubectl().await, login);
    }
}

#[tokio::test]
async fn what_kubectl_trips_over_but_can_mean_only_one_thing_is_accepted() {
    let machine = Machine::new();
    machine.write(".kube/token", "\u{feff}notepad\r\n");
    for (user, login) in [
        ("token: \"pasted\\n\"", "Bearer pasted"),
        ("token: 012345", "Bearer 012345"),
        ("tokenFile: token", "Bearer notepad"),
        ("", ""),
    ] {
        machine.log_in_with(user);
        assert_eq!(machine.login().await, login);
    }
}

#[tokio::test]
async fn a_login_in_the_url_is_used_and_not_shown() {
    let machine = Machine::new();
    let url = machine.url().replace("//", "//ann:p%3Aw@");
    machine.configure(
        &format!("server: '{url}', {}", CA.as_authority()),
        "token: t",
    );
    assert_eq!(machine.login_like_kubectl().await, "Basic YW5uOnA6dw==");
    assert_eq!(machine.connect().await.unwrap().server, machine.url());
}

#[tokio::test]
async fn credentials_are_not_sent_in_the_clear() {
    let machine = Machine::with(Server::start(None, version));
    for scheme in ["http://", ""] {
        let server = format!("server: '{scheme}127.0.0.1:{}'", machine.server.port);
        machine.configure(&server, "token: t, as: viewer");
        assert_eq!(machine.login_like_kubectl().await, "user=viewer");
    }
}

#[tokio::test]
async fn each_impersonation_flag_replaces_only_its_own_field() {
    let mut machine = Machine::new();
    machine.log_in_with(
        "token: t, as: jörg, as-uid: '7', as-groups: [a, b], as-user-extra: {corp.test/team: [x, z]}",
    );
    let extras = "Bearer t, extra-corp.test%2fteam=x, extra-corp.test%2fteam=z";
    let login = machine.login_like_kubectl().await;
    assert_eq!(
        login,
        format!("{extras}, group=a, group=b, uid=7, user=jörg")
    );
    machine.options.impersonate = Some("ann".into());
    let login = machine.login_like_kubectl().await;
    assert_eq!(
        login,
        format!("{extras}, group=a, group=b, uid=7, user=ann")
    );
    machine.options.impersonate_groups = vec!["c".into()];
    let login = machine.login_like_kubectl().await;
    assert_eq!(login, format!("{extras}, group=c, uid=7, user=ann"));
}

#[tokio::test]
async fn a_rotated_token_file_is_picked_up_without_losing_a_request() {
    let machine = Machine::answering(|request| match (&*request.target, &*request.login()) {
        ("/api", "Bearer old") => reply("401 Unauthorized", ""),
        _ => version(request),
    });
    machine.write(".kube/token", "old");
    machine.log_in_with("tokenFile: token");
    let connection = machine.connect().await.unwrap();
    machine.write(".kube/token", "new");
    wait_until_renewal_is_allowed().await;
    get(&connection, "/api").await.unwrap();
    assert_eq!(machine.server.take().pop().unwrap().login(), "Bearer new");
}
