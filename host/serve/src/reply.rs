//! The API's reply, before `server` turns it into HTTP.

use std::io::{self, Write};
use std::time::Duration;

use http::StatusCode;
use serde_json::{Value, json};

pub(crate) const JSON: &str = "application/json";
pub(crate) const TEXT: &str = "text/plain";

/// Both variants are sent to the client. `Err` lets a handler return early with `?`.
pub(crate) type Answer = Result<Reply, Reply>;
pub(crate) type Writer = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + Send>;

pub(crate) struct Reply {
    pub(crate) code: StatusCode,
    pub(crate) content_type: &'static str,
    /// kubectl prints each warning once, on stderr.
    pub(crate) warnings: Vec<String>,
    pub(crate) write: Writer,
    /// How long the answer stays open after its last byte, as a watch does.
    pub(crate) linger: Option<Duration>,
}

impl Reply {
    pub(crate) fn streamed(
        content_type: &'static str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
    ) -> Self {
        Self {
            code: StatusCode::OK,
            content_type,
            warnings: Vec::new(),
            write: Box::new(write),
            linger: None,
        }
    }

    pub(crate) fn json(value: Value) -> Self {
        Self::streamed(JSON, move |output| writeln!(output, "{value}"))
    }

    pub(crate) fn failure(code: StatusCode, message: &str) -> Self {
        let reason = match code {
            StatusCode::INTERNAL_SERVER_ERROR => "InternalError".to_owned(),
            _ => code.canonical_reason().unwrap_or_default().replace(' ', ""),
        };
        let status = json!({
            "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
            "message": printable(message), "reason": reason, "code": code.as_u16(),
        });
        Self {
            code,
            ..Self::json(status)
        }
    }

    pub(crate) fn not_found(message: &str) -> Self {
        Self::failure(StatusCode::NOT_FOUND, message)
    }

    pub(crate) fn no_such_path() -> Self {
        Self::not_found("the bundle has nothing at this path of the API")
    }

    pub(crate) fn bad_request(message: &str) -> Self {
        Self::failure(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn forbidden(message: &str) -> Self {
        Self::failure(StatusCode::FORBIDDEN, message)
    }

    pub(crate) fn warn(mut self, warnings: impl IntoIterator<Item = String>) -> Self {
        self.warnings
            .extend(warnings.into_iter().map(|w| printable(&w)));
        self
    }
}

impl From<io::Error> for Reply {
    fn from(error: io::Error) -> Self {
        let message = format!("the bundle cannot be read: {error}");
        Self::failure(StatusCode::INTERNAL_SERVER_ERROR, &message)
    }
}

/// Escapes a message, because it can quote the bundle and kubectl passes it to the terminal
/// unchanged.
fn printable(message: &str) -> String {
    let mut line = String::new();
    for character in message.chars() {
        match character {
            ' '..='~' => line.push(character),
            _ => line.extend(character.escape_default()),
        }
    }
    line
}
