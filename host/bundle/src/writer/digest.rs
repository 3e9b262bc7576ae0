//! Hashes a file, and compresses it for the archive in the same pass.

use std::io::{self, Read};

use ring::digest::{Context, SHA256};

use super::archive::Precompressed;
use super::disk::TempPath;

pub(crate) struct Digested {
    pub(crate) bytes: u64,
    pub(crate) sha256: String,
    pub(crate) precompressed: Option<Precompressed>,
}

/// Hashes `content`, whose expected length is `size`. If `precompressed` is given, the content is
/// also compressed into that file.
pub(crate) fn digest_content(
    content: &mut dyn Read,
    size: u64,
    precompressed: Option<TempPath>,
) -> io::Result<Digested> {
    let mut precompressed = precompressed.map(Precompressed::start).transpose()?;
    let (mut hasher, mut bytes) = (Context::new(&SHA256), 0);
    let mut buffer = vec![0; size.clamp(1, 128 << 10) as usize];
    loop {
        let count = content.read(&mut buffer)?;
        if count == 0 {
            break;
        }
        bytes += count as u64;
        hasher.update(&buffer[..count]);
        if let Some(precompressed) = &mut precompressed {
            precompressed.write_all(&buffer[..count])?;
        }
    }
    Ok(Digested {
        bytes,
        sha256: hex::encode(hasher.finish()),
        precompressed: precompressed
            .map(|precompressed| precompressed.finish())
            .transpose()?,
    })
}
