//! Explains to the user when the bundle has fewer objects than the cluster may have had.

use crate::coverage::{Coverage, Part};
use crate::scope::Scope;
use crate::store::{Collection, Store};

const MOST_PARTS_NAMED: usize = 4;

/// Returns a message unless the bundle has every object that the cluster would have returned for
/// `asked`.
pub(crate) fn shortfall(store: &Store, collection: &Collection, asked: &Scope) -> Option<String> {
    let Coverage { parts, failure, .. } = &collection.coverage;
    let covers = |part: &Part| match part {
        Part::List(scope) => includes(scope, asked),
        Part::OfHeldNodes(scope, _) => includes(scope, asked) && names_held_node(store, asked),
        Part::Partial(_) => false,
    };
    if parts.iter().any(covers) {
        return None;
    }

    let mut held: Vec<String> = Vec::new();
    for words in parts
        .iter()
        .filter(|p| !is_redundant(p, parts))
        .map(Part::words)
    {
        if !held.contains(&words) && held.len() < MOST_PARTS_NAMED {
            held.push(words);
        }
    }
    let resource = collection.kind.resource();
    let mut message = match (held.is_empty(), collection.count()) {
        (true, 0) => {
            format!("the bundle holds no {resource}, though the cluster may have had some")
        }
        (true, _) => format!("the bundle does not say whether it holds all {resource}"),
        (false, _) => format!("of {resource}, the bundle holds only {}", held.join("; ")),
    };
    message.extend(failure.iter().map(|why| format!(" ({why})")));
    Some(message)
}

fn is_redundant(part: &Part, parts: &[Part]) -> bool {
    let Part::List(scope) = part else {
        return false;
    };
    let is_wider = |other: &Scope| includes(other, scope) && !includes(scope, other);
    parts
        .iter()
        .any(|p| matches!(p, Part::List(other) if is_wider(other)))
}

fn includes(held: &Scope, asked: &Scope) -> bool {
    (held.namespace.is_none() || held.namespace == asked.namespace)
        && (held.labels.is_none() || held.labels == asked.labels)
        && held.fields.iter().all(|term| asked.fields.contains(term))
}

fn names_held_node(store: &Store, asked: &Scope) -> bool {
    let fields = ["spec.nodeName", "involvedObject.name", "metadata.name"];
    let mut names = fields.iter().filter_map(|field| asked.required(field));
    let is_held = |name| {
        store
            .get("nodes")
            .and_then(|n| n.place_of("", name))
            .is_some()
    };
    asked.labels.is_none() && names.any(is_held)
}

impl Part {
    fn words(&self) -> String {
        let scope = match self {
            Self::List(scope) => scope,
            Self::OfHeldNodes(_, words) => return (*words).to_owned(),
            Self::Partial(words) => return words.clone(),
        };
        let labels = scope.labels.iter().map(|labels| labels.as_str().to_owned());
        let terms = Vec::from_iter(labels.chain(scope.fields.iter().map(ToString::to_string)));
        let mut words = "those".to_owned();
        words.extend(scope.namespace.iter().map(|n| format!(" in {n}")));
        if !terms.is_empty() {
            words += &format!(" with {}", terms.join(","));
        }
        words
    }
}
