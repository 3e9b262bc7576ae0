//! A label selector in a manifest, a policy or a flag.

use std::collections::BTreeMap;

use gather_kube::LabelSelector;
use serde::{Deserialize, Serialize};

/// Keeps its text as it was written, because that text is what users approve and see in messages.
#[derive(Clone, Debug, Deserialize, Serialize, PartialEq)]
#[serde(try_from = "String", into = "String")]
pub struct Selector {
    source: String,
    parsed: LabelSelector,
}

impl Selector {
    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.parsed.matches(labels)
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let parsed = LabelSelector::parse(&source).map_err(|error| error.to_string())?;
        Ok(Self { source, parsed })
    }
}

impl From<Selector> for String {
    fn from(selector: Selector) -> Self {
        selector.source
    }
}
