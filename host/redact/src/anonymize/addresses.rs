//! IP and MAC addresses, told apart from versions, times and PCI addresses.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::mapping::Tables;
use super::versions::{self, Reading};
use crate::edit::Edit;
use crate::text::{at, runs, skip, skip_back, starts_word};

/// Every address has one of these, and few lines do.
static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?-u)\.\d{1,3}\.\d{1,3}\.\d|::|(?::[[:xdigit:]]{1,4}){5}|(?:-[[:xdigit:]]{2}){5}";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Four numbers that are an address unless they are called a version somewhere else.
pub(super) struct Bare(Range<usize>, Ipv4Addr);

impl Bare {
    pub(super) fn edit(self, mapping: &Tables) -> Option<Edit> {
        let Bare(range, address) = self;
        (is_known(address, mapping) || !mapping.is_version(address))
            .then(|| Edit::replace(range, mapping.ip(address.into())))
    }
}

pub(super) fn find(line: &[u8], mapping: &Tables, edits: &mut Vec<Edit>) -> Vec<Bare> {
    let mut bare = Vec::new();
    if !SIGNS.is_match(line) {
        return bare;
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
                Reading::Bare => bare.push(Bare(range, address)),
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
    bare
}

/// Loopback, multicast, netmasks and the like identify nobody.
pub(super) fn is_the_same_anywhere(address: Ipv4Addr) -> bool {
    matches!(address.octets()[0], 0 | 127 | 224..=239 | 255) || address.is_link_local()
}

/// Global, unique local and link-local: this leaves out names in C++ such as `face::add`.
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
    (!glued && !is_the_same_anywhere(address)).then_some((range, address))
}

fn ipv6(line: &[u8], range: Range<usize>, mapping: &Tables) -> Option<Edit> {
    let address: Ipv6Addr = str::from_utf8(&line[range.clone()]).ok()?.parse().ok()?;
    let prefix_only = address.segments() == [0xfe80, 0, 0, 0, 0, 0, 0, 0];
    (is_assigned(address) && !prefix_only && !at(line, range.end).is_ascii_alphabetic())
        .then(|| Edit::replace(range, mapping.ip(address.into())))
}

/// Six pairs for Ethernet, twenty for InfiniBand, fourteen in a firewall's log.
fn mac(line: &[u8], range: Range<usize>, joint: u8, mapping: &Tables) -> Option<Edit> {
    let text = &line[range.clone()];
    let paired = || {
        text.split(|&byte| byte == joint)
            .all(|pair| pair.len() == 2)
    };
    let specific = || text.iter().any(|&b| b != joint && !b"0fF".contains(&b));
    let stand_in = (matches!(text.len(), 17 | 41 | 59) && paired() && specific())
        .then(|| mapping.mac(&String::from_utf8_lossy(text)))?;
    Some(Edit::replace(range, stand_in))
}

/// Leaves out the end of a label, as in `hwaddr:` or `mac:`, and punctuation after the address.
fn without_label(line: &[u8], run: Range<usize>, joint: u8) -> Range<usize> {
    let mut start = run.start;
    if !starts_word(line, start) || (line[start] == joint && line[start + 1] != joint) {
        start = run.end.min(skip(line, start, |byte| byte != joint) + 1);
    }
    let trailing = line[run.end - 1] == joint && line[run.end - 2] != joint;
    start..start.max(run.end - usize::from(trailing))
}
