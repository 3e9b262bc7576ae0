//! Stops asking of whatever has failed to answer several times in a row.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::{Cluster, Failure, Kind, Node, lock};

const FAILURES_BEFORE_GIVING_UP: u32 = 3;
/// Work that comes this much later, such as a queued bug report, gets a chance of its own.
const GIVEN_UP_FOR: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(crate) struct Health(Mutex<State>);

#[derive(Default)]
struct State {
    failures: u32,
    given_up: Option<(Instant, Failure)>,
}

/// A sick container runtime can fail every exec while its kubelet still serves logs, and so can a
/// proxy before the API server.
#[derive(Clone, Copy)]
pub(crate) enum Channel {
    Logs,
    Exec,
    Ports,
}

impl Health {
    fn check(&self) -> Result<(), Failure> {
        match &lock(&self.0).given_up {
            Some((since, failure)) if since.elapsed() < GIVEN_UP_FOR => Err(failure.clone()),
            _ => Ok(()),
        }
    }

    fn note_failure(&self, of: &str, failure: &Failure) {
        let mut state = lock(&self.0);
        state.failures += 1;
        if state.failures >= FAILURES_BEFORE_GIVING_UP {
            let message = format!("gave up on {of}: {failure}");
            state.given_up = Some((Instant::now(), failure.kind.because(message)));
        }
    }
}

impl Cluster {
    /// Makes a request to a node's kubelet, up to its first answer. A command that overruns has
    /// answered, so it never counts against its node.
    pub(crate) async fn reach<T>(
        &self,
        node: &Node,
        channel: Channel,
        request: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let server = &self.0.health[channel as usize];
        let kubelet = &node.health[channel as usize];
        server.check().and(kubelet.check())?;
        let answer = request.await;
        match &answer {
            Ok(_) => [server, kubelet]
                .iter()
                .for_each(|health| *lock(&health.0) = State::default()),
            Err(failure)
                if failure.kind == Kind::Unreachable && !names_kubelet(&failure.message) =>
            {
                server.note_failure("the API server", failure);
            }
            Err(failure) if matches!(failure.kind, Kind::TimedOut | Kind::Unreachable) => {
                kubelet.note_failure("the node's kubelet", failure);
            }
            Err(_) => {}
        }
        answer
    }

    /// Whether more requests of this node's logs would be refused.
    pub fn has_given_up_on_logs(&self, node: &Node) -> bool {
        let channel = Channel::Logs as usize;
        let (server, kubelet) = (&self.0.health[channel], &node.health[channel]);
        server.check().and(kubelet.check()).is_err()
    }
}

/// The API server reports a kubelet that it cannot reach with a status of its own, 500.
pub(crate) fn names_kubelet(message: &str) -> bool {
    let signs = [
        "/containerLogs/",
        "/exec/",
        "/portForward/",
        "dial",
        "kubelet",
        "proxy error",
        "No agent",
    ];
    signs.iter().any(|sign| message.contains(sign))
}
