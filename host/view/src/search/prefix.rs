//! Removes what `kubectl logs --prefix --timestamps` puts before a container's own line.

/// The length of `POD/CONTAINER` with the longest names that Kubernetes allows.
const MAX_SOURCE_BYTES: usize = 253 + 1 + 63;

/// Returns the container's name, which is empty without a prefix, and the container's own text.
pub(super) fn split(line: &str) -> (&str, &str) {
    let prefixed = line.strip_prefix("[pod/").and_then(|rest| {
        let (source, rest) = rest.split_once(']')?;
        let (_pod, container) = source.split_once('/')?;
        let rest = rest.strip_prefix(' ').unwrap_or(rest);
        (source.len() <= MAX_SOURCE_BYTES).then_some((container, rest))
    });
    let (container, rest) = prefixed.unwrap_or(("", line));
    (container, after_timestamp(rest).unwrap_or(rest))
}

fn after_timestamp(line: &str) -> Option<&str> {
    const SHAPE: &[u8] = b"0000-00-00T00:00:00";
    let (time, rest) = line.split_at_checked(SHAPE.len())?;
    let fits = |(byte, shape): (u8, &u8)| byte == *shape || *shape == b'0' && byte.is_ascii_digit();
    if !time.bytes().zip(SHAPE).all(fits) {
        return None;
    }
    let is_of_time = |c: char| matches!(c, '0'..='9' | '.' | ':' | '+' | '-' | 'Z');
    match rest.trim_start_matches(is_of_time) {
        "" => Some(""),
        rest => rest.strip_prefix(' '),
    }
}
