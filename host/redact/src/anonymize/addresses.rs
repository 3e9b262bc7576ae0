//! Finds IP and MAC addresses, and tells them from versions, times and PCI addresses.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::mapping::Tables;
use super::versions::{self, Reading};
use crate::edit::Edit;
use crate::text::{at, runs, skip, skip_back, starts_word};

/// A quick test that rules out most lines. Every address matches it.
static PREFILTER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?-u)\.\d{1,3}\.\d{1,3}\.\d|::|(?::[[:xdigit:]]{1,4}){5}|(?:-[[:xdigit:]]{2}){5}";
    Regex::new(pattern).expect("the pattern is valid")
});

/// A dotted quad with no context that says what it is. It is an address unless it appears as a version
/// elsewhere.
pub(super) struct Ambiguous(Range<usize>, Ipv4Addr);

impl Ambiguous {
    pub(super) fn edit(self, mapping: &Tables) -> Option<Edit> {
        let Ambiguous(range, address) = self;
        (is_known(address, mapping) || !mapping.is_version(address))
            .then(|| Edit::replace(range, mapping.ip(address.into())))
    }
}

/// Adds edits for the certain addresses, and returns the ambiguous ones.
pub(super) fn find(line: &[u8], mapping: &Tables, edits: &mut Vec<Edit>) -> Vec<Ambiguous> {
    let mut ambiguous = Vec::new();
    if !PREFILTER.is_match(line) {
        return ambiguous;
    }
    let is_part = |byte: u8| byte.is_ascii_hexdigit() || matches!(byte, b'.' | b':' | b'-');
    for run in runs(line, is_part).filter(|run| run.len() >= 7) {
        let parts = |accept: fn(u8) -> bool| {
            let parts = runs(&line[run.clone()], accept).filter(|part| part.len() >= 7);
            parts.map(|part| run.start + part.start..run.start + part.end)
        };
        for part in parts(|byte| byte.is_ascii_digit() || byte == b'.') {
            let Some((range, address)) = ipv4(line, part) else {
                continue;
            };
            match versions::read(line, range.clone(), address) {
                Reading::Version => mapping.note_version(address),
                Reading::LikeVersion if !is_known(address, mapping) => {
                    mapping.note_version(address);
                }
                Reading::Ambiguous => ambiguous.push(Ambiguous(range, address)),
                _ => edits.push(Edit::replace(range, mapping.ip(address.into()))),
            }
        }
        for part in parts(|byte| byte.is_ascii_hexdigit() || byte == b':') {
            let part = without_label(line, part, b':');
            edits.extend(
                mac(line, part.clone(), b':', mapping).or_else(|| ipv6(line, part, mapping)),
            );
        }
        for part in parts(|byte| byte.is_ascii_hexdigit() || byte == b'-') {
            edits.extend(mac(line, without_label(line, part, b'-'), b'-', mapping));
        }
    }
    ambiguous
}

/// Loopback, multicast, netmasks and the like identify nobody.
pub(super) fn identifies_nobody(address: Ipv4Addr) -> bool {
    matches!(address.octets()[0], 0 | 127 | 224..=239 | 255) || address.is_link_local()
}

/// Whether the address is global, unique local or link-local. This rules out C++ names such as
/// `face::add`.
pub(super) fn is_assigned(address: Ipv6Addr) -> bool {
    matches!(address.segments()[0], 0x2000..=0x3fff | 0xfc00..=0xfebf)
}

fn is_known(address: Ipv4Addr, mapping: &Tables) -> bool {
    mapping.read().ips.contains_key(&address.to_string())
}

fn ipv4(line: &[u8], run: Range<usize>) -> Option<(Range<usize>, Ipv4Addr)> {
    let is_dot = |byte| byte == b'.';
    let range = skip(line, run.start, is_dot)..skip_back(line, run.end, is_dot);
    let address: Ipv4Addr = str::from_utf8(line.get(range.clone())?)
        .ok()?
        .parse()
        .ok()?;
    let glued = !starts_word(line, range.start) || at(line, range.end).is_ascii_alphabetic();
    (!glued && !identifies_nobody(address)).then_some((range, address))
}

fn ipv6(line: &[u8], range: Range<usize>, mapping: &Tables) -> Option<Edit> {
    let address: Ipv6Addr = str::from_utf8(&line[range.clone()]).ok()?.parse().ok()?;
    let prefix_only = address.segments() == [0xfe80, 0, 0, 0, 0, 0, 0, 0];
    (is_assigned(address) && !prefix_only && !at(line, range.end).is_ascii_alphabetic())
        .then(|| Edit::replace(range, mapping.ip(address.into())))
}

/// A MAC address has six pairs of digits for Ethernet and twenty for InfiniBand. A firewall's log
/// has fourteen.
fn mac(line: &[u8], range: Range<usize>, separator: u8, mapping: &Tables) -> Option<Edit> {
    let text = &line[range.clone()];
    let paired = || {
        text.split(|&byte| byte == separator)
            .all(|pair| pair.len() == 2)
    };
    let specific = || text.iter().any(|&b| b != separator && !b"0fF".contains(&b));
    let stand_in = (matches!(text.len(), 17 | 41 | 59) && paired() && specific())
        .then(|| mapping.mac(&String::from_utf8_lossy(text)))?;
    Some(Edit::replace(range, stand_in))
}

/// Trims the end of a label such as `hwaddr:` or `mac:`, and punctuation after the address.
fn without_label(line: &[u8], run: Range<usize>, separator: u8) -> Range<usize> {
    let mut start = run.start;
    if !starts_word(line, start) || (line[start] == separator && line[start + 1] != separator) {
        start = run.end.min(skip(line, start, |byte| byte != separator) + 1);
    }
    let trailing = line[run.end - 1] == separator && line[run.end - 2] != separator;
    start..start.max(run.end - usize::from(trailing))
}
