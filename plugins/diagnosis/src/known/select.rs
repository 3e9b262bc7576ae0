//! Gathers the matches of all rules, and drops those that a more specific match makes redundant.

use std::collections::{BTreeMap, BTreeSet};

use super::rule_match::Match;
use super::{messages, xids};
use crate::fault::{Fault, Subject};
use crate::input::Cluster;
use crate::scan::{Hit, Scan};

/// This rule is used only if no other rule matches and the pod has no status to report.
const LAST_RESORT_RULE: &str = "fatal-line-logged";

pub(crate) fn faults(cluster: &Cluster, scan: &Scan) -> Vec<Fault> {
    let of_hit = |(rule, hit): &(usize, Hit)| Match::of_hit(cluster, scan, *rule, hit);
    let mut matches = Vec::from_iter(scan.matches.iter().map(of_hit));
    matches.extend(messages::matches(cluster));

    let is_last_resort = |found: &Match| found.rule.template.id == LAST_RESORT_RULE;
    let explained = matches.iter().filter(|found| !is_last_resort(found));
    let explained = BTreeSet::from_iter(explained.map(Match::scope));
    matches.retain(|found| {
        let has_status =
            matches!(found.subject, Subject::Pod(it) if cluster.pods[it].ready.is_some());
        !(is_last_resort(found) && (has_status || explained.contains(&found.scope())))
    });

    // Maps each scope that has specific matches to whether one of them is current.
    let mut specific = BTreeMap::new();
    for found in matches.iter().filter(|found| !found.rule.generic) {
        *specific.entry(found.scope()).or_default() |= found.current;
    }
    let is_redundant = |found: &Match| {
        let specific = specific.get(&found.scope());
        found.rule.generic && specific.is_some_and(|&current| current || !found.current)
    };

    let mut faults = xids::faults(cluster, scan);
    let kept = matches.iter().filter(|found| !is_redundant(found));
    faults.extend(kept.map(|found| found.fault(cluster)));
    faults
}
