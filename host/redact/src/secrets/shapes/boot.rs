//! Secrets in the kernel's command line and log.

use super::shape::{Shape, always, is_value, shape};

pub(super) const SHAPES: &[Shape] = &[
    // dracut's `netroot=iscsi:USER:PASSWORD[:USER:PASSWORD]@SERVER`.
    shape(&["iscsi:"], r"iscsi:[^\s:@]+:(\S+)@", is_value),
    shape(
        &["set_cred"],
        r"systemd\.set_credential(?:_binary)?=()",
        is_value,
    ),
    // Whole configurations, which hold the node's credentials.
    shape(
        &["url=data:", "config.inline="],
        r#"(?:url=data:[^\s,]*,|config\.inline=)([^\s"'\\]+)"#,
        always,
    ),
    shape(
        &[" crypt "],
        r" crypt [\w:()-]+ ([0-9a-fA-F]{32,}) ",
        always,
    ),
    // Audit records hold any process's arguments, in hexadecimal or one by one.
    shape(&["proctitle="], r"proctitle=([0-9A-F]{8,})\b", always),
    shape(
        &[" argc="],
        r#" argc=\d+ a0=\S+ (a1=(?:"[^"]*"|\w+)(?: a\d+=(?:"[^"]*"|\w+))*)"#,
        always,
    ),
];
