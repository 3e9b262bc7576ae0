//! From bytes to lines and back: gzip around content, content around lines.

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
