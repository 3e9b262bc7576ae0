//! Opens bundles that already exist: a folder, `.tar`, `.tar.gz` or `.zip`, with the bundle at
//! any depth inside it.
//!
//! There are two ways to read one. They share the same limits, parsers and rule for unsafe entries.
//!
//! - [`Stored`] streams the exact bytes of a finished bundle, and can check them against its
//!   manifest. It needs no temporary space. `verify`, `export`, `merge` and `--replay` use it.
//! - [`View`] gives the text of any file in any order, so it unpacks an archive first. It also
//!   takes unfinished bundles and those of must-gather.sh. `analyze` and `serve` use it.
//!
//! A bundle may come from anyone. The reader follows no link, lets no name from an archive reach
//! the file system, and holds nothing in memory without a bound.
//!
//! To add an archive format, write a `walk` like the one in `zip.rs` and call it from `archive.rs`.

mod archive;
mod entry;
mod error;
mod folder;
pub(crate) mod journal;
mod layout;
mod limits;
mod manifest;
mod recording;
mod stored;
mod tar;
pub(crate) mod text;
mod unpack;
mod verify;
mod view;
mod zip;

pub use entry::UnsafeEntry;
pub use error::ReadError;
pub use recording::{Recorded, Recording};
pub use stored::Stored;
pub use text::Text;
pub use verify::{Difference, Mismatch};
pub use view::{View, ViewFile};
