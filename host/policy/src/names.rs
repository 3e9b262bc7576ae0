//! Names that end up in URLs, paths and flags, checked once where they enter.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The name of a plugin, route, command, parameter or setting.
#[derive(Clone, Debug, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if is_namespace_name(&text) {
            return Ok(Self(text));
        }
        Err(format!(
            "{text:?} is not a name: use up to 63 lower-case letters, digits and inner hyphens"
        ))
    }
}

impl std::borrow::Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A kind of object as `plural` or `plural.group`. It is never Secrets or a subresource.
#[derive(Clone, Debug, Deserialize, Serialize, PartialEq, Eq)]
#[serde(try_from = "String")]
pub struct Resource(String);

impl Resource {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Resource {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if !text.split('.').all(is_namespace_name) {
            return Err(format!(
                "{text:?} is not a resource: write its lower-case plural and its group, \
                 as in \"pods\" or \"daemonsets.apps\""
            ));
        }
        // OpenShift's token objects are refused too, because they are named after the tokens'
        // hashes.
        let plural = text.split('.').next().unwrap_or_default();
        if matches!(plural, "secrets" | "secret") || text.ends_with("tokens.oauth.openshift.io") {
            return Err(format!("no plugin may read {text}"));
        }
        Ok(Self(text))
    }
}

/// Whether `text` is an RFC 1123 label, as the name of a namespace or a container must be.
pub fn is_namespace_name(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && !text.starts_with('-')
        && !text.ends_with('-')
        && text
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// Whether `text` stays one segment of a URL's path. RBAC objects have colons in their names.
pub fn is_object_name(text: &str) -> bool {
    (1..=253).contains(&text.len())
        && !matches!(text, "." | "..")
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._:@".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_and_subresources_are_no_resources() {
        for text in [
            "secrets",
            "Secrets",
            "secret",
            "secrets.",
            "secrets.v1",
            "secrets ",
            "pods/log",
            "pods/../secrets",
            "%73ecrets",
            "oauthaccesstokens.oauth.openshift.io",
            "",
        ] {
            assert!(Resource::try_from(text.to_owned()).is_err(), "{text}");
        }
        for text in ["pods", "daemonsets.apps", "nodefeatures.nfd.k8s-sigs.io"] {
            assert!(Resource::try_from(text.to_owned()).is_ok(), "{text}");
        }
    }

    #[test]
    fn an_object_name_is_one_path_segment() {
        for text in ["", ".", "..", "a/log", "a%2Flog", "a?watch=1", "a#", "a b"] {
            assert!(!is_object_name(text), "{text}");
        }
        assert!(is_object_name("53822513.nvidia.com"));
        assert!(is_object_name("system:node"));
    }
}
