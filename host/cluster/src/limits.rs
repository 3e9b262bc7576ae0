//! Divides the process's file descriptors among the kinds of request.

const DESCRIPTORS_IN_RESERVE: usize = 40;
/// A job holds a socket and a spool file.
const DESCRIPTORS_PER_JOB: usize = 2;
/// Intrusive commands spend their time waiting for their nodes, so many more of them fit.
const INTRUSIVE_COMMANDS_PER_LOG: usize = 4;

/// How many requests of each kind may be open at once, across all nodes.
pub(crate) struct Limits {
    pub(crate) api_requests: usize,
    pub(crate) logs: usize,
    pub(crate) ports: usize,
    pub(crate) commands: usize,
    pub(crate) intrusive_commands: usize,
}

impl Limits {
    pub(crate) fn new(concurrency: usize, open_files: usize) -> Self {
        let affordable = open_files.saturating_sub(DESCRIPTORS_IN_RESERVE) / DESCRIPTORS_PER_JOB;
        let concurrency = concurrency.min(affordable / 4).max(1);
        let quarter = concurrency.div_ceil(4);
        let left = affordable.saturating_sub(2 * (concurrency + quarter));
        Self {
            api_requests: quarter,
            logs: concurrency,
            ports: quarter,
            commands: concurrency,
            intrusive_commands: left.clamp(1, concurrency * INTRUSIVE_COMMANDS_PER_LOG),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all(limits: &Limits) -> [usize; 5] {
        [
            limits.api_requests,
            limits.logs,
            limits.ports,
            limits.commands,
            limits.intrusive_commands,
        ]
    }

    #[test]
    fn the_limits_shrink_to_fit_the_open_files_but_never_to_zero() {
        assert_eq!(all(&Limits::new(32, 8192)), [8, 32, 8, 32, 128]);
        let jobs: usize = all(&Limits::new(32, 256)).iter().sum();
        assert!(jobs * DESCRIPTORS_PER_JOB + DESCRIPTORS_IN_RESERVE <= 256);
        assert_eq!(all(&Limits::new(32, 0)), [1; 5]);
    }
}
