//! Which nodes and which stretch of time a run is about.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use gather_bundle::{Bundle, ClusterInfo, HOST, Note, Shard};
use gather_cluster::Cluster;
use gather_policy::Selector;
use gather_runtime::{Assignment, Choice, Chosen};
use jiff::Timestamp;

use crate::console::counted;
use crate::flags::duration;

#[derive(Args)]
#[command(next_help_heading = "Scope")]
pub(crate) struct ScopeFlags {
    /// Collect from this node only; may be repeated
    #[arg(long = "node", value_name = "NAME", value_delimiter = ',')]
    names: Vec<String>,
    /// Collect only from nodes with these labels
    #[arg(short = 'l', long = "node-selector", value_name = "SELECTOR", value_parser = selector)]
    selector: Option<Selector>,
    /// Collect from at most this many nodes: sick ones first, then one of each kind of hardware
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// Collect share I (from 0) of N of the nodes, and in shard 0 what is cluster-wide; `gather
    /// merge` joins the shards
    #[arg(long, value_name = "I/N", conflicts_with_all = ["anonymize", "max_size"])]
    shard: Option<Shard>,
    /// Leave out lines of logs and journals that are older than this
    #[arg(long, value_name = "DUR", value_parser = duration, conflicts_with = "replay")]
    pub(super) since: Option<Duration>,
    /// The same, from this time on
    #[arg(long, value_name = "RFC3339", value_parser = time, conflicts_with_all = ["since", "replay"])]
    pub(super) since_time: Option<Timestamp>,
}

impl ScopeFlags {
    /// `recorded` holds the choice of a run that is replayed, whose bundle holds no other nodes.
    pub(crate) async fn choose(
        &self,
        cluster: &Cluster,
        plugins: &[Assignment],
        recorded: &ClusterInfo,
    ) -> Result<Chosen> {
        let choice = Choice {
            names: match self.names.is_empty() {
                true => recorded.chosen_nodes.clone(),
                false => self.names.clone(),
            },
            selector: self.selector.clone(),
            sample: self.sample.map(NonZeroUsize::get),
            shard: self.shard.or(recorded.shard),
        };
        let targets = plugins
            .iter()
            .filter_map(|plugin| plugin.target.as_ref().ok()?.as_deref());
        Ok(choice.apply(cluster, &Vec::from_iter(targets)).await?)
    }

    pub(crate) fn since(&self) -> Option<Timestamp> {
        let relative = self.since.map(|age| Timestamp::now() - age);
        self.since_time.or(relative)
    }
}

/// A reader of the bundle must be able to tell what was left out on purpose.
pub(crate) fn announce(bundle: &Bundle, chosen: &Chosen, since: Option<Timestamp>) {
    let note = |message: String| {
        bundle.record_note(Note {
            plugin: HOST.to_owned(),
            node: None,
            message,
        });
    };
    if let Some(nodes) = chosen.nodes() {
        tracing::info!("Keeping to {}", counted(nodes.len(), "node"));
        let names = Vec::from_iter(nodes.iter().map(String::as_str));
        note(format!(
            "only these nodes were chosen: {}",
            names.join(", ")
        ));
    }
    if let Some(shard) = chosen.shard() {
        tracing::info!("This is shard {shard}");
    }
    if let Some(time) = since {
        note(format!("logs and journals start at {time:.0}"));
    }
}

fn selector(text: &str) -> Result<Selector, String> {
    text.to_owned().try_into()
}

pub(super) fn time(text: &str) -> Result<Timestamp, &'static str> {
    let parsed = text.parse();
    match parsed.map_err(|_| "write a time with its zone, such as 2026-01-31T08:00:00Z")? {
        time if time > Timestamp::now() => Err("that time is in the future; check its zone"),
        time => Ok(time),
    }
}
