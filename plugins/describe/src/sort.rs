//! Sorts the lists that kubectl prints in order, such as mounts and tolerations.

use gather_kube::Json;
use serde_json::Value;

/// Sorts objects by the text of these fields. Equal objects keep their order.
pub(crate) fn sorted_by<'a>(objects: &'a [Value], fields: &[&str]) -> Vec<&'a Value> {
    let key = |object: &'a Value| fields.iter().map(move |field| object[field].text());
    let mut objects = Vec::from_iter(objects);
    objects.sort_by(|a, b| key(a).cmp(key(b)));
    objects
}
