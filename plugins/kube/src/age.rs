//! Ages as kubectl prints them, such as `5m30s` or `3d`. The older an age, the less detail it has.

use std::ops::Range;

use crate::time::{DAY, HOUR, MINUTE};

const YEAR: i64 = 365 * DAY;

const UNITS: [(i64, char); 5] = [
    (YEAR, 'y'),
    (DAY, 'd'),
    (HOUR, 'h'),
    (MINUTE, 'm'),
    (1, 's'),
];
/// Each row has a minimum age, and the range of [`UNITS`] that are printed from that age on.
const STEPS: [(i64, Range<usize>); 9] = [
    (8 * YEAR, 0..1),
    (2 * YEAR, 0..2),
    (8 * DAY, 1..2),
    (2 * DAY, 1..3),
    (8 * HOUR, 2..3),
    (3 * HOUR, 2..4),
    (10 * MINUTE, 3..4),
    (2 * MINUTE, 3..5),
    (1, 4..5),
];

/// Formats the time from `then` to `now`, both in Unix seconds.
pub fn format(then: Option<i64>, now: i64) -> String {
    let Some(then) = then else {
        return "<unknown>".to_owned();
    };
    let mut seconds = now.saturating_sub(then);
    let Some((_, units)) = STEPS.into_iter().find(|(from, _)| seconds >= *from) else {
        // kubectl allows for one second of clock skew between machines.
        return if seconds < -1 { "<invalid>" } else { "0s" }.to_owned();
    };
    let mut age = String::new();
    for (unit, suffix) in &UNITS[units] {
        if seconds >= *unit {
            age += &format!("{}{suffix}", seconds / unit);
        }
        seconds %= unit;
    }
    age
}

/// Returns the smallest number of seconds that prints as `age`.
pub fn parse(age: &str) -> Option<i64> {
    let mut seconds = 0_i64;
    for part in age.split_inclusive(|c: char| !c.is_ascii_digit()) {
        let (unit, suffix) = UNITS.iter().find(|(_, suffix)| part.ends_with(*suffix))?;
        let count: u32 = part.strip_suffix(*suffix)?.parse().ok()?;
        seconds = seconds.checked_add(unit * i64::from(count))?;
    }
    (!age.is_empty()).then_some(seconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_lose_detail_at_each_threshold() {
        for (elapsed, text) in [
            (-2, "<invalid>"),
            (-1, "0s"),
            (119, "119s"),
            (120, "2m"),
            (10 * MINUTE - 1, "9m59s"),
            (3 * HOUR - 1, "179m"),
            (8 * HOUR - 1, "7h59m"),
            (2 * DAY - 1, "47h"),
            (8 * DAY - 1, "7d23h"),
            (2 * YEAR - 1, "729d"),
            (8 * YEAR - 1, "7y364d"),
            (8 * YEAR + DAY, "8y"),
        ] {
            assert_eq!(format(Some(0), elapsed), text);
        }
        assert_eq!(format(None, 0), "<unknown>");
    }

    #[test]
    fn an_age_prints_as_it_was_read() {
        let reprint = |age| format(Some(0), parse(age).unwrap());
        for age in "0s 119s 2m 9m59s 179m 3h 7h59m 47h 7d23h 729d 7y364d 8y".split(' ') {
            assert_eq!(reprint(age), age);
        }
        for (age, coarser) in [("10m59s", "10m"), ("8h59m", "8h"), ("8d23h", "8d")] {
            assert_eq!(reprint(age), coarser);
        }
    }

    #[test]
    fn other_text_is_not_an_age() {
        for text in ["", "<unknown>", "5", "m", "5é", &"4000000000y".repeat(99)] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
