//! Field selectors, such as `spec.nodeName=gpu-1,status.phase!=Failed`.

use std::fmt;

use gather_kube::Json;
use serde_json::Value;

use crate::kinds::Kind;

/// One comparison in a field selector.
#[derive(Clone, PartialEq)]
pub(crate) struct Term {
    pub(crate) field: String,
    pub(crate) value: String,
    pub(crate) negated: bool,
}

impl Term {
    pub(crate) fn named(name: &str) -> Self {
        Self {
            field: "metadata.name".to_owned(),
            value: name.to_owned(),
            negated: false,
        }
    }

    pub(crate) fn parse_all(selector: &str) -> Result<Vec<Self>, String> {
        let mut escaped = false;
        let between_terms = |character: char| {
            let splits = character == ',' && !escaped;
            escaped = character == '\\' && !escaped;
            splits
        };
        let terms = selector.split(between_terms).filter(|t| !t.is_empty());
        let parse = |term: &str| {
            Self::parse(term)
                .ok_or_else(|| format!("invalid selector: '{selector}'; can't understand '{term}'"))
        };
        terms.map(parse).collect()
    }

    fn parse(term: &str) -> Option<Self> {
        let (field, value) = term.split_once('=')?;
        let value = value.strip_prefix('=').unwrap_or(value);
        let unescaped: Vec<_> = value.split(r"\\").map(|v| v.replace('\\', "")).collect();
        Some(Self {
            field: field.trim_end_matches('!').to_owned(),
            value: unescaped.join(r"\"),
            negated: field.ends_with('!'),
        })
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operator = if self.negated { "!=" } else { "=" };
        write!(f, "{}{operator}{}", self.field, self.value)
    }
}

/// Returns the fields by which the API server can select objects of this kind.
pub(crate) fn selectable(kind: &Kind) -> impl Iterator<Item = &'static str> + use<> {
    let own: &[&str] = match kind.resource().as_str() {
        "pods" => &[
            "spec.nodeName",
            "spec.restartPolicy",
            "spec.schedulerName",
            "spec.serviceAccountName",
            "spec.hostNetwork",
            "status.phase",
            "status.podIP",
            "status.nominatedNodeName",
        ],
        "events" => &[
            "involvedObject.name",
            "involvedObject.kind",
            "involvedObject.namespace",
            "involvedObject.uid",
            "involvedObject.apiVersion",
            "involvedObject.resourceVersion",
            "involvedObject.fieldPath",
            "reason",
            "reportingComponent",
            "source",
            "type",
        ],
        "nodes" => &["spec.unschedulable"],
        "namespaces" => &["status.phase"],
        "secrets" => &["type"],
        "services" => &["spec.clusterIP", "spec.type"],
        "resourceslices.resource.k8s.io" => &["spec.nodeName", "spec.driver"],
        _ => &[],
    };
    let common = ["metadata.name", "metadata.namespace"];
    common.into_iter().chain(own.iter().copied())
}

/// Returns a field as the text that the API server compares a selector with.
pub(crate) fn value_of<'a>(object: &'a Value, field: &str) -> &'a str {
    let value = object.at(field);
    let value = match field {
        "source" if value["component"].is_string() => &value["component"],
        "source" => &object["reportingComponent"],
        _ => value,
    };
    match (value, field) {
        (Value::String(text), _) => text,
        (Value::Bool(true), _) => "true",
        (_, "spec.hostNetwork" | "spec.unschedulable") => "false",
        _ => "",
    }
}
