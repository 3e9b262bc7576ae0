//! Fetches a list page by page, and turns the pages into objects.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::api::{JSON, url};
use crate::query::Served;
use crate::{Cluster, Failure, Query};

const PAGE_ITEMS: &str = "250";
const MAX_RESTARTS: u32 = 3;
const EXPIRED: u16 = 410;

pub(crate) enum Page<'a> {
    Next(&'a [u8]),
    /// The continue token has expired, so the pages so far must be discarded.
    Restart,
}

#[derive(Deserialize)]
struct Paged<'a> {
    #[serde(default)]
    metadata: PageMetadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
struct PageMetadata {
    r#continue: Option<String>,
}

impl Cluster {
    /// Shows each object to `look`, perhaps more than once. The objects are neither redacted nor
    /// kept, so use this only for the host's own decisions.
    pub(crate) async fn scan(
        &self,
        query: &Query,
        mut look: impl FnMut(&Value),
    ) -> Result<(), Failure> {
        let served = self.discover(&query.resource).await?;
        let on_page = |page: Page<'_>| {
            if let Page::Next(body) = page {
                for item in items_of(body, query)? {
                    look(&served.object(item)?);
                }
            }
            Ok(())
        };
        self.each_page(query, &served, JSON, on_page).await
    }

    pub(crate) async fn each_page(
        &self,
        query: &Query,
        served: &Served,
        accept: &str,
        mut on_page: impl FnMut(Page<'_>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let path = query.path(served)?;
        let (mut token, mut restarts) = (String::new(), 0);
        loop {
            let list_options = [
                ("labelSelector", query.labels.as_str()),
                ("fieldSelector", &query.fields),
                ("limit", PAGE_ITEMS),
                ("continue", &token),
            ];
            let options: &[_] = if query.name.is_some() {
                &[]
            } else {
                &list_options
            };
            let body = match self.fetch(&url(&path, options), accept).await {
                Err(refusal) if refusal.code() == Some(EXPIRED) && restarts < MAX_RESTARTS => {
                    restarts += 1;
                    token.clear();
                    on_page(Page::Restart)?;
                    continue;
                }
                body => body.map_err(|refusal| refusal.into_failure(&query.right()))?,
            };
            on_page(Page::Next(&body))?;
            if query.name.is_some() {
                return Ok(());
            }
            let metadata = serde_json::from_slice::<Paged<'_>>(&body)?.metadata;
            token = metadata.r#continue.unwrap_or_default();
            if token.is_empty() {
                return Ok(());
            }
        }
    }
}

/// Returns the JSON of each object in an answer to `query`.
pub(crate) fn items_of<'a>(body: &'a [u8], query: &Query) -> Result<Vec<&'a RawValue>, Failure> {
    Ok(match query.name {
        Some(_) => vec![serde_json::from_slice(body)?],
        None => (serde_json::from_slice::<Paged<'_>>(body)?.items).unwrap_or_default(),
    })
}

impl Served {
    pub(crate) fn object(&self, json: &RawValue) -> Result<Value, Failure> {
        let mut fields: Map<String, Value> = serde_json::from_str(json.get())?;
        // The items of built-in lists come without `kind` and `apiVersion`.
        fields.entry("kind").or_insert(self.kind.as_str().into());
        let api_version = self.api_version.as_str();
        fields.entry("apiVersion").or_insert(api_version.into());
        if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
            metadata.remove("managedFields");
        }
        Ok(Value::Object(fields))
    }
}
