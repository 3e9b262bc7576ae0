//! Finds addresses that are written with dashes to fit a host name, as in `10-244-1-7.team.pod`.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::addresses::{identifies_nobody, is_assigned};
use super::mapping::Tables;
use crate::edit::Edit;
use crate::text::{at, before, runs, starts_word};

/// A quick test that rules out most lines before the slower patterns run.
static PREFILTER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"-\d+-\d+-\d|\.(?:pod|svc|nip|sslip)\b"));

static NUMBERS: LazyLock<Regex> = LazyLock::new(|| regex(r"\d+(?:-\d+){3,}"));

static IPV6: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b[23f][0-9a-f]{3}(?:-[0-9a-f]{0,4}){2,7}\."));

/// What follows an address in the cluster's DNS, and in public services that resolve any address.
static DNS_SUFFIX: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:(?:\.[a-z0-9-]+){1,2}\.(?:pod|svc)|\.(?:nip|sslip)\.io)\b"));

/// AWS names hosts `ip-10-0-1-23` and `ec2-3-15-22-140`.
const HOST_PREFIXES: [&[u8]; 2] = [b"ip-", b"ec2-"];

fn regex(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("the pattern is valid")
}

/// Each address gets the stand-in of its usual form, with dashes.
pub(super) fn find(line: &[u8], mapping: &Tables) -> Vec<Edit> {
    let mut edits = Vec::new();
    if !PREFILTER.is_match(line) {
        return edits;
    }
    for numbers in NUMBERS.find_iter(line) {
        edits.extend(ipv4(line, numbers.range(), mapping));
    }
    for found in IPV6.find_iter(line) {
        edits.extend(ipv6(line, found.start()..found.end() - 1, mapping));
    }
    edits
}

/// Whether nothing in the host name comes before this address, except a cloud's prefix.
pub(super) fn starts_host(line: &[u8], address: usize) -> bool {
    let start = prefix_start(line, address).unwrap_or(address);
    !matches!(before(line, start), b'.' | b'-')
}

fn prefix_start(line: &[u8], address: usize) -> Option<usize> {
    let mut prefixes = HOST_PREFIXES.into_iter();
    let start = address - prefixes.find(|it| line[..address].ends_with(it))?.len();
    starts_word(line, start).then_some(start)
}

fn ipv4(line: &[u8], run: Range<usize>, mapping: &Tables) -> Option<Edit> {
    let is_whole = |number: &Range<usize>| {
        let decimal = at(line, number.end) == b'.' && at(line, number.end + 1).is_ascii_digit();
        starts_word(line, number.start) && !at(line, number.end).is_ascii_alphabetic() && !decimal
    };
    let numbers: Vec<_> = runs(&line[run.clone()], |byte| byte != b'-')
        .map(|number| run.start + number.start..run.start + number.end)
        .filter(is_whole)
        .collect();
    numbers.windows(4).find_map(|four| {
        let range = four[0].start..four[3].end;
        let dotted = String::from_utf8_lossy(&line[range.clone()]).replace('-', ".");
        let address: Ipv4Addr = dotted.parse().ok()?;
        // Four numbers in a longer series, such as a date with a time, need other evidence.
        let is_address = prefix_start(line, range.start).is_some()
            || DNS_SUFFIX.is_match(&line[range.end..])
            || (numbers.len() == 4 && address.is_private())
            || mapping.read().ips.contains_key(&dotted);
        (is_address && !identifies_nobody(address))
            .then(|| Edit::replace(range, mapping.ip(address.into()).replace('.', "-")))
    })
}

fn ipv6(line: &[u8], range: Range<usize>, mapping: &Tables) -> Option<Edit> {
    let text = String::from_utf8_lossy(&line[range.clone()]).replace('-', ":");
    let address: Ipv6Addr = text.parse().ok()?;
    (is_assigned(address) && DNS_SUFFIX.is_match(&line[range.end..]))
        .then(|| Edit::replace(range, mapping.ip(address.into()).replace(':', "-")))
}
