//! A request to the API, and its query options.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::Arc;

use crate::load::Snapshot;
use crate::reply::Reply;

pub(super) struct Request<'a> {
    pub(super) snapshot: &'a Arc<Snapshot>,
    pub(super) is_read: bool,
    pub(super) wants_table: bool,
    pub(super) options: HashMap<String, String>,
}

impl Request<'_> {
    pub(super) fn text(&self, option: &str) -> &str {
        self.options.get(option).map_or("", String::as_str)
    }

    pub(super) fn is_on(&self, option: &str) -> bool {
        matches!(self.text(option), "true" | "1")
    }

    pub(super) fn parsed<T: FromStr>(&self, option: &str) -> Result<Option<T>, Reply> {
        let Some(text) = self.options.get(option) else {
            return Ok(None);
        };
        let invalid = |_| Reply::bad_request(&format!("{text:?} is no valid {option}"));
        text.parse().map(Some).map_err(invalid)
    }
}
