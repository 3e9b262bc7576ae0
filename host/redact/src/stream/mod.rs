//! Splits a stream of bytes into lines for an editor, and writes the edited lines back.
//!
//! Data passes through layers: `writer` detects gzip, `gzip` decompresses it, `content` detects the
//! format inside, and `lines` applies the edits.

mod content;
mod dumps;
mod gzip;
mod lines;
mod profile;
mod report;
mod writer;

pub(crate) use lines::edit_text;
pub use report::Report;
pub use writer::{GZIP_EXPANSION_LIMIT, Stream};
