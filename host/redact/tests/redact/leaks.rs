//! Each secret is masked, and nothing around it is.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use gather_redact::Redactor;

use crate::support::{Case, assert_same_lines, leak_cases, prefixed, random_text};

fn assert_cases(written_as: impl Fn(&str) -> String) {
    let redactor = Redactor::builtin();
    let (mut actual, mut expected) = (String::new(), String::new());
    for case in leak_cases() {
        actual += &redactor.text(&written_as(&case.input));
        expected += &written_as(&case.expected);
    }
    assert_same_lines(&actual, &expected);
}

#[track_caller]
fn assert_masks(marked: &str) {
    let case = Case::new(marked);
    assert_eq!(Redactor::builtin().text(&case.input), case.expected);
}

#[test]
fn samples() {
    assert_cases(|text| format!("{text}\n"));
}

#[test]
fn samples_behind_log_prefixes() {
    assert_cases(prefixed);
}

#[test]
fn samples_with_windows_line_endings() {
    assert_cases(|text| format!("{text}\n").replace('\n', "\r\n"));
}

#[test]
fn tokens_are_known_by_their_shape() {
    let json = |text| BASE64_URL_SAFE_NO_PAD.encode(text);
    let header = json(r#"{"alg":"RS256"}"#);
    let claims = json(r#"{"iss":"NLS Service Instance"}"#);
    let key = Case::new("-----BEGIN EC PRIVKEY-----\nabc").input;
    let mut tokens = vec![
        format!("{header}.{claims}.{}", random_text(86)),
        format!("{header}.{}", &claims[..9]),
        format!("{}{}", "AKIA", random_text(16).to_uppercase()),
        format!("K10{}::server:{}", "0f".repeat(32), random_text(32)),
        BASE64_STANDARD.encode(r#"{"auths":{"nvcr.io":{}}}"#),
        BASE64_STANDARD.encode(key),
    ];
    let prefixes = "nvapi- hf_ sk- sk-proj- ya29. GOCSPX- ghp_ github_pat_ glpat- \
        dckr_pat_ xoxb- hvs. gsk_ xai- npm_ r8_ glrt- sk_live_ tskey-auth- pypi-AgE dp.pt. \
        abc8Q~ unheard_of_";
    let tail = random_text(40);
    tokens.extend(prefixes.split(' ').map(|start| format!("{start}{tail}")));
    tokens.push(format!("AIza{}", random_text(35)));
    tokens.push(format!("sha256~{}", random_text(43)));
    tokens.push(format!("SG.{}.{}", random_text(22), random_text(43)));
    tokens.push(format!(
        "AGE-SECRET-KEY-1{}",
        random_text(58).to_uppercase()
    ));
    tokens.extend(["dapi", "dop_v1_", "shpat_"].map(|start| format!("{start}{}", "0f".repeat(16))));
    for token in tokens {
        assert_masks(&format!("using «{token}», then"));
        assert_masks(&format!(r#"{{"msg":"a\n«{token}»\n"}}"#));
    }
}

#[test]
fn a_long_random_word_goes_wherever_it_starts() {
    for indent in 0..16 {
        assert_masks(&format!(
            "{:indent$}rejected «{}» twice",
            "",
            random_text(40)
        ));
        assert_masks(&format!("{:indent$}«new_{}»", "", random_text(24)));
    }
}

#[test]
fn colours_do_not_hide_a_name() {
    assert_masks("\x1b[36mapi_key\x1b[0m=«s3same» \x1b[36mpassword=\x1b[0m«s3same»\x1b[0m");
}

#[test]
fn a_json_number_becomes_a_string() {
    let redacted = Redactor::builtin().text(r#"{"password":1234,"a":"{\"password\": 56}"}"#);
    let expected = r#"{"password":"REDACTED","a":"{\"password\": \"REDACTED\"}"}"#;
    assert_eq!(redacted, expected);
}
