//! Timestamps as Unix seconds, in the two formats that Kubernetes prints.
//!
//! A calendar crate would double the size of a plugin, and these formats need no time zone data.

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// The start of the year 1, which is how Go prints a time that is not set.
const UNSET: i64 = -719_162 * DAY;

const MONTHS: [&str; 12] = [
    "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
];
/// The list starts with the weekday of 1970-01-01.
const WEEKDAYS: [&str; 7] = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"];

/// Parses the API's `2026-01-01T00:00:00.5Z` or kubectl's `Thu, 01 Jan 2026 00:00:00 +0000`.
///
/// Fractions of a second are dropped, and a time without a zone is taken as UTC. Returns `None`
/// for other text and for Go's unset time.
pub fn parse(text: &str) -> Option<i64> {
    let (year, month, day, clock) = match text.split_once(", ") {
        Some((_weekday, date)) => {
            let mut parts = date.splitn(4, ' ');
            let (day, month) = (parts.next()?, parts.next()?);
            let month = MONTHS.iter().position(|name| *name == month)? as i64 + 1;
            (parts.next()?, month, day, parts.next()?)
        }
        None => {
            let mut parts = text.splitn(4, ['-', 'T']);
            let (year, month) = (parts.next()?, number(parts.next()?, 1, 12)?);
            (year, month, parts.next()?, parts.next()?)
        }
    };
    let (year, day) = (number(year, 1, 9999)?, number(day, 1, 31)?);
    let time = days_since_epoch(year, month, day) * DAY + parse_clock(clock)?;
    (time != UNSET).then_some(time)
}

/// Formats a time as the API does, such as `2026-01-01T00:00:00Z`.
pub fn format_rfc3339(time: i64) -> String {
    let (year, month, day) = date(time);
    format!("{year:04}-{month:02}-{day:02}T{}Z", format_clock(time))
}

/// Formats a time as `kubectl describe` does in UTC, such as `Thu, 01 Jan 2026 00:00:00 +0000`.
/// `None` prints as Go's unset time.
pub fn format_rfc1123(time: Option<i64>) -> String {
    let time = time.unwrap_or(UNSET);
    let (year, month, day) = date(time);
    let weekday = WEEKDAYS[time.div_euclid(DAY).rem_euclid(7) as usize];
    let (month, clock) = (MONTHS[month as usize - 1], format_clock(time));
    format!("{weekday}, {day:02} {month} {year:04} {clock} +0000")
}

fn number(text: &str, min: i64, max: i64) -> Option<i64> {
    let number = i64::from(text.parse::<u16>().ok()?);
    (min..=max).contains(&number).then_some(number)
}

/// Parses a time of day and its zone into seconds after midnight UTC, which may be negative.
fn parse_clock(text: &str) -> Option<i64> {
    let (clock, rest) = text.split_at_checked("00:00:00".len())?;
    let mut parts = clock.split(':');
    let mut next = |max| number(parts.next()?, 0, max);
    let local = next(23)? * HOUR + next(59)? * MINUTE + next(59)?;
    let zone = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == ' ');
    if matches!(zone, "" | "Z") {
        return Some(local);
    }
    let (hours, minutes) = (zone.get(1..3)?, zone.get(3..)?.trim_start_matches(':'));
    let offset = number(hours, 0, 23)? * HOUR + number(minutes, 0, 59)? * MINUTE;
    match zone.get(..1)? {
        "+" => Some(local - offset),
        "-" => Some(local + offset),
        _ => None,
    }
}

fn format_clock(time: i64) -> String {
    let seconds = time.rem_euclid(DAY);
    let (hour, minute) = (seconds / HOUR, seconds % HOUR / MINUTE);
    format!("{hour:02}:{minute:02}:{:02}", seconds % MINUTE)
}

/// Years are counted from March here, so that a leap day is the last day of its year.
fn days_since_epoch(year: i64, month: i64, day: i64) -> i64 {
    let year = year - i64::from(month <= 2);
    let day_of_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    year * 365 + year / 4 - year / 100 + year / 400 + day_of_year - 719_468
}

/// Returns the year, the month and the day of a time.
fn date(time: i64) -> (i64, i64, i64) {
    let days = time.div_euclid(DAY);
    // 400 years have 146,097 days. The estimate is never too low, and at most three too high.
    let mut year = 1971 + days * 400 / 146_097;
    while days_since_epoch(year, 1, 1) > days {
        year -= 1;
    }
    let has_begun = |month: &i64| days_since_epoch(year, *month, 1) <= days;
    let month = (2..=12).rfind(has_begun).unwrap_or(1);
    (year, month, days - days_since_epoch(year, month, 1) + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_formats_agree_with_a_calendar_library() {
        // The step is just under a day, so every date from 1965 to 2103 is tried.
        for time in (-5 * 365 * DAY..134 * 365 * DAY).step_by(86_389) {
            let expected = jiff::Timestamp::from_second(time).unwrap();
            let described = expected.strftime("%a, %d %b %Y %T +0000").to_string();
            assert_eq!(format_rfc3339(time), expected.to_string());
            assert_eq!(format_rfc1123(Some(time)), described);
            assert_eq!(parse(&expected.to_string()), Some(time));
            assert_eq!(parse(&described), Some(time));
        }
    }

    #[test]
    fn leap_days_are_counted() {
        assert_eq!(parse("1970-01-01T00:00:00Z"), Some(0));
        assert_eq!(parse("2000-03-01T00:00:00Z"), Some(951_868_800));
        assert_eq!(parse("2100-03-01T00:00:00Z"), Some(4_107_542_400));
        let leap_day = parse("2024-02-29T23:59:59.999999Z");
        assert_eq!(format_rfc1123(leap_day), "Thu, 29 Feb 2024 23:59:59 +0000");
    }

    #[test]
    fn zones_are_converted_to_utc() {
        for text in [
            "1970-01-02T00:00:00",
            "1970-01-02T05:30:00.25+05:30",
            "1970-01-01T16:00:00-08:00",
            "Thu, 01 Jan 1970 16:00:00 -0800",
        ] {
            assert_eq!(parse(text), Some(DAY), "{text}");
        }
    }

    #[test]
    fn a_malformed_timestamp_is_unset() {
        let unset = "Mon, 01 Jan 0001 00:00:00 +0000";
        assert_eq!(format_rfc1123(None), unset);
        for text in [
            unset,
            "",
            "7",
            "2024-13-01T00:00:00Z",
            "2024-01-01T24:00:00Z",
            "2024-01-01T00:00:0é",
            "2024-01-01T00:00:00+1",
            "Thu, 01 anF 2026 00:00:00 +0000",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
