//! RBAC follows from the manifest.

use gather_policy::{Rights, Rule};

use crate::{EVERYTHING, edited, manifest};

/// Each rule as `PLACE RESOURCE VERBS`, but for the one that every run has.
fn rules(permissions: &str) -> Vec<String> {
    let mut rights = Rights::default();
    rights.add(&manifest(permissions), Some("ns"), "ns");
    let line =
        |place: &str, rule: Rule| format!("{place} {} {}", rule.resources[0], rule.verbs.join(","));
    let mut cluster = rights.cluster_rules();
    assert_eq!(cluster.pop().unwrap().resource_names, ["kube-system", "ns"]);
    let mut all = Vec::from_iter(cluster.into_iter().map(|rule| line("*", rule)));
    for (namespace, rules) in rights.namespace_rules() {
        all.extend(rules.into_iter().map(|rule| line(namespace, rule)));
    }
    all
}

#[test]
fn a_role_leaves_out_what_the_cluster_role_allows() {
    assert_eq!(
        rules(EVERYTHING),
        [
            "* daemonsets get",
            "* nodes get,list",
            "* pods list",
            "default events get,list",
            "ns pods get",
            "ns pods/exec create,get",
            "ns pods/log get",
            "ns pods/portforward create,get"
        ]
    );
}

#[test]
fn the_host_asks_only_for_the_checks_that_it_will_make() {
    let harmless = edited(EVERYTHING, "touches-gpu = true\nintrusive = true", "");
    let harmless = edited(&harmless, "companion.nfd", "# companion.nfd");
    assert_eq!(
        rules(&harmless)[..2],
        ["* nodes list", "default events get,list"]
    );
    assert_eq!(
        rules("target = 'gpu-operator'\nlogs = {}"),
        ["ns pods list", "ns pods/log get"]
    );
    assert!(rules("target = 'gpu-operator'").is_empty());
}

#[test]
fn a_place_needs_the_same_rights_as_a_route() {
    let command =
        |destination: &str| format!("command = [{{ name = 'a', {destination}, argv = ['ls'] }}]");
    let route = "route = [{ name = 'r', pods = ['a'] }]";
    assert_eq!(
        rules(&format!(
            "target = 'gpu-operator'\n{}",
            command("on = 'node'")
        )),
        rules(&format!(
            "target = 'gpu-operator'\n{route}\n{}",
            command("route = 'r'")
        ))
    );
}

#[test]
fn a_route_with_nothing_to_run_needs_no_exec() {
    let route = "target = 'gpu-operator'\nroute = [{ name = 'r', pods = ['a'] }]";
    assert_eq!(rules(route), ["* nodes list", "ns pods list"]);
}

#[test]
fn a_place_is_entered_through_the_stack_whatever_the_target_is() {
    let command = "command = [{ name = 'a', on = 'node', argv = ['ls'] }]";
    for (target, namespace) in [("", None), ("target.pods = 'app=acme'", Some("acme"))] {
        let mut rights = Rights::default();
        rights.add(
            &manifest(&format!("{target}\n{command}")),
            namespace,
            "stack",
        );
        let can_exec = |rules: &[Rule]| rules.iter().any(|it| it.resources == ["pods/exec"]);
        let entered = rights
            .namespace_rules()
            .filter(|(_, rules)| can_exec(rules));
        assert_eq!(Vec::from_iter(entered.map(|(name, _)| name)), ["stack"]);
    }
}
