//! Tokens, keys and password hashes whose prefix or form shows their issuer.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use super::shape::{Shape, always, shape};
use crate::secrets::random::is_random;
use crate::text::{contains, runs, skip};

pub(super) const SHAPES: &[Shape] = &[
    // JSON Web Tokens, also encrypted or cut short, and base64 of a Docker or Grafana credential.
    shape(
        &["eyj"],
        r"eyJ[\w-]{8,}(?:\.+[\w-]+)+=*|eyJ(?:hdXRocyI|rIjoi)[\w+/]+=*",
        always,
    ),
    shape(
        &["ls0tls1crudjti"],
        r"LS0tLS1CRUdJTi[\w+/]+=*",
        is_private_key,
    ),
    // These may be short or have dashes anywhere, so they need triggers.
    shape(
        &["nvapi-", "sk-"],
        r"(?:nvapi|sk-(?:admin|ant|lf|or|proj|svcacct))-[\w-]{20,}",
        always,
    ),
    shape(
        &[
            "akia", "asia", "abia", "a3t", "aiza", "ya29.", "gocspx-", "ltai",
        ],
        concat!(
            r"(?:A[KSB]IA|A3T[A-Z0-9])[A-Z0-9]{16}\b|LTAI[A-Za-z0-9]{20}\b",
            r"|AIza[\w-]{35,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",
        ),
        always,
    ),
    shape(
        &[
            "_pat",
            "dckr_",
            "glpat-",
            "glrt-",
            "gldt-",
            "glcbt-",
            "glft-",
            "glffct-",
            "glimt-",
            "glsoat-",
            "gloas-",
            "gr1348941",
        ],
        concat!(
            r"(?:github_pat_|dckr_[op]at_|gl(?:pat|rt|dt|cbt|ft|ffct|imt|soat|oas)-|GR1348941)",
            r"[\w-]{20,}(?:\.\w+)*",
        ),
        always,
    ),
    shape(
        &["xox", "xapp-", "hvs.", "sha256~", "tskey-", "dhhc-1:"],
        concat!(
            r"(?:xoxe\.)?xox[abeoprs]-[\w-]{10,}|xapp-\d-[\w-]{10,}|hvs\.[\w-]{24,}",
            r"|sha256~[\w-]{43,}|tskey-[\w-]{20,}|DHHC-1:\d\d:[\w+/=]+:",
        ),
        always,
    ),
    shape(
        &[
            "fo1_", "sm_", "pypi-", "atatt3", "hvb.", "pscale_", "hrku-", "glagent-", "tk-us-",
            "fio-u-", "duffel_", "sq0", "sg.",
        ],
        concat!(
            r"(?:fo1_|pypi-AgE|ATATT3|hvb\.|pscale_(?:tkn|oauth|pw)_|HRKU-|glagent-|tk-us-|fio-u-",
            r"|duffel_(?:live|test)_|sq0[a-z]{3}-|SG\.[\w-]{16,}\.)[\w=-]{22,}|sm_[aps]at_\w{16,}",
        ),
        always,
    ),
    // The secret keys of 1Password.
    shape(&["a3-"], r"A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}", always),
    // kubeadm's bootstrap tokens.
    shape(
        &["token", "join"],
        r"[ :=]([a-z0-9]{6}\.[a-z0-9]{16})(?:[\s,\x22']|$)",
        is_bootstrap_token,
    ),
    // Every value of a Secret that Go has printed.
    shape(
        &["data:map["],
        r"Secret\{.*?[, ]StringData:map\[string\]string\{(.+?),\},",
        always,
    ),
    // Microsoft Entra's client secrets.
    shape(&["7q~", "8q~"], r"[\w~.-]{3}[78]Q~[\w~.-]{31,}", always),
    // Hashes of crypt(3), bcrypt and Argon2.
    shape(
        &[
            "$1$", "$5$", "$6$", "$y$", "$2a$", "$2b$", "$2y$", "$apr1$", "$argon2",
        ],
        r"(\$(?:[156y]|2[aby]|apr1|argon2\w*)\$[\w./$=,+]{20,}[\w./])",
        always,
    ),
    // These tokens have a long run of letters and digits, so they need no trigger.
    shape(
        &[],
        concat!(
            r"(?:hf|api_org|gh[posur]|gsk|npm|pnu|r8|ntn|lin_api|rdme|rubygems|sgp|sntry[su]",
            r"|CLOJARS|do[opr]_v1|shp(?:at|ca|pa|ss)|(?:[rs]k|shippo)_(?:live|test|prod)|whsec|sbp",
            r"|lsv2_(?:pt|sk)|glsa|wandb_v1|nfp|figd)_[\w-]{24,}",
            r"|(?:s-s4t2(?:ud|af)|FLWSECK(?:_TEST)?|xai|pplx|pul|ico|p8e|PMAK|NRAK|NRII",
            r"|API|xkeysib|tvly|glptt)-[A-Za-z0-9]{24,}[\w-]*",
            r"|(?:glc_|ops_eyJ|fm[12][ar]?_|bedrock-api-key-)[\w+/]{32,}=*",
            r"|(?:ATCTT3|hvr\.)[\w=-]{40,}",
            r"|(?:dp\.(?:pt|st|sa|ct)|dt0[cs]\d\d|\w{14}\.atlasv1)\.[\w.=-]{30,}[\w=]",
            r"|c?sk-[A-Za-z0-9]{32,}|AGE-SECRET-KEY-1[A-Z0-9]{40,}",
            r"|dapi[0-9a-f]{32}(?:-\d)?|SK[0-9a-f]{32}\b",
            r"|local-[0-9a-f]{40}\b|pat\w{14}\.[0-9a-f]{64}|v1\.0-[0-9a-f]{24}-[0-9a-f]{100,}",
            r"|\w{6}_\w{29}_mmk|SWMTKN-1-[\w-]{40,}|[ps]at\.[\w-]{22}\.\w{24}\.\w{20}",
        ),
        always,
    ),
    shape(
        &["::server:", "::node:"],
        r"K10[0-9a-f]{64}::\w+:\w+",
        always,
    ),
    // Bedrock, Artifactory, Facebook, Google and an encoded JWT, but not by chance within base64.
    shape(
        &[],
        r"(?:^|[^\w+/]|\\n)((?:ABSK|AKCp|cmVmd|EAA[ACM]|1//0|ZXlK)[\w+/-]{56,}=*)",
        always,
    ),
    // Telegram's bots, also in a URL.
    shape(&[], r"(?:\b|bot)\d{8,10}:(AA[\w-]{32,})", always),
    // Most issuers put a short prefix in lower case before random letters and digits.
    shape(
        &[],
        r"[a-z][a-z0-9]{0,9}(?:[_.-][A-Za-z0-9]{1,12}){0,2}[_.-][A-Za-z0-9]{24,}[\w-]*",
        has_random_body,
    ),
];

