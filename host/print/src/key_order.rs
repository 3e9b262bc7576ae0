//! The order of keys in kubectl's YAML: `gpu2` before `gpu10`, and `a_b` before `aB`.

use std::cmp::Ordering;

use serde_json::{Map, Value};

pub(crate) fn sorted(map: &Map<String, Value>) -> Vec<(&String, &Value)> {
    // The order has cycles (10 < 1a < 2 < 10). On those the standard sorts may panic, and kubectl's
    // result varies. Insertion sort is safe, and fast on nearly sorted keys.
    let mut entries: Vec<(&String, &Value)> = Vec::with_capacity(map.len());
    for (key, value) in map {
        let place = entries.partition_point(|(other, _)| compare(other, key).is_lt());
        entries.insert(place, (key, value));
    }
    entries
}

fn compare(left: &str, right: &str) -> Ordering {
    let difference = left
        .char_indices()
        .zip(right.chars())
        .find(|((_, a), b)| a != b);
    let Some(((at, a), b)) = difference else {
        return left.len().cmp(&right.len());
    };
    if is_letter(a) || is_letter(b) {
        return (is_letter(a), a).cmp(&(is_letter(b), b));
    }

    // In the middle of a number a zero is not a leading one: 105 comes after 19.
    let mut digits_before = left[..at].bytes().rev().take_while(u8::is_ascii_digit);
    let inside_number = (a == '0' || b == '0') && digits_before.any(|digit| digit != b'0');
    let start = i64::from(inside_number);
    (number(start, &left[at..]), a).cmp(&(number(start, &right[at..]), b))
}

fn is_letter(character: char) -> bool {
    character.is_alphabetic() && !character.is_numeric()
}

/// Returns the value and count of the digits that `text` starts with. Overflow wraps, as in Go.
fn number(start: i64, text: &str) -> (i64, usize) {
    let digits = text.bytes().take_while(u8::is_ascii_digit);
    digits.fold((start, 0), |(value, length), digit| {
        let value = value.wrapping_mul(10).wrapping_add(i64::from(digit - b'0'));
        (value, length + 1)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sort(keys: impl Iterator<Item = String>) -> Vec<String> {
        let map = keys.map(|key| (key, Value::Null)).collect();
        sorted(&map).iter().map(|it| it.0.clone()).collect()
    }

    #[test]
    fn numbers_count_and_letters_come_last() {
        let expected = ["", "B", "a", "a_b", "a2", "a02", "a19", "a105", "aB", "ab"];
        assert_eq!(sort(expected.into_iter().map(String::from)), expected);
    }

    #[test]
    fn keys_with_no_consistent_order_are_all_kept() {
        let hashes = (0..5000).map(|number| format!("{number:x}"));
        assert_eq!(sort(hashes).len(), 5000);
    }
}
