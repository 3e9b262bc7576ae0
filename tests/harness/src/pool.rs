//! The eight-node labs that a process's tests share.
//!
//! A lab test spends much of its time waiting for timeouts and pods, so several run at once, each
//! on a lab of its own.

use parking_lot::{Condvar, Mutex};

use crate::held::Held;

/// A lab takes about 0.6 GiB of memory, and some CPU time even when it is idle. Three keep two
/// cores busy.
const MAX_LABS: usize = 3;

struct Pool {
    idle: Vec<Held>,
    started: usize,
    /// Why a lab did not start. Later tests then fail at once.
    failure: Option<String>,
}

/// This is never dropped: the labs stop when the process ends and their pipes close.
static POOL: Mutex<Pool> = Mutex::new(Pool {
    idle: Vec::new(),
    started: 0,
    failure: None,
});
static CHANGED: Condvar = Condvar::new();

/// Exclusive use of one of the pool's labs, which is returned on drop.
pub(crate) struct Borrowed(Option<Held>);

impl Borrowed {
    /// Takes an idle lab, starts another, or waits for one. It may be in any state.
    pub(crate) fn take() -> Self {
        let mut pool = POOL.lock();
        CHANGED.wait_while(&mut pool, |pool| {
            pool.failure.is_none() && pool.idle.is_empty() && pool.started == MAX_LABS
        });
        if let Some(reason) = &pool.failure {
            panic!("{reason}");
        }
        if let Some(lab) = pool.idle.pop() {
            return Self(Some(lab));
        }
        pool.started += 1;
        drop(pool);
        let lab = Held::start(&["--nodes", "8"]).unwrap_or_else(|reason| {
            POOL.lock().failure = Some(reason.clone());
            CHANGED.notify_all();
            panic!("{reason}")
        });
        Self(Some(lab))
    }

    pub(crate) fn lab(&self) -> &Held {
        self.0.as_ref().expect("the lab is held until the drop")
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        POOL.lock().idle.extend(self.0.take());
        CHANGED.notify_one();
    }
}
