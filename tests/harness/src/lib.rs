//! Gives a test the lab, a real Kubernetes cluster. `docs/developing.md` has its users and faults.
//!
//! ```no_run
//! let Some(lab) = gather_harness::lab() else { return };
//! lab.fault("gpu-0002", "refuse");
//! let logs = ["logs", "-n", "gpu-operator", "nvidia-driver-daemonset-n0002"];
//! assert!(!lab.command("kubectl").args(logs).status().unwrap().success());
//! ```
//!
//! Whatever goes wrong with the lab itself is a panic, which fails the test that met it.

mod held;
mod lab;
mod script;
mod skip;

use std::fs::File;
use std::path::PathBuf;
use std::sync::OnceLock;

use parking_lot::Mutex;

use held::Held;
use lab::Claim;
pub use lab::Lab;
pub use skip::skip;

/// Resets the eight-node lab that this process's tests share, and locks it until the result is
/// dropped. Returns `None` if the lab cannot run here.
///
/// The lab starts on first use and stops when the process ends. If `GPULAB_REUSE` names the home of
/// a running lab, that one is used and left running.
///
/// A test that calls this while it still holds the lab deadlocks.
pub fn lab() -> Option<Lab> {
    skip::unless_lab_can_run()?;
    let lab = match std::env::var_os("GPULAB_REUSE").filter(|home| !home.is_empty()) {
        Some(home) => reused(home.into()),
        None => shared(),
    };
    lab.control(&["reset"]);
    Some(lab)
}

/// Starts a private lab with these arguments of `lab up`. It stops when dropped.
pub fn lab_with(up_arguments: &[&str]) -> Option<Lab> {
    skip::unless_lab_can_run()?;
    let held = Held::start(up_arguments).unwrap_or_else(|reason| panic!("{reason}"));
    Some(Lab::new(held.home().into(), Claim::Private { _lab: held }))
}

/// Returns the path of the lab's `kubectl`, installing it if needed. This starts no cluster.
pub fn kubectl_path() -> Option<PathBuf> {
    skip::unless_lab_can_run()?;
    Some(script::kubectl().into())
}

fn shared() -> Lab {
    // This is never dropped: the lab stops when the process ends and its pipe closes. A failure to
    // start is cached too, so that later tests fail at once.
    static LAB: OnceLock<Result<Held, String>> = OnceLock::new();
    static TURN: Mutex<()> = Mutex::new(());

    let held = LAB.get_or_init(|| Held::start(&["--nodes", "8"]));
    let held = held.as_ref().unwrap_or_else(|reason| panic!("{reason}"));
    // A failed test may leave the lab in any state. The caller resets it.
    let turn = TURN.lock();
    Lab::new(held.home().into(), Claim::Shared { _turn: turn })
}

fn reused(home: PathBuf) -> Lab {
    let lock = File::create(home.join("tests.lock"))
        .unwrap_or_else(|error| panic!("GPULAB_REUSE={} is no lab: {error}", home.display()));
    lock.lock().expect("the reused lab can be locked");
    Lab::new(home, Claim::Reused { _lock: lock })
}
