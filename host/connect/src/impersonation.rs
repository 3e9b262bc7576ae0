//! Combines `--as` and `--as-group` with the kubeconfig's `as` fields, as request headers.
//!
//! kube's own impersonation refuses a name that is not ASCII, which kubectl accepts.

use http::{HeaderName, HeaderValue};
use kube::client::ConfigExt;
use kube::client::middleware::ExtraHeadersLayer;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::kubeconfig::{List, User};
use crate::{ConnectError, ConnectOptions};

/// The key of an extra becomes part of a header's name, and the server unescapes it.
const ESCAPED_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub(crate) struct Impersonation {
    /// The user to act as, or `None` if there is no impersonation.
    pub(crate) user: Option<String>,
    pub(crate) headers: ExtraHeadersLayer,
}

impl Impersonation {
    /// As in kubectl, each flag overrides its own field of the kubeconfig and no other.
    pub(crate) fn new(user: &User, options: &ConnectOptions) -> Result<Self, ConnectError> {
        let invalid = |problem, remedy| ConnectError::setting("the impersonation", problem, remedy);
        let flag = options.impersonate.as_deref();
        let name = flag.filter(|name| !name.is_empty());
        let name = name.or(user.as_user.given()).map(str::to_owned);
        let uid = user.as_uid.given().map(str::to_owned);
        let groups = match options.impersonate_groups.as_slice() {
            [] => strings(&user.as_groups),
            groups => groups.to_vec(),
        };
        let mut fields: Vec<(String, String)> = Vec::new();
        fields.extend(name.clone().map(|name| ("user".into(), name)));
        fields.extend(uid.map(|uid| ("uid".into(), uid)));
        fields.extend(groups.into_iter().map(|group| ("group".into(), group)));
        for (key, values) in user.as_user_extra.iter() {
            let field = format!("extra-{}", utf8_percent_encode(key, ESCAPED_IN_NAMES));
            fields.extend(strings(values).into_iter().map(|it| (field.clone(), it)));
        }
        if name.is_none() && !fields.is_empty() {
            let problem = "has groups, a UID or extras but no user";
            return Err(invalid(problem, "name one with --as"));
        }

        let headers = layer(fields).ok_or_else(|| {
            let problem = "has a name with a control character";
            invalid(problem, "remove the character")
        })?;
        Ok(Self {
            user: name,
            headers,
        })
    }
}

/// Sends each field as an `Impersonate-FIELD` header. `None` means that a value cannot be sent.
fn layer(fields: Vec<(String, String)>) -> Option<ExtraHeadersLayer> {
    let mut config = kube::Config::new(http::Uri::default());
    for (field, value) in fields {
        let name = HeaderName::try_from(format!("impersonate-{field}")).ok()?;
        let value = HeaderValue::from_bytes(value.as_bytes()).ok()?;
        config.headers.push((name, value));
    }
    config.extra_headers_layer().ok()
}

fn strings(list: &List<String>) -> Vec<String> {
    list.iter().map(|item| item.0.clone()).collect()
}
