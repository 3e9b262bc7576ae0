//! Removes secrets ([`Redactor`]) and identities ([`Anonymizer`]) from objects and streams.
//!
//! The rules in `secrets` and `anonymize` only decide what to replace in a line. The `stream`
//! module splits text, gzip and binary data into lines, and writes the edited lines back. Nothing
//! here touches a file or prints.

mod anonymize;
mod edit;
mod secrets;
mod stream;
mod text;

pub use anonymize::{Anonymizer, Mapping, NodeNames};
pub use edit::MASK;
pub use secrets::{Redactor, RulesError};
pub use stream::{GZIP_EXPANSION_LIMIT, Report, Stream};
