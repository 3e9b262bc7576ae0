//! The types of a diagnosis. Their JSON keys are the public format of `findings.json`.

use serde::{Deserialize, Serialize};

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Diagnosis {
    pub format: u32,
    /// The findings, most severe first.
    pub findings: Vec<Finding>,
    pub checked: Vec<String>,
    pub not_checked: Vec<NotChecked>,
    /// What the bundle's manifest says could not be collected.
    pub gaps: Vec<Gap>,
    pub origin: Origin,
    pub versions: Vec<Version>,
    #[serde(skip)]
    pub health: Vec<Health>,
    /// Events and restarts, oldest first.
    #[serde(skip)]
    pub timeline: Vec<Event>,
}

/// When and how the bundle was collected. Every field is `None` for a bundle without a manifest.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Origin {
    pub collected: Option<String>,
    pub kubernetes: Option<String>,
    pub tool: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Finding {
    pub id: String,
    pub severity: Severity,
    pub title: String,
    pub nodes: Vec<String>,
    pub cause: String,
    pub fix: String,
    pub sources: Vec<String>,
    pub evidence: Vec<Evidence>,
    /// The findings that this one caused. They have no symptoms of their own.
    pub symptoms: Vec<Finding>,
    pub plugin: String,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Critical,
    Warning,
    Info,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Evidence {
    pub file: String,
    pub line: u32,
    pub text: String,
    /// `before` and `after` hold a few lines of context around `text`.
    #[serde(skip)]
    pub before: Vec<String>,
    #[serde(skip)]
    pub after: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct NotChecked {
    pub check: String,
    pub reason: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Gap {
    pub plugin: String,
    pub node: Option<String>,
    pub kind: String,
    pub message: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Version {
    pub component: String,
    pub version: String,
    /// This is empty for a component that belongs to the whole cluster.
    pub nodes: Vec<String>,
}

/// The state of one operand on one node: a cell of the HTML report's grid. Operands are shown in
/// the order in which they first appear.
#[derive(Clone, Debug)]
pub struct Health {
    pub node: String,
    pub operand: String,
    /// `ready`, `waiting`, `failing` or `unknown`.
    pub state: String,
    pub detail: String,
}

#[derive(Clone, Debug)]
pub struct Event {
    /// Unix seconds.
    pub time: i64,
    /// `normal`, `warning` or `restart`.
    pub kind: String,
    /// This is empty if the event belongs to no node.
    pub node: String,
    pub subject: String,
    pub text: String,
}
