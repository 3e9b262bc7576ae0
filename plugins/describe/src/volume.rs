//! The volumes of a pod or of a pod template.

use gather_kube::{Json, Quantity};
use serde_json::Value;

use crate::container::Owner;
use crate::go_format;
use crate::metadata::{LONGEST_ANNOTATION, annotations, labels};
use crate::page::{Page, shorten};
use crate::volume_kinds::{Field, KINDS, PROJECTIONS, Show};

/// In a volume's lists kubectl repeats the indentation after the tab.
const MARGIN: &str = "    ";
const LEGACY_STORAGE_CLASS: &str = "volume.beta.kubernetes.io/storage-class";

pub(crate) fn write_all(page: &mut Page, spec: &Value, owner: Owner<'_>) {
    let volumes = spec["volumes"].items();
    page.heading(owner.heading_depth(), "Volumes", volumes);
    for volume in volumes {
        owner.write_name(page, volume);
        write_one(page, volume);
    }
}

fn write_one(page: &mut Page, volume: &Value) {
    let Some(kind) = KINDS.iter().find(|kind| !volume[kind.key].is_null()) else {
        return page.line(1, "<unknown>");
    };
    let source = &volume[kind.key];
    page.field(2, "Type", kind.title);
    write_fields(page, source, kind.fields);
    match kind.key {
        "csi" => write_csi_attributes(page, &source["volumeAttributes"]),
        "downwardAPI" => write_downward_items(page, source["items"].items()),
        "ephemeral" => write_claim_template(page, &source["volumeClaimTemplate"]),
        "projected" => write_projections(page, source["sources"].items()),
        _ => {}
    }
}

fn write_fields(page: &mut Page, source: &Value, fields: &[Field]) {
    for &(label, key, show) in fields {
        page.row(2, &[label, &field_text(&source[key], show)]);
    }
}

fn field_text(value: &Value, show: Show) -> String {
    match show {
        Show::TextOrNone | Show::NumberOrNone if value.is_null() => "<none>".to_owned(),
        Show::Size if Quantity::parse_or_zero(value.text()).is_zero() => "<unset>".to_owned(),
        Show::Text | Show::TextOrNone | Show::Size => value.text().to_owned(),
        Show::Number | Show::NumberOrNone => value.int().to_string(),
        Show::Flag => value.flag().to_string(),
        Show::Commas => value.texts().join(", "),
        Show::GoSlice => go_format::slice(value),
        Show::GoMap => go_format::map(value),
        Show::GoReference if value.is_null() => "nil".to_owned(),
        Show::GoReference => format!("&LocalObjectReference{{Name:{},}}", value["name"].text()),
    }
}

fn write_indented_list(page: &mut Page, name: &str, values: &[String]) {
    let values: Vec<_> = values.iter().map(|v| [MARGIN, v].concat()).collect();
    match values.is_empty() {
        true => page.field(2, name, &[MARGIN, "<none>"].concat()),
        false => page.list(2, name, &values),
    }
}

fn write_csi_attributes(page: &mut Page, attributes: &Value) {
    let mut attributes = labels(attributes);
    for attribute in &mut attributes {
        *attribute = [MARGIN, &shorten(attribute, LONGEST_ANNOTATION)].concat();
    }
    page.list(2, "VolumeAttributes", &attributes);
}

fn write_downward_items(page: &mut Page, items: &[Value]) {
    page.line(2, "Items:");
    for item in items {
        let field = item["fieldRef"]["fieldPath"].as_str();
        if let Some(from) = field.or(item["resourceFieldRef"]["resource"].as_str()) {
            page.line(3, &format!("{from} -> {}", item["path"].text()));
        }
    }
}

fn write_projections(page: &mut Page, sources: &[Value]) {
    for source in sources {
        if source["downwardAPI"].present().is_some() {
            page.field(2, "DownwardAPI", "true");
        }
        for (key, fields) in PROJECTIONS {
            if let Some(projection) = source[key].present() {
                write_fields(page, projection, fields);
            }
        }
    }
}

fn write_claim_template(page: &mut Page, template: &Value) {
    let (metadata, spec) = (&template["metadata"], &template["spec"]);
    let legacy_class = metadata["annotations"][LEGACY_STORAGE_CLASS].as_str();
    page.field(
        2,
        "StorageClass",
        legacy_class.unwrap_or(spec["storageClassName"].text()),
    );
    let volume = spec["volumeName"].text();
    page.field(2, "Volume", volume);
    write_indented_list(page, "Labels", &labels(&metadata["labels"]));
    write_indented_list(page, "Annotations", &annotations(&metadata["annotations"]));
    // Both come from the claim's status, which a template does not have.
    page.field(2, "Capacity", if volume.is_empty() { "" } else { "0" });
    page.field(2, "Access Modes", "");
    page.field_unless_empty(2, "VolumeMode", spec["volumeMode"].text());
    if let Some(source) = spec["dataSource"].present() {
        page.line(2, "DataSource:");
        if let Some(group) = source["apiGroup"].as_str() {
            page.field(3, "APIGroup", group);
        }
        page.field(3, "Kind", source["kind"].text());
        page.field(3, "Name", source["name"].text());
    }
}
