//! Skips a test, with a visible message, where the lab cannot run.

use std::io::Write;
use std::sync::OnceLock;

use crate::script;

/// Returns `None` if the calling test must be skipped. In CI it panics instead.
pub(crate) fn unless_lab_can_run() -> Option<()> {
    assert!(
        std::env::var_os("GATHER_TEST_FAST").is_none(),
        "`make test-fast` has no lab, so mark this test #[ignore = \"needs the lab\"]"
    );
    static OBSTACLE: OnceLock<Option<String>> = OnceLock::new();
    let Some(reason) = OBSTACLE.get_or_init(obstacle) else {
        return Some(());
    };
    skip(reason);
    None
}

/// Prints that the calling test is being skipped. In CI it panics instead.
pub fn skip(reason: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    let in_ci = std::env::var_os("CI")
        .is_some_and(|value| !["", "0", "false"].iter().any(|no| value == *no));
    assert!(!in_ci, "{test} may not be skipped in CI: {reason}");
    // Unlike `eprintln!`, this is not captured, so it shows although the test passes.
    let _ = std::io::stderr().write_all(format!("\nSKIPPED {test}: {reason}\n").as_bytes());
}

fn obstacle() -> Option<String> {
    if !cfg!(target_os = "linux") {
        return Some("the lab needs Linux".into());
    }
    match script::command().arg("check").output() {
        Ok(output) if output.status.success() => None,
        Ok(output) => Some(String::from_utf8_lossy(&output.stderr).trim().into()),
        Err(error) => Some(format!("cannot start the lab's script: {error}")),
    }
}
