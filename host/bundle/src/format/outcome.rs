//! How a job ended, as the journal stores it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(from = "String", into = "String")]
pub enum JobOutcome {
    #[default]
    Ok,
    /// The cluster does not have what was asked for.
    Absent,
    /// The plugin's manifest does not allow the request, so the cluster was never asked.
    Denied,
    /// Any other kind of failure, such as `timed-out`. Later versions may add kinds.
    Failed(String),
}

impl JobOutcome {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Ok => "ok",
            Self::Absent => "absent",
            Self::Denied => "denied",
            Self::Failed(kind) => kind,
        }
    }
}

impl From<String> for JobOutcome {
    fn from(text: String) -> Self {
        let mut known = [Self::Ok, Self::Absent, Self::Denied].into_iter();
        let found = known.find(|outcome| outcome.as_str() == text);
        found.unwrap_or(Self::Failed(text))
    }
}

impl From<JobOutcome> for String {
    fn from(outcome: JobOutcome) -> Self {
        outcome.as_str().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_outcome_keeps_its_stored_spelling() {
        for (text, outcome) in [
            ("ok", JobOutcome::Ok),
            ("absent", JobOutcome::Absent),
            ("denied", JobOutcome::Denied),
            ("a-later-kind", JobOutcome::Failed("a-later-kind".into())),
        ] {
            assert_eq!(json!(outcome), text);
            assert_eq!(JobOutcome::deserialize(json!(text)).unwrap(), outcome);
        }
    }
}