fn has_random_body(token: &[u8], rest: &[u8]) -> bool {
    let mut words = runs(token, |byte| byte.is_ascii_alphanumeric());
    let is_body = |word: &[u8]| word.iter().any(u8::is_ascii_digit) && is_random(word);
    // Reject a folder, and a function's symbol in a stack trace.
    words.any(|word| word.len() >= 24 && is_body(&token[word]))
        && !matches!(rest, [b'/' | b'+' | b'(', ..])
        && !contains(token, "LVM-")
}

/// Rejects an event's name, which ends in a hexadecimal time, and two words joined by a dot.
fn is_bootstrap_token(token: &[u8], _: &[u8]) -> bool {
    let secret = &token[7..];
    secret.iter().any(u8::is_ascii_digit) && !secret.iter().all(u8::is_ascii_hexdigit)
}

fn is_private_key(secret: &[u8], _: &[u8]) -> bool {
    contains(&decode_start(secret), "PRIVATE KEY")
}

pub(super) fn decode_start(encoded: &[u8]) -> Vec<u8> {
    let length = skip(encoded, 0, |byte| byte != b'=').min(128) / 4 * 4;
    let decoded = BASE64_STANDARD_NO_PAD.decode(&encoded[..length]);
    decoded.unwrap_or_default()
}
