//! Finds known node names as whole words, including within pod names and file names.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use aho_corasick::AhoCorasick;

use super::mapping::Tables;
use crate::edit::Edit;
use crate::text::{at, starts_word};

pub(super) type StandIn = fn(&Tables, &str) -> String;

pub(super) struct Nodes {
    names: AhoCorasick,
    stand_ins: Vec<String>,
}

impl Nodes {
    /// `others` are further names to replace, each with the function that makes its stand-in.
    pub(super) fn new(names: &[String], others: &[(&str, StandIn)], mapping: &Tables) -> Nodes {
        // A host name label often holds the short form of a node's name.
        let dotted = names.iter().filter(|name| name.parse::<IpAddr>().is_err());
        let short: BTreeSet<&str> = dotted
            .filter_map(|name| Some(name.split_once('.')?.0))
            .collect();
        let is_own = |name: &&String| {
            !name.is_empty() && (name.len() == 1 || !short.contains(name.as_str()))
        };
        let mut names: Vec<_> = names.iter().filter(is_own).collect();
        names.sort();
        let mut table = BTreeMap::new();
        for name in &names {
            table.insert(name.as_str(), mapping.node(name));
        }
        for name in names.iter().filter(|name| name.parse::<IpAddr>().is_err()) {
            if let Some((host, domain)) = name.split_once('.').filter(|(host, _)| host.len() > 1) {
                // The kernel and the journal use the short name.
                table.entry(host).or_insert_with(|| mapping.node(name));
                if domain.contains('.') {
                    mapping.domain(domain);
                }
            }
        }
        for (name, stand_in) in others {
            table.entry(name).or_insert_with(|| stand_in(mapping, name));
        }
        let names = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .build(table.keys())
            .expect("an automaton has room for two billion states");
        let stand_ins = table.into_values().collect();
        Nodes { names, stand_ins }
    }

    /// Where one name contains another, both are found and the longer edit wins.
    pub(super) fn find(&self, line: &[u8], edits: &mut Vec<Edit>) {
        for found in self.names.find_overlapping_iter(line) {
            let whole =
                starts_word(line, found.start()) && !at(line, found.end()).is_ascii_alphanumeric();
            // Even if a node is called gpu-1, GPU-1 is a device.
            if whole && !line[found.range()].starts_with(b"GPU") {
                let stand_in = self.stand_ins[found.pattern().as_usize()].clone();
                edits.push(Edit::replace(found.range(), stand_in));
            }
        }
    }
}
