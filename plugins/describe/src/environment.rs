//! A container's `env` and `envFrom`.

use gather_kube::{Json, Quantity};
use serde_json::Value;

use crate::page::Page;

/// `pod` is absent for a container of a template.
pub(crate) fn write(page: &mut Page, container: &Value, pod: Option<&Value>) {
    let sources = container["envFrom"].items();
    if !sources.is_empty() {
        page.line(2, "Environment Variables from:");
    }
    for source in sources {
        write_source(page, source);
    }

    let variables = container["env"].items();
    page.heading(2, "Environment", variables);
    for variable in variables {
        let name = variable["name"].text();
        match variable["valueFrom"].present() {
            Some(from) => {
                if let Some(reference) = reference(from, container, pod) {
                    page.field(3, name, &reference);
                }
            }
            None => {
                let mut lines = variable["value"].text().split('\n');
                page.field(3, name, lines.next().unwrap_or_default());
                for line in lines {
                    page.row(3, &["", line]);
                }
            }
        }
    }
}

fn write_source(page: &mut Page, source: &Value) {
    let (kind, object) = match source["configMapRef"].present() {
        Some(config_map) => ("ConfigMap", config_map),
        None => ("Secret", &source["secretRef"]),
    };
    let kind = match source["prefix"].text() {
        "" => kind.to_owned(),
        prefix => format!("{kind} with prefix '{prefix}'"),
    };
    page.row(3, &[object["name"].text(), &kind, &optional(object)]);
}

fn optional(reference: &Value) -> String {
    format!("Optional: {}", reference["optional"].flag())
}

/// kubectl leaves out a variable whose kind of source it does not know, `fileKeyRef` included.
fn reference(from: &Value, container: &Value, pod: Option<&Value>) -> Option<String> {
    let key_of = |reference: &Value, place: &str| {
        let (key, name) = (reference["key"].text(), reference["name"].text());
        format!(
            "<set to the key '{key}' {place} '{name}'>\t{}",
            optional(reference)
        )
    };
    if let Some(field) = from["fieldRef"].present() {
        Some(pod_field(field, pod))
    } else if let Some(field) = from["resourceFieldRef"].present() {
        let value = resource_amount(field, container);
        Some(format!("{value} ({})", field["resource"].text()))
    } else if let Some(secret) = from["secretKeyRef"].present() {
        Some(key_of(secret, "in secret"))
    } else {
        Some(key_of(from["configMapKeyRef"].present()?, "of config map"))
    }
}

fn pod_field(field: &Value, pod: Option<&Value>) -> String {
    let path = field["fieldPath"].text();
    // kubectl looks up no other path, not even the UID or a label.
    let value = match (pod, path.strip_prefix("metadata.")) {
        (Some(pod), Some(key @ ("name" | "namespace"))) => pod["metadata"][key].text(),
        _ => "",
    };
    format!("{value} ({}:{path})", field["apiVersion"].text())
}

fn resource_amount(field: &Value, container: &Value) -> String {
    let Some((bound, resource)) = field["resource"].text().split_once('.') else {
        return String::new();
    };
    let amount = Quantity::parse_or_zero(container["resources"][bound][resource].text());
    if amount.is_zero() && bound == "limits" && matches!(resource, "cpu" | "memory") {
        return "node allocatable".to_owned();
    }
    let divisor = match Quantity::parse_or_zero(field["divisor"].text()) {
        unset if unset.is_zero() => Quantity::parse_or_zero("1"),
        divisor => divisor,
    };
    (amount.ratio(divisor, resource).ceil() as i64).to_string()
}
