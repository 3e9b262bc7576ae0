//! Kubernetes quantities, such as `250m` and `16Gi`: exact sums, printed in canonical form.

use std::fmt;

const NANOS_PER_UNIT: u128 = 1_000_000_000;
const NANOS_PER_MILLI: u128 = 1_000_000;
/// The suffixes for powers of 1000, from nano upwards.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// The suffixes for powers of 1024.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Notation {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

/// An amount of a resource. It is never negative, because the API server rejects that.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    nanos: u128,
    notation: Notation,
}

impl Quantity {
    /// Parses a quantity, and reads any other text as zero.
    pub fn parse_or_zero(text: &str) -> Self {
        Self::parse(text).unwrap_or_default()
    }

    /// Parses a quantity. As in Kubernetes, a fraction of a nano-unit is rounded up. An amount
    /// too large to hold is capped.
    pub fn parse(text: &str) -> Option<Self> {
        let suffix = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '+');
        let number = text.strip_suffix(suffix)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: u128 = [whole, fraction].concat().parse().ok()?;

        let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix);
        let (notation, digits, power) = if let Some(step) = position(&DECIMAL_SUFFIXES) {
            (Notation::Decimal, digits, 3 * step as i64)
        } else if let Some(step) = position(&BINARY_SUFFIXES) {
            (Notation::Binary, digits.saturating_mul(1 << (10 * step)), 9)
        } else {
            let exponent: i32 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
            (Notation::Exponent, digits, i64::from(exponent) + 9)
        };

        let power = power - fraction.len() as i64;
        let scale = 10_u128.saturating_pow(power.unsigned_abs().try_into().ok()?);
        let nanos = match power {
            0.. => digits.saturating_mul(scale),
            _ => digits.div_ceil(scale),
        };
        Some(Self { nanos, notation })
    }

    pub fn is_zero(self) -> bool {
        self.nanos == 0
    }

    /// Returns the amount in whole units, rounded up, such as 1000 for `1k`.
    pub fn units(self) -> u64 {
        let units = self.nanos.div_ceil(NANOS_PER_UNIT);
        units.try_into().unwrap_or(u64::MAX)
    }

    /// Adds two quantities. The sum keeps the notation of the first one that is not zero.
    pub fn plus(self, other: Self) -> Self {
        Self {
            nanos: self.nanos.saturating_add(other.nanos),
            notation: if self.is_zero() { other } else { self }.notation,
        }
    }

    pub fn larger(self, other: Self) -> Self {
        if other.nanos > self.nanos {
            other
        } else {
            self
        }
    }

    /// Divides by `other`. Both are first rounded up to the step in which Kubernetes allocates
    /// `resource`: a thousandth for CPUs, and one for everything else.
    pub fn ratio(self, other: Self, resource: &str) -> f64 {
        let step = match resource {
            "cpu" => NANOS_PER_MILLI,
            _ => NANOS_PER_UNIT,
        };
        self.nanos.div_ceil(step) as f64 / other.nanos.div_ceil(step) as f64
    }
}

/// Divides by `base` while that is exact, at most `limit` times, and counts the divisions.
fn reduce(mut number: u128, base: u128, limit: usize) -> (u128, usize) {
    let mut steps = 0;
    while steps < limit && number.is_multiple_of(base) {
        number /= base;
        steps += 1;
    }
    (number, steps)
}

impl fmt::Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_zero() {
            return out.write_str("0");
        }
        let units = self.nanos / NANOS_PER_UNIT;
        let is_whole = self.nanos.is_multiple_of(NANOS_PER_UNIT);
        if self.notation == Notation::Binary && is_whole && units >= 1024 {
            let (number, step) = reduce(units, 1024, BINARY_SUFFIXES.len() - 1);
            return write!(out, "{number}{}", BINARY_SUFFIXES[step]);
        }
        let (number, step) = reduce(self.nanos, 1000, DECIMAL_SUFFIXES.len() - 1);
        match 3 * step as i64 - 9 {
            exponent if exponent != 0 && self.notation == Notation::Exponent => {
                write!(out, "{number}e{exponent}")
            }
            _ => write!(out, "{number}{}", DECIMAL_SUFFIXES[step]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(left: &str, right: &str) -> String {
        Quantity::parse_or_zero(left)
            .plus(Quantity::parse_or_zero(right))
            .to_string()
    }

    #[test]
    fn a_sum_takes_the_largest_exact_suffix() {
        assert_eq!(sum("750m", "0.25"), "1");
        assert_eq!(sum("1", "100m"), "1100m");
        assert_eq!(sum("512Mi", "1.5Gi"), "2Gi");
        assert_eq!(sum("5e5", "5E5"), "1e6");
    }

    #[test]
    fn a_sum_keeps_the_notation_of_its_first_term() {
        assert_eq!(sum("1Ki", "128k"), "126Ki");
        assert_eq!(sum("128k", "1Ki"), "129024");
        assert_eq!(sum("0", "1Ki"), "1Ki");
        assert_eq!(sum("1Ki", "1m"), "1024001m");
    }

    #[test]
    fn units_are_rounded_up_and_capped() {
        for (text, units) in [
            ("8", 8),
            ("1k", 1000),
            ("2Ki", 2048),
            ("12e3", 12_000),
            ("1500m", 2),
            ("1e-99", 1),
            ("100E", u64::MAX),
            ("1e999999999", u64::MAX),
        ] {
            assert_eq!(Quantity::parse(text).unwrap().units(), units, "{text}");
        }
    }

    #[test]
    fn nonsense_is_zero() {
        for text in ["", "Gi", "1.2.3", "1Zi", "-1", "1e99999999999", "é"] {
            assert!(Quantity::parse_or_zero(text).is_zero(), "{text}");
        }
    }
}
