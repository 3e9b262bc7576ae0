//! Redacts parsed JSON, where the start and end of each value are known and need no guessing.

use std::borrow::Cow;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};

use super::names::{Kind, is_name_byte};
use super::rules::Rules;
use super::scanner::redact_text;
use super::values::{is_secret, secret_start};
use crate::edit::MASK;

pub(super) fn redact(rules: &Arc<Rules>, value: &mut Value) -> u64 {
    match value {
        Value::String(text) => string(rules, text),
        Value::Array(items) => array(rules, items),
        Value::Object(fields) => map(rules, fields),
        _ => 0,
    }
}

fn map(rules: &Arc<Rules>, fields: &mut Map<String, Value>) -> u64 {
    let kind_of = |name: &str| rules.kind_of(name.as_bytes());
    let mut count = match fields.get("kind").and_then(Value::as_str) {
        Some("Secret") => secret_data(fields),
        // The items of a list do not repeat their kind.
        Some("SecretList") => {
            let items = fields.get_mut("items").and_then(Value::as_array_mut);
            let secrets = items.into_iter().flatten().filter_map(Value::as_object_mut);
            secrets.map(secret_data).sum()
        }
        _ => 0,
    };
    // Environment variables and HTTP headers are objects with a `name` and a `value`.
    let value_kind = fields
        .contains_key("value")
        .then(|| kind_of(fields.get("name")?.as_str()?))
        .flatten();
    for (key, value) in fields {
        let kind = match value {
            _ if key == "value" => value_kind,
            Value::Object(_) => None,
            _ if rules.ignores(key) => None,
            _ => kind_of(key),
        };
        if let Some(kind) = kind {
            count += named(kind, value);
        }
        if let ("binaryData", Value::Object(files)) = (key.as_str(), &mut *value) {
            let files = files.values_mut();
            count += files.map(|file| encoded(rules, file)).sum::<u64>();
        }
        count += redact(rules, value);
    }
    count
}

fn secret_data(secret: &mut Map<String, Value>) -> u64 {
    let is_data = |key: &str| matches!(key, "data" | "stringData");
    let maps = secret.iter_mut().filter(|(key, _)| is_data(key));
    maps.filter_map(|(_, data)| data.as_object_mut())
        .flat_map(Map::values_mut)
        .map(mask)
        .sum()
}

/// Redacts an array. Its items are read as a command line, whatever the field is called.
fn array(rules: &Arc<Rules>, items: &mut [Value]) -> u64 {
    let (mut count, mut after_flag) = (0, None);
    for item in items.iter_mut() {
        let pending = after_flag.take();
        if let Value::String(argument) = item {
            let name_end = crate::text::skip(argument.as_bytes(), 0, is_name_byte);
            let (name, rest) = argument.split_at(name_end);
            let kind = || rules.kind_of(name.as_bytes());
            if !name.starts_with('-') {
                count += pending.map_or(0, |kind| mask_from(kind, argument, 0));
            } else if rest.is_empty() {
                after_flag = kind();
            } else if rest.starts_with('=') && !rest.contains(" -") {
                count += kind().map_or(0, |kind| mask_from(kind, argument, name_end + 1));
            }
        }
        count += redact(rules, item);
    }
    count + command_line(rules, items)
}

/// Finds what only the neighbouring arguments give away, as in `docker login -p X`.
fn command_line(rules: &Arc<Rules>, items: &mut [Value]) -> u64 {
    let is_flag = |item: &Value| item.as_str().is_some_and(|text| text.starts_with('-'));
    if !items.iter().any(is_flag) {
        return 0;
    }
    let json = serde_json::to_string(items).unwrap_or_default();
    let (Cow::Owned(json), count) = redact_text(rules, &json) else {
        return 0;
    };
    match serde_json::from_str::<Vec<Value>>(&json) {
        Ok(redacted) if redacted.len() == items.len() => {
            items.clone_from_slice(&redacted);
            count
        }
        _ => 0,
    }
}

fn string(rules: &Arc<Rules>, text: &mut String) -> u64 {
    let (redacted, mut count) = redact_text(rules, text);
    if let Cow::Owned(redacted) = redacted {
        *text = redacted;
    }
    // A string may hold JSON, as `last-applied-configuration` does. Serialize it again only if the
    // rules for text missed something, since that changes its spacing and escapes.
    if text.starts_with(['{', '['])
        && let Ok(mut inner) = serde_json::from_str::<Value>(text)
        && let missed @ 1.. = redact(rules, &mut inner)
    {
        *text = format!("{inner}{}", &text[text.trim_end().len()..]);
        count += missed;
    }
    count
}

fn named(kind: Kind, value: &mut Value) -> u64 {
    match value {
        Value::String(text) => mask_from(kind, text, 0),
        Value::Number(number) if is_secret(kind, number.to_string().as_bytes()) => mask(value),
        Value::Array(items) => items.iter_mut().map(|item| named(kind, item)).sum(),
        _ => 0,
    }
}

fn encoded(rules: &Arc<Rules>, value: &mut Value) -> u64 {
    let decoded = BASE64_STANDARD.decode(value.as_str().unwrap_or_default());
    match redact_text(
        rules,
        &String::from_utf8_lossy(&decoded.unwrap_or_default()),
    )
    .0
    {
        Cow::Owned(_) => mask(value),
        Cow::Borrowed(_) => 0,
    }
}

fn mask_from(kind: Kind, text: &mut String, start: usize) -> u64 {
    let Some(offset) = secret_start(kind, &text.as_bytes()[start..]) else {
        return 0;
    };
    text.replace_range(start + offset.., MASK);
    1
}

fn mask(value: &mut Value) -> u64 {
    let changes = !value.is_null() && *value != MASK && *value != "";
    if changes {
        *value = MASK.into();
    }
    u64::from(changes)
}
