//! A namespace, or a name in one, as it was seen in some file.

/// What the text around a name says that it is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Pod,
    /// A pod's owner or claim.
    Workload,
    /// Any other object. With an empty name, only the namespace was seen.
    Object,
    /// Two words around a slash. They count only if the first is known to be a namespace.
    Guess,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::anonymize) struct Mention {
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) role: Role,
}

impl Mention {
    pub(super) fn new(namespace: &[u8], name: &[u8], role: Role) -> Option<Mention> {
        let is_valid = is_name(namespace)
            && !namespace.contains(&b'.')
            && namespace.iter().any(u8::is_ascii_lowercase)
            && (name.is_empty() || is_name(name));
        is_valid.then(|| Mention {
            namespace: String::from_utf8_lossy(namespace).into_owned(),
            name: String::from_utf8_lossy(name).into_owned(),
            role,
        })
    }
}

fn is_name(text: &[u8]) -> bool {
    let is_end = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
    text.len() <= 253
        && is_end(text.first())
        && is_end(text.last())
        && text.iter().all(|&byte| is_in_name(byte))
}

pub(super) fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit() || matches!(byte, b'-' | b'.')
}
