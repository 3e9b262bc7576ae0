//! Which names of variables, keys and flags announce a secret.
//!
//! The last word decides: `HF_TOKEN` is a token, `TOKEN_FILE` is a file.

use crate::text::{at, is_one_of, skip, skip_back};

/// How strongly a name suggests that its value is secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// The value is secret even if it is a number or a word.
    Password,
    /// The value is secret, unless it looks like a count, a URL, a file name or an error message.
    Token,
    /// The value is often just the name of a Secret or of a method.
    Unsure,
    /// The value is usually the key of a map or a label, so it is secret only if it looks random.
    Key,
}

/// Every name that `kind_of` accepts contains one of these.
pub(super) const TRIGGERS: &str = "pass pwd secret token .tok cred key auth dockerc psk _pat \
    _pin -pin pin= pin-value _pw rootpw bindpw sshpw regcode reg_code tion_code tion-code";

/// A name that starts with one of these is a switch or a measurement, such as `USE_TOKEN`.
const NOT_A_VALUE: &str = "allow ask automount checksum disable enable has is max min mount no \
    nopasswd num print prompt require show skip use with without";

/// Last words that only say how the value is written.
const ENCODINGS: &str = "b64 base64 content data hash hex json plain string value";

/// Last words that say something about a secret without being it.
const DESCRIPTIONS: &str = "address age algorithm audience backend command count days dir \
    directory duration enabled endpoint env expiration expiry field file filename format header \
    host id interval issuer key label len length lifetime limit location method mode mount name \
    names namespace path policy port prefix provider ref required seconds size source store \
    timeout ttl type uri url user username var version volume";

const SECRET_KEYS: &str = "access account activation admin api app application auth certificate \
    client encryption licence license master ngc priv private registration secret session \
    shared signing ssh subscription tls wandb";

const PUBLIC_KEYS: &str = "gpg pub public";

/// Words before `key` that mean a look-up key.
const LOOKUP_KEYS: &str = "annotation cache config configmap label map partition profile selector \
    sort taint toleration topology";

/// Words that are joined to `pass` in the name of a password, as in `dbpass` but not `bypass`.
const JOINED_PASSWORDS: &str = "admin cifs db ftp key proxy root smb store user vnc";

/// Words before `pin` that mean a secret PIN, and not a pinned CPU or package version.
const SECRET_PINS: &str = "admin card hsm key pkcs security sign signing so token tpm user";

const LITERAL_SECRETS: &str = "access api app application client consumer cookie hmac jwt key \
    oauth session shared signing";

const NAMED_SECRETS: &str = "cert config existing licensing pull tls";

/// Words before `token` that mean no secret: tokens of language models, parsers and paged lists.
const OTHER_TOKENS: &str = "bos cls continue continuation eos first last mask next pad page per \
    sep stop unexpected unk";

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'/')
}

pub(super) fn kind_of(name: &[u8]) -> Option<Kind> {
    if name.starts_with(b"checksum/") {
        return None;
    }
    let name = &name[skip_back(name, name.len(), |byte| byte != b'/')..];
    // The PIN in a PKCS #11 URI.
    if name == b"pin-value" {
        return Some(Kind::Password);
    }
    // This is by far the commonest name, since labels, selectors and tolerations use it.
    if name == b"key" {
        return Some(Kind::Key);
    }
    let mut words = words(name);
    while words.pop_if(|word| is_one_of(word, ENCODINGS)).is_some() {}
    let (&last, earlier) = words.split_last()?;
    if is_one_of(words[0], NOT_A_VALUE) {
        return None;
    }
    let variable = !earlier.is_empty() && !name.iter().any(u8::is_ascii_lowercase);
    let previous = earlier.last().copied().unwrap_or_default();
    if name != b"PASS"
        && let Some(kind) = kind_of_ending(previous, last, variable)
    {
        return Some(kind);
    }
    // A variable may also have its qualifier at the end, as in DB_PASSWORD_ADMIN.
    let qualified = variable && !is_one_of(last, DESCRIPTIONS);
    let has = |list| earlier.iter().any(|word| is_one_of(word, list));
    if qualified && has("password passwd apikey") {
        Some(Kind::Token)
    } else {
        (qualified && has("token secret key")).then_some(Kind::Unsure)
    }
}

fn kind_of_ending(previous: &[u8], last: &[u8], variable: bool) -> Option<Kind> {
    let last = last.to_ascii_lowercase();
    let ends = |list: &str| list.split(' ').any(|end| last.ends_with(end.as_bytes()));
    // The qualifier is the word before, or is run together with the ending as in `apikey`.
    let follows = |ending: &str, list| match &last[..last.len() - ending.len()] {
        b"" => is_one_of(previous, list),
        joined => is_one_of(joined, list),
    };
    match last.as_slice() {
        b"passwd" if previous.is_empty() => Some(Kind::Token),
        _ if ends("password passwd passphrase") => Some(Kind::Password),
        b"dockerconfigjson" | b"dockercfg" => Some(Kind::Password),
        b"pass" | b"pw" | b"pwd" | b"psk" | b"pat" if variable => Some(Kind::Password),
        b"pass" | b"pwd" | b"psk" | b"tok" | b"sshpass" | b"requirepass" => Some(Kind::Token),
        b"rootpw" | b"rootpwd" | b"bindpw" | b"sshpw" | b"regcode" => Some(Kind::Password),
        b"code" if is_one_of(previous, "activation authorization reg registration") => {
            Some(Kind::Token)
        }
        _ if last.len() > 4 && ends("pass") && follows("pass", JOINED_PASSWORDS) => {
            Some(Kind::Password)
        }
        b"pin" if is_one_of(previous, SECRET_PINS) => Some(Kind::Password),
        b"pin" | b"pw" => Some(Kind::Unsure),
        b"auth" | b"authorization" | b"credential" | b"credentials" | b"creds" => {
            Some(Kind::Unsure)
        }
        _ if ends("token") => (!follows("token", OTHER_TOKENS)).then_some(Kind::Token),
        _ if ends("secret") => {
            let literal = follows("secret", LITERAL_SECRETS)
                || (variable && !follows("secret", NAMED_SECRETS));
            Some(if literal { Kind::Token } else { Kind::Unsure })
        }
        _ if ends("key") && follows("key", SECRET_KEYS) => Some(Kind::Token),
        b"key" if is_one_of(previous, PUBLIC_KEYS) => None,
        b"key" if variable && !is_one_of(previous, LOOKUP_KEYS) => Some(Kind::Unsure),
        b"key" | b"keys" | b"tokens" | b"secrets" | b"passwords" => Some(Kind::Key),
        _ => None,
    }
}

/// Splits at punctuation and changes of case, and leaves out numbers that end a word.
fn words(name: &[u8]) -> Vec<&[u8]> {
    let mut words = Vec::new();
    let mut start = skip(name, 0, |byte| !byte.is_ascii_alphabetic());
    while start < name.len() {
        let mut end = skip(name, start, |byte| byte.is_ascii_uppercase());
        if end - start > 1 && at(name, end).is_ascii_lowercase() {
            end -= 1;
        } else {
            end = skip(name, end, |byte| byte.is_ascii_lowercase());
        }
        if name[end..].starts_with(b"64") {
            end += 2;
        }
        words.push(&name[start..end]);
        start = skip(name, end, |byte| !byte.is_ascii_alphabetic());
    }
    words
}
