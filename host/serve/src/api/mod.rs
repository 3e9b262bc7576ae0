//! Routes each request of the Kubernetes API to the code that answers it.

mod discovery;
mod logs;
mod objects;
mod request;

use std::sync::Arc;

use http::Method;
use http::header::ACCEPT;
use http::request::Parts;
use percent_encoding::percent_decode_str;

use crate::Snapshot;
use crate::reply::{Answer, Reply, TEXT};
use request::Request;

const READ_ONLY: &str = "this is a bundle that gather serves, so nothing can be changed";
const NOTHING_RUNS: &str =
    "this is a bundle that gather serves, so there is no container or port to connect to";
const CONNECTIONS: [&str; 4] = ["exec", "attach", "portforward", "proxy"];

pub(crate) fn answer(snapshot: &Arc<Snapshot>, parts: &Parts) -> Reply {
    let accept = parts.headers.get(ACCEPT).and_then(|a| a.to_str().ok());
    let query = parts.uri.query().unwrap_or_default();
    let request = Request {
        snapshot,
        is_read: parts.method == Method::GET,
        wants_table: accept.is_some_and(|accept| accept.contains("as=Table")),
        options: form_urlencoded::parse(query.as_bytes())
            .into_owned()
            .collect(),
    };
    let segments = parts.uri.path().split('/').filter(|s| !s.is_empty());
    let segments = Vec::from_iter(segments.map(|s| percent_decode_str(s).decode_utf8_lossy()));
    let path: Vec<&str> = segments.iter().map(|segment| &**segment).collect();
    route(&request, &path).unwrap_or_else(|refusal| refusal)
}

fn route(request: &Request<'_>, path: &[&str]) -> Answer {
    let snapshot = request.snapshot;
    match path {
        ["api", version, rest @ ..] if !rest.is_empty() => within_group(request, "", version, rest),
        ["apis", group, version, rest @ ..] if !rest.is_empty() => {
            within_group(request, group, version, rest)
        }
        _ if !request.is_read => Err(Reply::forbidden(READ_ONLY)),
        ["api"] => Ok(discovery::core_versions()),
        ["apis"] => Ok(discovery::groups(snapshot)),
        ["api", version] => discovery::resources(snapshot, "", version),
        ["apis", group, version] => discovery::resources(snapshot, group, version),
        ["version"] => discovery::version(snapshot),
        ["openapi", "v2"] => Ok(discovery::no_schemas()),
        ["healthz" | "livez" | "readyz"] => Ok(Reply::streamed(TEXT, |out| write!(out, "ok"))),
        _ => Err(Reply::no_such_path()),
    }
}

fn within_group(request: &Request<'_>, group: &str, version: &str, path: &[&str]) -> Answer {
    let (namespace, path) = match path {
        ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (Some(*namespace), rest),
        _ => (None, path),
    };
    if path.get(2).is_some_and(|part| CONNECTIONS.contains(part)) {
        return Err(Reply::forbidden(NOTHING_RUNS));
    }
    if !request.is_read {
        return Err(Reply::forbidden(READ_ONLY));
    }
    if group == discovery::OMISSIONS_GROUP {
        return Ok(discovery::omissions(request.snapshot));
    }
    let mut collections = request.snapshot.store.collections.iter();
    let collection = collections.find(|collection| {
        let kind = &collection.kind;
        kind.group == group && kind.version == version && kind.plural == path[0]
    });
    let collection = collection.ok_or_else(Reply::no_such_path)?;
    let namespace = namespace.filter(|_| collection.kind.namespaced);
    match path {
        [_] => objects::list(request, collection, namespace),
        [_, name] | [_, name, "status"] => objects::get(request, collection, namespace, name),
        ["pods", name, "log"] if group.is_empty() => logs::get(
            request,
            &objects::find(request, collection, namespace, name)?,
        ),
        _ => Err(Reply::no_such_path()),
    }
}
