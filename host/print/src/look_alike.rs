//! Strings that kubectl quotes because its YAML 1.1 reader would take them for another type.

use std::ops::RangeInclusive;

#[rustfmt::skip]
const KEYWORDS: [&str; 39] = [
    "", "~", "null", "Null", "NULL",
    "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON",
    "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF",
    ".nan", ".NaN", ".NAN",
    ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF",
];

pub(crate) fn is_another_type(text: &str) -> bool {
    KEYWORDS.contains(&text)
        || match text.as_bytes().first() {
            Some(b'.') => underscores_join_digits(text) && is_decimal(&text.replace('_', "")),
            Some(b'0'..=b'9' | b'+' | b'-') => {
                let bare = text.replace('_', "");
                is_decimal(&bare)
                    || is_prefixed_integer(&bare)
                    || is_base_60(text)
                    || timestamp(text).is_some()
            }
            _ => false,
        }
}

fn underscores_join_digits(text: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    text.match_indices('_')
        .all(|(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit))
}

/// This also covers decimal and old-style octal integers. A number that overflows a float stays a
/// string.
fn is_decimal(text: &str) -> bool {
    text.parse().is_ok_and(f64::is_finite)
}

fn is_prefixed_integer(text: &str) -> bool {
    let unsigned = without_sign(text);
    let sign = &text[..text.len() - unsigned.len()];
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ => return false,
    };
    if digits.starts_with(['+', '-']) {
        // kubectl's reader accepts a sign after the prefix, but only after `0b`.
        return text.starts_with("0b") && i64::from_str_radix(digits, radix).is_ok();
    }
    match sign {
        "" => u64::from_str_radix(digits, radix).is_ok(),
        _ => i64::from_str_radix(&format!("{sign}{digits}"), radix).is_ok(),
    }
}

/// Whether the text is a base-60 number, such as `1:30` or `190:20:30.15`.
fn is_base_60(text: &str) -> bool {
    let only_digits = |part: &str| part.bytes().all(|it| it.is_ascii_digit() || it == b'_');
    let unsigned = without_sign(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    whole.split_once(':').is_some_and(|(first, sixtieths)| {
        first.starts_with(|it: char| it.is_ascii_digit())
            && only_digits(first)
            && only_digits(fraction)
            && sixtieths
                .split(':')
                .all(|part| field(part, 1..=2, 0..=59).is_some())
    })
}

fn without_sign(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

/// Accepts a valid date: alone, followed by `T`, a time and a zone, or followed by spaces and a
/// time.
fn timestamp(text: &str) -> Option<()> {
    let (day, rest) = text.split_at(text.find(['T', 't', ' ']).unwrap_or(text.len()));
    date(day)?;
    match rest.strip_prefix(['T', 't']) {
        Some(zoned) => {
            let (clock, offset) = zoned.split_at(zoned.find(['Z', '+', '-'])?);
            time(clock).and(zone(offset))
        }
        None if rest.is_empty() => Some(()),
        None => time(rest.trim_start_matches(' ')),
    }
}

fn date(text: &str) -> Option<()> {
    let mut parts = text.splitn(3, '-');
    let year = field(parts.next()?, 4..=4, 0..=9999)?;
    let is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days = match field(parts.next()?, 1..=2, 1..=12)? {
        2 => 28 + u32::from(is_leap_year),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    };
    field(parts.next()?, 1..=2, 1..=days).map(drop)
}

fn time(text: &str) -> Option<()> {
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, "0"));
    let mut parts = whole.splitn(3, ':');
    for most in [23, 59, 59] {
        field(parts.next()?, 1..=2, 0..=most)?;
    }
    is_digits(fraction).then_some(())
}

fn zone(text: &str) -> Option<()> {
    if text == "Z" {
        return Some(());
    }
    // Go accepts an offset of 24 hours and of 60 minutes.
    let (hours, minutes) = text.strip_prefix(['+', '-'])?.split_once(':')?;
    field(hours, 2..=2, 0..=24)?;
    field(minutes, 2..=2, 0..=60).map(drop)
}

fn field(text: &str, width: RangeInclusive<usize>, values: RangeInclusive<u32>) -> Option<u32> {
    let value = text.parse().ok()?;
    (is_digits(text) && width.contains(&text.len()) && values.contains(&value)).then_some(value)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::is_another_type;

    #[test]
    fn look_alikes_are_recognised() {
        let texts = "|~|yes|Off|1e3|0123|089|-0x1F|0o17|1_000|.5|5.|-.inf|1:30|190:20:30.15\
            |2024-02-29|2024-1-2 3:4:5|2024-01-02T03:04:05Z|2024-01-02t03:04:05.678+01:00";
        for text in texts.split('|') {
            assert!(is_another_type(text), "{text:?}");
        }
    }

    #[test]
    fn near_misses_are_strings() {
        let texts = "yEs|inf|+inf|1e999|1.2.3|0x|0x10000000000000000|100m|-|._5|1:60|12:ab\
            |2023-02-29|2024-13-01|2024-01-02T03:04:05|2024-01-02 03:04:05Z|1é";
        for text in texts.split('|') {
            assert!(!is_another_type(text), "{text:?}");
        }
    }
}
