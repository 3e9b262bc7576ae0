//! Tells whether four numbers with dots between them are an address or a version.

use std::net::Ipv4Addr;
use std::ops::Range;

use crate::text::{at, before, is_one_of, runs, skip, skip_back};

const ADDRESS_LABELS: &str = "addr address addresses client dns dst endpoint from gateway host \
    inet ip ips nameserver peer server src tcp udp via";

/// These words mark a version only if the number follows them directly.
const VERSION_LABELS: &str = "bios bmc cuda driver firmware fw kernel linux release rev revision \
    so tag v vbios ver";

/// These words mark a version from anywhere in a package's name, such as `nvidia-cublas-cu12`.
const PACKAGE_WORDS: &str = "cublas cudart cudnn cufft cufile cupti curand cusolver cusparse \
    nccl npp nvjitlink nvjpeg nvrtc ofed tensorrt version";

/// No version of the GPU stack that has four parts starts with a number this high.
const HIGH: u8 = 32;

pub(super) enum Reading {
    Address,
    /// The number is labelled as a version.
    Version,
    /// The number is written the way packages and images write versions.
    LikeVersion,
    /// The context does not say which it is.
    Ambiguous,
}

pub(super) fn read(line: &[u8], range: Range<usize>, address: Ipv4Addr) -> Reading {
    let label = label_before(line, range.start);
    let port_or_mask =
        matches!(at(line, range.end), b':' | b'/') && at(line, range.end + 1).is_ascii_digit();
    let addressed = port_or_mask
        || line[..range.start].ends_with(b"//")
        || is_one_of(&label, ADDRESS_LABELS)
        || label.ends_with(b"ip")
        || label.ends_with(b"address");
    let [first, second, third, fourth] = address.octets();
    if addressed {
        Reading::Address
    } else if label.ends_with(b"version")
        || is_one_of(&label, VERSION_LABELS)
        || (first < HIGH && follows_package(line, range.start))
    {
        Reading::Version
    } else if first >= HIGH || address.is_private() {
        Reading::Address
    } else if is_packaged(line, range) || (second < HIGH && (third == 0 || fourth == 0)) {
        Reading::LikeVersion
    } else {
        Reading::Ambiguous
    }
}

/// Returns the word before a value, in lower case.
fn label_before(line: &[u8], value: usize) -> Vec<u8> {
    let end = skip_back(line, value, is_separator);
    line[skip_back(line, end, |byte| byte.is_ascii_alphabetic())..end].to_ascii_lowercase()
}

fn is_separator(byte: u8) -> bool {
    b" \t:=>\"'\\.-_[(".contains(&byte)
}

fn follows_package(line: &[u8], value: usize) -> bool {
    let end = skip_back(line, value, is_separator);
    let name = &line[skip_back(line, end, is_in_name)..end];
    runs(name, |byte| byte.is_ascii_alphabetic()).any(|word| {
        let word = &name[word];
        is_one_of(word.strip_prefix(b"lib").unwrap_or(word), PACKAGE_WORDS)
    })
}

/// Whether the number is written like a package's version, as in `24.10.1.1-1`, `numpy==1.2.3.4`
/// and `repository/image:1.2.3.4`.
fn is_packaged(line: &[u8], range: Range<usize>) -> bool {
    let after = range.end + 1;
    let next = skip(line, after, |byte| byte.is_ascii_digit() || byte == b'.');
    let next = str::from_utf8(line.get(after..next).unwrap_or_default()).unwrap_or_default();
    let has_revision = matches!(at(line, range.end), b'-' | b'+' | b'~')
        && at(line, after).is_ascii_alphanumeric()
        && next.parse::<Ipv4Addr>().is_err();
    let is_tag = before(line, range.start) == b':'
        && before(line, skip_back(line, range.start - 1, is_in_name)) == b'/';
    has_revision || is_tag || line[..range.start].ends_with(b"==")
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}
