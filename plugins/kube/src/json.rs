//! Lenient access to the fields of an object.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::time;

/// Reads JSON as Go reads it into a struct: a missing field is empty, zero or false. So is a field
/// of the wrong type, which lets callers read damaged bundles without checking each step.
pub trait Json {
    /// Follows a dotted path such as `spec.nodeName`. Use indexing for keys that contain a dot.
    fn at(&self, path: &str) -> &Value;
    /// Returns the value unless it is null or missing.
    fn present(&self) -> Option<&Value>;
    fn text(&self) -> &str;
    fn int(&self) -> i64;
    fn flag(&self) -> bool;
    /// Reads a timestamp as Unix seconds.
    fn time(&self) -> Option<i64>;
    fn items(&self) -> &[Value];
    /// Reads a list of strings.
    fn texts(&self) -> Vec<&str>;
    /// Reads a map of strings, such as labels.
    fn pairs(&self) -> BTreeMap<&str, &str>;
    /// Copies a map of strings into a collection of the caller's choice, sorted by key.
    fn owned_pairs<T: FromIterator<(String, String)>>(&self) -> T;
}

impl Json for Value {
    fn at(&self, path: &str) -> &Value {
        path.split('.').fold(self, |value, key| &value[key])
    }

    fn present(&self) -> Option<&Value> {
        (!self.is_null()).then_some(self)
    }

    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn int(&self) -> i64 {
        self.as_i64().unwrap_or_default()
    }

    fn flag(&self) -> bool {
        self.as_bool().unwrap_or_default()
    }

    fn time(&self) -> Option<i64> {
        time::parse(self.as_str()?)
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self) -> Vec<&str> {
        self.items().iter().map(Json::text).collect()
    }

    fn pairs(&self) -> BTreeMap<&str, &str> {
        // `collect` would link another copy of the standard library's sort into each plugin.
        let mut pairs = BTreeMap::new();
        for (key, value) in self.as_object().into_iter().flatten() {
            pairs.insert(key.as_str(), value.text());
        }
        pairs
    }

    fn owned_pairs<T: FromIterator<(String, String)>>(&self) -> T {
        let pairs = self.pairs().into_iter();
        pairs.map(|(k, v)| (k.to_owned(), v.to_owned())).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fields_are_read_by_their_type() {
        let object = json!({
            "spec": {"replicas": 3, "paused": true, "args": ["-v", "2"]},
            "labels": {"b": "2", "a": "1"},
            "started": "1970-01-01T00:01:00Z",
        });
        assert_eq!(object.at("spec.replicas").int(), 3);
        assert!(object.at("spec.paused").flag());
        assert_eq!(object.at("spec.args").texts(), ["-v", "2"]);
        assert_eq!(object["started"].time(), Some(60));
        let labels: Vec<_> = object["labels"].owned_pairs();
        assert_eq!(labels, [("a".into(), "1".into()), ("b".into(), "2".into())]);
    }

    #[test]
    fn a_missing_or_mistyped_field_is_empty() {
        let object = json!({"fraction": 1.5});
        for field in ["missing", "fraction", "fraction.deeper"].map(|path| object.at(path)) {
            assert_eq!((field.text(), field.int(), field.flag()), ("", 0, false));
            assert!(field.items().is_empty() && field.pairs().is_empty());
            assert_eq!(field.time(), None);
        }
        assert_eq!(object["missing"].present(), None);
    }
}
