//! Numbers as Go prints them. kubectl holds each as an `int64` if it can, else as a `float64`.

use serde_json::Number;

pub(crate) fn in_table(number: &Number) -> String {
    match (number.as_i64(), number.as_f64()) {
        (None, Some(float)) => shortest(float),
        _ => number.to_string(),
    }
}

/// kubectl converts to YAML through JSON, where a whole float loses its fraction and is then read
/// as an integer if it fits one.
pub(crate) fn in_yaml(number: &Number) -> String {
    let (None, Some(float)) = (number.as_i64(), number.as_f64()) else {
        return number.to_string();
    };
    let fits = i128::from(i64::MIN)..=i128::from(u64::MAX);
    match float.to_string().parse::<i128>() {
        Ok(whole) if fits.contains(&whole) => whole.to_string(),
        _ => shortest(float),
    }
}

/// Formats like Go's `%g`: the fewest digits that round-trip, and at least two in an exponent.
fn shortest(float: f64) -> String {
    if float == 0.0 || (1e-4..1e6).contains(&float.abs()) {
        return with_ties_to_even(float, float.to_string(), |places| {
            format!("{float:.places$}")
        });
    }
    let scientific = with_ties_to_even(float, format!("{float:e}"), |places| {
        format!("{float:.places$e}")
    });
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.strip_prefix('-') {
        Some(magnitude) => format!("{digits}e-{magnitude:0>2}"),
        None => format!("{digits}e+{exponent:0>2}"),
    }
}

/// When two forms are equally short and close, Go takes the even one. Rust does so only when it is
/// given the number of decimal places.
fn with_ties_to_even(float: f64, shortest: String, to_places: impl Fn(usize) -> String) -> String {
    let fraction = shortest.split_once('.').map_or("", |(_, rest)| rest);
    let even = to_places(fraction.bytes().take_while(u8::is_ascii_digit).count());
    if even.parse() == Ok(float) {
        even
    } else {
        shortest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_follow_go() {
        for (json, yaml, table) in [
            ("12345678", "12345678", "12345678"),
            ("2.0", "2", "2"),
            ("0.0001", "0.0001", "0.0001"),
            ("0.00001", "1e-05", "1e-05"),
            ("1e6", "1000000", "1e+06"),
            ("-1234567.5", "-1.2345675e+06", "-1.2345675e+06"),
            ("1e19", "10000000000000000000", "1e+19"),
            ("1e20", "1e+20", "1e+20"),
            (
                "2.98023223876953125e-8",
                "2.9802322387695312e-08",
                "2.9802322387695312e-08",
            ),
            ("-0.0", "0", "-0"),
        ] {
            let number = json.parse().unwrap();
            assert_eq!(in_yaml(&number), yaml);
            assert_eq!(in_table(&number), table);
        }
    }
}
