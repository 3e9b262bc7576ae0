//! Finds the objects of a query in a recording.

use gather_bundle::{JobKey, Output, Recorded};
use gather_cluster::{Failure, Kind, Query};
use gather_kube::{LabelSelector, object};
use serde_json::Value;

use super::answers::{Replay, result_of};
use crate::journal;

impl Replay {
    /// Answers a query. If the recorded run did not ask for this name or label selector, it is
    /// applied to the whole list.
    pub fn objects(&self, query: &Query) -> Result<Vec<Value>, Failure> {
        if let Some(objects) = self.recorded_objects(query) {
            return objects;
        }
        let whole = Query {
            name: None,
            labels: String::new(),
            ..query.clone()
        };
        let mut objects = self
            .recorded_objects(&whole)
            .ok_or_else(Failure::unrecorded)??;
        if let Some(name) = &query.name {
            objects.retain(|it| object::name(it) == name.as_str());
            if objects.is_empty() {
                return Err(Kind::Absent.because(format!("{} {name:?} not found", query.resource)));
            }
        } else {
            let selector = LabelSelector::parse(&query.labels);
            let selector = selector.map_err(|fault| Kind::Failed.because(fault.to_string()))?;
            objects.retain(|it| selector.matches_object(it));
        }
        Ok(objects)
    }

    fn recorded_objects(&self, query: &Query) -> Option<Result<Vec<Value>, Failure>> {
        let find = |output| {
            self.find(&JobKey {
                request: journal::object_request(query, output),
                ..JobKey::default()
            })
        };
        if let Some(recorded) = find(Output::Objects) {
            let lines = |text: String| text.lines().map(|l| Ok(serde_json::from_str(l)?)).collect();
            return Some(self.text_of(recorded).and_then(lines));
        }
        let yaml = self.text_of(find(Output::Yaml(None))?);
        Some(yaml.and_then(|yaml| match query.name {
            Some(_) => Ok(vec![from_yaml(&yaml)?]),
            None => items_of(&yaml),
        }))
    }

    fn text_of(&self, recorded: &Recorded) -> Result<String, Failure> {
        result_of(recorded)?;
        let mut bytes = Vec::new();
        self.recording.copy(recorded, &mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// Parses a list item by item, because the parser limits the size of a document. In the host's own
/// YAML, only an item of the list starts a line with a dash.
fn items_of(list: &str) -> Result<Vec<Value>, Failure> {
    let items = list
        .rsplit_once("\nkind: ")
        .map_or(list, |(items, _)| items);
    let parse = |item: &str| from_yaml(&format!("  {item}\n"));
    items.split("\n- ").skip(1).map(parse).collect()
}

fn from_yaml(text: &str) -> Result<Value, Failure> {
    let parsed = serde_saphyr::from_str(text);
    parsed
        .map_err(|error| Kind::Unrecorded.because(format!("its YAML cannot be read back: {error}")))
}
