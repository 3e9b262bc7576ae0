//! The chart as Helm renders it, and its script.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Map, Value, json};

use super::VERSION;
use crate::rbac::{Access, granted, granted_by, objects};
use crate::support::{DEFAULT_PLUGINS, Said, assert_fresh, have, in_project, offline, stdout_of};

pub(super) const CHART: &str = "deploy/helm/gpu-gather";
const HEAD: &str = "# `make docs` writes this from `gather rbac --only PLUGIN`.\n";

fn template(values: &[&str]) -> Said {
    let mut helm = Command::new("helm");
    helm.args(["template", "gather", "--namespace=support"]);
    helm.arg(in_project(CHART));
    helm.args(values.iter().flat_map(|value| ["--set", value]));
    helm.output().unwrap().into()
}

fn rendered(values: &[&str]) -> Vec<Value> {
    let said = template(values);
    let documents = said.exits(0).stdout.split("---\n# Source:").skip(1);
    let parse = |text: &str| serde_saphyr::from_str(&format!("#{text}")).unwrap();
    documents.map(parse).collect()
}

fn job(values: &[&str]) -> Value {
    let mut all = rendered(values).into_iter();
    all.find(|it| it["kind"] == "Job").unwrap()["spec"].take()
}

/// By namespace, with "" for the cluster.
fn rules_of(plugin: &str, flags: &[&str]) -> Map<String, Value> {
    let own = ["--only", plugin, "-n", "operator-namespace"];
    let roles = objects(&[&own, flags].concat()).into_iter();
    let place = |role: &Value| {
        role["metadata"]["namespace"]
            .as_str()
            .unwrap_or("")
            .to_owned()
    };
    let roles = roles.filter(|role| role["rules"].is_array());
    roles
        .map(|role| (place(&role), role["rules"].clone()))
        .collect()
}

#[test]
fn the_charts_rbac_is_fresh() {
    let mut all = Map::new();
    for name in DEFAULT_PLUGINS.iter() {
        let said = offline(&["plugin", "inspect", name, "--format", "json"]);
        let plugin: Value = serde_json::from_str(&said.exits(0).stdout).unwrap();
        let companions = plugin["manifest"]["companion"].as_object().unwrap().keys();
        let companions = Map::from_iter(companions.map(|companion| {
            let setting = format!("--set={name}.{companion}-namespace=other");
            (
                companion.clone(),
                rules_of(name, &[&setting])["other"].clone(),
            )
        }));
        let mut namespaces = rules_of(name, &[]);
        let cluster = namespaces.remove("").unwrap();
        let rights =
            json!({"cluster": cluster, "namespaces": namespaces, "companions": companions});
        all.insert(name.clone(), rights);
    }
    let mut yaml = HEAD.as_bytes().to_vec();
    gather_print::yaml_object(&all.into(), &mut yaml).unwrap();
    let yaml = String::from_utf8(yaml).unwrap();
    let yaml = yaml.replace("operator-namespace", "OPERATOR_NAMESPACE");
    assert_fresh(&format!("{CHART}/files/rbac.yaml"), &yaml);
}

#[test]
fn the_chart_grants_what_gather_rbac_does() {
    if !have(&["helm"]) {
        return;
    }
    for (values, flags) in [
        ("operatorNamespace=gpu-operator", "-n=gpu-operator"),
        (
            "plugins.only={operand-logs,cluster}",
            "--only=operand-logs,cluster",
        ),
        (
            "plugins.skip={pprof,dra},operatorNamespace=no",
            "--skip=pprof,dra -n=no",
        ),
        (
            "companionNamespaces.nfd=nfd",
            "--set=operator-state.nfd-namespace=nfd",
        ),
        (
            "plugins.only={node-runtime},operatorNamespace=kube-system,debugPods.enabled=true",
            "--only=node-runtime -n=kube-system --debug-pods",
        ),
    ] {
        let ours = granted_by(&rendered(&[values]));
        let least = granted(&Vec::from_iter(flags.split(' ')));
        let beyond = |some: &[Access], others: &[Access]| {
            let more = some
                .iter()
                .filter(|it| !others.iter().any(|other| other.allows(it)));
            BTreeSet::from_iter(more.cloned())
        };
        assert_eq!(beyond(&ours, &least), BTreeSet::new(), "{values}");
        assert_eq!(beyond(&least, &ours), BTreeSet::new(), "{values}");
    }
    let all = rendered(&["rbac.create=false"]);
    assert_eq!(granted_by(&all), []);
}

#[test]
fn the_chart_passes_lint_and_its_schema_names_a_bad_value() {
    if !have(&["helm"]) {
        return;
    }
    for values in ["shards=1", "shards=3,schedule=@daily,policy=text"] {
        let mut helm = Command::new("helm");
        stdout_of(
            helm.args(["lint", "--strict", "--set", values])
                .arg(in_project(CHART)),
        );
    }
    for (value, name) in [
        ("shards=0", "shards"),
        ("shard=2", "shard"),
        ("pprof.bindAddress=6060", "bindAddress"),
        ("operatorNamespace=A B", "operatorNamespace"),
    ] {
        let said = template(&[value]);
        assert!(said.exits(1).stderr.contains(name), "{}", said.stderr);
    }
    let arguments =
        |values| job(&[values])["template"]["spec"]["containers"][0]["args"].to_string();
    assert!(
        arguments("debugPods.enabled=true,debugPods.image=a:1")
            .contains(r#""--debug-pods","--debug-image=a:1""#)
    );
    assert!(!arguments("debugPods.image=a:1").contains("--debug"));
    let image = &job(&[])["template"]["spec"]["containers"][0]["image"];
    assert_eq!(*image, format!("localhost/gpu-gather:{VERSION}"));
}

#[test]
fn the_pprof_flag_is_rendered_only_when_its_value_is_set() {
    if !have(&["helm"]) {
        return;
    }
    assert!(!template(&[]).exits(0).stdout.contains("pprof-bind-address"));
    let job = job(&["pprof.bindAddress=:6060"]);
    let arguments = job["template"]["spec"]["containers"][0]["args"]
        .as_array()
        .unwrap();
    assert!(arguments.contains(&json!("--pprof-bind-address=:6060")));
}

#[test]
fn shards_make_an_indexed_job() {
    if !have(&["helm"]) {
        return;
    }
    assert_eq!(job(&[])["completionMode"], Value::Null);
    let job = job(&["shards=5"]);
    assert_eq!(job["completionMode"], "Indexed");
    assert_eq!([&job["completions"], &job["parallelism"]], [5, 5]);
}
