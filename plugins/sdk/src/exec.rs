//! Runs commands on nodes, by the names that the manifest gives them.
//!
//! A `route` argument is either a place that the manifest names with `on`, `"node"` or `"driver"`,
//! or the name of one of its `[[route]]` entries.

mod node_files;

pub use self::node_files::{Ended, NodeFiles, Output};
pub use crate::host::exec::{Place, is_sick};
use crate::{Failure, Job, Sink, host, report};

/// Commands for one node, which share an exec where they share a container.
#[must_use = "nothing runs until the batch is started"]
pub struct Batch(host::exec::Batch);

/// The nodes that the route leads onto, sick ones first. Each node that it should reach and does
/// not is recorded as a problem, with the reason.
pub fn reachable_nodes(route: &str) -> Result<Vec<String>, Failure> {
    let mut nodes = nodes(route)?;
    nodes.retain(|node| match find_route(route, node) {
        Ok(_) => true,
        Err(why) => {
            let message = format!("no way onto the node: {}", why.message);
            report::problem(Some(node), &why.kind, &message);
            false
        }
    });
    Ok(nodes)
}

/// The nodes that the route should reach, sick ones first.
pub fn nodes(route: &str) -> Result<Vec<String>, Failure> {
    host::exec::nodes(route)
}

/// Returns the container that leads there on this node. A failure is not recorded as a problem.
pub fn find_route(route: &str, node: &str) -> Result<Place, Failure> {
    host::exec::find_route(route, node)
}

/// Starts one command by itself.
pub fn run(node: &str, command: &str, into: Sink) -> Job {
    let batch = Batch::on(node);
    let job = batch.run(command, into);
    batch.start();
    job
}

impl Batch {
    pub fn on(node: &str) -> Self {
        Self(host::exec::Batch::new(node))
    }

    /// Chooses among several pods of the node that match the route.
    pub fn only_in(self, pod: &str) -> Self {
        self.0.only_in(pod);
        self
    }

    pub fn run(&self, command: &str, into: Sink) -> Job {
        self.run_with(command, &[], into)
    }

    pub fn run_with(&self, command: &str, parameters: &[(&str, &str)], into: Sink) -> Job {
        let owned = |&(name, value): &(&str, &str)| (name.to_owned(), value.to_owned());
        let parameters: Vec<(String, String)> = parameters.iter().map(owned).collect();
        self.0.run(command, &parameters, into.0)
    }

    pub fn copy(&self, route: &str, path: &str, into: Sink) -> Job {
        self.0.copy(route, path, into.0)
    }

    /// Starts the batch. Call this before waiting for any of its jobs.
    pub fn start(self) {
        host::exec::Batch::start(self.0);
    }
}
