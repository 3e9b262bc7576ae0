//! Bundles: what they hold, and how they are read, written and turned into other bundles.
//!
//! The crate has four parts. Each uses only those above it.
//!
//! | module | job |
//! |---|---|
//! | `format` | the types of the manifest, the journal and requests, with their stored spelling |
//! | `reader` | opens a folder or an archive, and parses the manifest and the journal |
//! | `writer` | redacts, hashes and writes files, then the manifest and the archive |
//! | `transform` | export, anonymize, shrink and merge |

mod format;
mod reader;
mod transform;
mod writer;

pub use format::*;
pub use reader::*;
pub use transform::*;
pub use writer::*;
