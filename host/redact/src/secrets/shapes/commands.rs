//! Commands that take a secret by its position, or after a flag whose name does not give it away.

use super::shape::{Shape, is_value, shape};
use crate::secrets::names::Kind;
use crate::secrets::random::{is_key_like, is_scrambled};
use crate::secrets::values::{is_prose, is_secret};

/// What separates two arguments in a shell, a JSON or Python list, or a YAML list.
macro_rules! gap {
    () => {
        r#"(?:\\*["'])?(?:,[\s\x00]*|[\s\x00]+)(?:- )?"#
    };
}

/// A gap, and the quote that may open the next argument.
macro_rules! next {
    () => {
        concat!(gap!(), r#"(?:\\*["'])?"#)
    };
}

/// Any arguments of the same command, up to the start of another one.
macro_rules! others {
    () => {
        concat!(r"\b(?:[^|;&]|[|;&][^\s|&])*?", next!())
    };
}

/// The value of one of these flags of one of these programs.
macro_rules! flag {
    ($program:literal, $flag:literal) => {
        concat!(
            "(?:",
            $program,
            ")",
            others!(),
            "(?:",
            $flag,
            ")(?:=|",
            gap!(),
            ")?()"
        )
    };
}

/// The first argument after a subcommand that is not a flag.
macro_rules! positional {
    ($program:literal, $subcommand:literal) => {
        concat!(
            "(?:",
            $program,
            ")",
            next!(),
            "(?:",
            $subcommand,
            ")",
            "(?:",
            next!(),
            r"(?:--(?:format|host)",
            next!(),
            r#"[^\s"',]+|-[^\s"',]+))*"#,
            gap!(),
            "()"
        )
    };
}

pub(super) const SHAPES: &[Shape] = &[
    // Registration with a distribution's vendor.
    shape(
        &[
            "pro attach",
            "ua attach",
            "advantage attach",
            "attach\"",
            "attach'",
            "livepatch",
        ],
        positional!(
            r"\bpro|\bua|ubuntu-advantage|canonical-livepatch",
            "attach|enable"
        ),
        is_opaque,
    ),
    shape(
        &["suseconnect", "registercloud", "transactional-"],
        flag!(
            "(?i:suseconnect)|registercloudguest|transactional-update",
            "-r"
        ),
        is_value,
    ),
    shape(&["rhc "], flag!("rhc connect", "-a|-p"), is_value),
    // Logins.
    shape(&["doctl"], flag!("doctl", "-t"), is_opaque),
    shape(
        &["login"],
        concat!(
            r#"login(?:[\s\x00,"'\\]+(?:-[\w=$.:/@-]*|[\w-]+[.:][\w.:/-]+|localhost|"#,
            r#"[\w-]+[\s\x00,"'\\]+(?:-u|--user\w*)[\s=\x00,"'\\]+[^\s\x00,"']+|"#,
            r#"(?:-\w|--[\w-]+)[\s\x00,"'\\]+(?:- )?[^\s\x00,"'-][^\s\x00,"']*|-u '[^']*))*?"#,
            r#"[\s\x00,"'\\]+-p(?:=|"#,
            gap!(),
            r#")?()[^\s\x00,]"#,
        ),
        is_value,
    ),
    shape(
        &["login"],
        positional!(r"wandb|vault|\bbao|swanlab", "login"),
        is_opaque,
    ),
    shape(
        &["login", "-stdin", "chpasswd", "sudo -s"],
        concat!(
            r#"(?:echo(?: -n)?|printf(?: ['"]?%s\S*)?) +()(?:'[^']*'|"[^"]*"|[^\s|]+) *\| *"#,
            r"(?:[^|;&]*(?:\blogin\b|-stdin\b)|(?:sudo )?chpasswd|sudo -S)",
        ),
        is_value,
    ),
    shape(
        &["login", "-stdin", "chpasswd"],
        r"(?:\blogin|-stdin|chpasswd)\b[^|;&<]*<<< *()",
        is_value,
    ),
    // A shell's trace shows the secret on a line of its own, before the command that reads it.
    shape(
        &["+ echo", "+ printf", "[' -", "[ -"],
        concat!(
            r#"\+ (?:echo(?: -n)?|printf(?: '?%s\S*)?) '?(?:[\w.-]+:)?([^\s'"]+)'?\s*$"#,
            r"|\+ (?:'\['|\[\[?) -[nz] ()",
        ),
        is_key,
    ),
    shape(
        &["curl"],
        r#"(?:-H|--header) ?\\*["']X-[\w-]+: ?([^\s"'\\]+)"#,
        is_key,
    ),
    shape(
        &["curl"],
        r#" (?:-x|--proxy) ?'?[^\s:]+:([^\s/]\S*)@"#,
        is_value,
    ),
    shape(
        &["curl"],
        concat!(
            r#" (?:-b|--cookie) ?['"][\w.-]+=([^'"\\]+)| (?:-E|--cert) '?[^\s:]+:()"#,
            r#"| (?:-u|--user) ['"]?([\w-]{16,}):['"]?(?:\s|$)"#,
        ),
        is_value,
    ),
    // `user:password` as one argument.
    shape(
        &["curl", "-user", "-creds"],
        concat!(
            r"(?:curl",
            others!(),
            r"-[A-Za-z]*[uU]|--(?:proxy-)?user|-creds)(?:=|",
            gap!(),
            r#")?(?:'[^':]*:([^'"]+)'|"[^":\\]*:([^"\\]+)"|(?:\\*["'])?(?:[\w$.@+-]|\\+\w)+:())"#,
        ),
        is_user_password,
    ),
    shape(
        &[" -u", "\"-u", "'-u"],
        concat!(
            r#"[\s"']-u"#,
            next!(),
            r"[\w$.@+-]*[A-Za-z][\w$.@+-]*:()[^/]"
        ),
        is_opaque,
    ),
    shape(
        &["smbclient", "rpcclient", "net ads", "lftp"],
        concat!(
            r"(?:smbclient|rpcclient|net ads|lftp)",
            others!(),
            r#"-[uU] ?'?[^\s%,]+[%,]()"#
        ),
        is_value,
    ),
    // Clients of databases, directories and BMCs, and tools that set passwords.
    shape(
        &["sshp", "mysql", "mariadb"],
        concat!(
            r"(?:sshpass",
            next!(),
            "-p(?:",
            gap!(),
            r")?|(?:mysql|mariadb)\w*",
            others!(),
            r#"-p)()(?:[^\s,"']|['"]\S)"#
        ),
        is_value,
    ),
    shape(
        &["ipmitool", "sqlcmd", "unzip"],
        flag!("ipmitool|sqlcmd|unzip", "-P"),
        is_value,
    ),
    shape(&["ipmitool"], r"user set password \d+ +()", is_value),
    shape(
        &["racadm", "mongo"],
        flag!("racadm|mongo(?:sh|dump|restore|import|export)", "-p"),
        is_value,
    ),
    shape(&["-cli"], flag!("(?:redis|valkey)-cli", "-a"), is_value),
    shape(
        &["ldap"],
        flag!("ldap(?:search|add|modify|whoami|delete)", "-w"),
        is_value,
    ),
    shape(&["-keygen"], flag!("ssh-keygen", "-N|-P"), is_value),
    shape(
        &["openssl"],
        flag!("openssl (?:enc|aes)", r"-[kK]\b"),
        is_value,
    ),
    shape(
        &["iscsiadm"],
        r"auth\.password\w* +(?:-v|--value)[ =]+()",
        is_value,
    ),
    shape(
        &["passwd"],
        r"htpasswd +-\w*b\w* +(?:\S*[/.]\S* +)?\S+ +()",
        is_value,
    ),
    shape(
        &["alias set"],
        r"\bmc alias set +\S+ +\S+ +\S+ +()",
        is_value,
    ),
    shape(
        &["-literal"],
        r#"--from-literal[= ]['"]?[\w.-]+=()"#,
        is_value,
    ),
];

/// Accepts a random key, but not a version, a path, a PCI address, a UUID or a digest.
fn is_key(secret: &[u8], rest: &[u8]) -> bool {
    let is_hexadecimal = secret.iter().all(|&b| b.is_ascii_hexdigit() || b == b'-');
    let is_id = is_hexadecimal && matches!(secret.len(), 0..=16 | 36 | 64);
    let is_name =
        secret.contains(&b'.') || secret.starts_with(b"GPU-") || secret.starts_with(b"MIG-");
    let is_key = if is_hexadecimal {
        is_scrambled(secret)
    } else {
        is_key_like(secret)
    };
    is_key && !is_id && !is_name && is_value(secret, rest)
}

/// Rejects the next word of a sentence about the command, and the group in `user:group`.
fn is_opaque(secret: &[u8], rest: &[u8]) -> bool {
    let word = secret.strip_suffix(b":").unwrap_or(secret);
    is_value(secret, rest) && !is_prose(word) && is_secret(Kind::Token, secret)
}

/// Rejects the `uid:gid` of `docker run --user`, and a Kubernetes user such as `system:admin`.
fn is_user_password(secret: &[u8], _: &[u8]) -> bool {
    let subject = secret.starts_with(b"serviceaccount:") || secret.starts_with(b"node:");
    is_secret(Kind::Token, secret) && !subject && secret != b"admin"
}
