//! Reads files that are expected to be small: policies, redaction rules and signatures.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_FILE_MIB: u64 = 16;

/// Reads the whole file, up to a limit, because a device such as `/dev/zero` never ends.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), MAX_FILE_MIB << 20);
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    match bytes.len() as u64 > limit {
        true => Err(io::Error::other(format!("larger than {MAX_FILE_MIB} MiB"))),
        false => Ok(bytes),
    }
}
