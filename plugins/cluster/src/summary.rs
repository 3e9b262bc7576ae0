//! A bounded summary of all nodes, from which the diagnosis tells why none counts as a GPU node.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gather_sdk::Node;

const NFD_PREFIX: &str = "feature.node.kubernetes.io/";
const MOST_TAINTS: usize = 20;
const MOST_LABELS: usize = 200;
/// A label with more values than this identifies nodes, and says nothing about their hardware.
const MOST_VALUES: usize = 10;

#[derive(Default)]
pub(crate) struct Summary {
    nodes: usize,
    without_nfd: usize,
    /// The first is for the nodes that lack NFD's labels.
    taints: [Counts; 2],
    labels: BTreeMap<String, Counts>,
}

type Counts = BTreeMap<String, usize>;

impl Summary {
    pub(crate) fn add(&mut self, node: &Node) {
        let has_nfd = node.labels.iter().any(|it| it.0.starts_with(NFD_PREFIX));
        self.nodes += 1;
        self.without_nfd += usize::from(!has_nfd);
        for taint in node
            .detail("taints")
            .into_iter()
            .flat_map(|it| it.split(','))
        {
            *self.taints[usize::from(has_nfd)]
                .entry(taint.into())
                .or_default() += 1;
        }
        for (key, value) in node.labels.iter().filter(|(key, _)| is_telling(key)) {
            let values = self.labels.entry(key.clone()).or_default();
            *values.entry(value.replace(&node.name, "NODE")).or_default() += 1;
        }
    }

    pub(crate) fn text(self) -> String {
        let (nodes, without_nfd) = (self.nodes, self.without_nfd);
        let mut labels = Counts::new();
        for (key, values) in self.labels {
            if values.len() > MOST_VALUES {
                labels.insert(format!("{key}=*"), values.values().sum());
            } else {
                labels.extend(values.iter().map(|(it, n)| (format!("{key}={it}"), *n)));
            }
        }
        let [unlabelled, labelled] = self.taints;
        [
            format!("nodes: {nodes}\nnodes without NFD's labels: {without_nfd}\n"),
            lines(
                "taint of nodes without NFD's labels",
                unlabelled,
                MOST_TAINTS,
            ),
            lines("taint of other nodes", labelled, MOST_TAINTS),
            lines("label", labels, MOST_LABELS),
        ]
        .concat()
    }
}

/// NFD sets some eighty labels for the CPU alone.
fn is_telling(key: &str) -> bool {
    let feature = key.strip_prefix(NFD_PREFIX);
    feature.is_none_or(|it| it.starts_with("pci-")) && !key.ends_with("hostname")
}

/// Prints the most frequent entries, each with its number of nodes.
fn lines(heading: &str, counts: Counts, most: usize) -> String {
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let line = |(text, count): &(String, usize)| format!("{heading}: {text} ({count})\n");
    let mut text = String::from_iter(counts.iter().take(most).map(line));
    if counts.len() > most {
        text += &format!("and {} more\n", counts.len() - most);
    }
    text
}
