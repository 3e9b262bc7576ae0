use gather_redact::Redactor;
use serde_json::json;

use crate::support::Case;

const RULES: &str = r#"
names = ["SITE_LICENSE", "--pin"]
keep = ["DEMO_TOKEN"]
patterns = ['acme-[0-9]{8}', 'badge (?<secret>\w+)', '\b[A-Z]{8}\b']
"#;

#[test]
fn rules_add_to_the_builtin_ones() {
    let case = Case::new(
        "site_license=«abc» --pin «1234» spin=3 DEMO_TOKEN=abc123 HF_TOKEN=«abc123»\n\
         ticket «acme-12345678», badge «b77» and «ABCDEFGH»\n",
    );
    for rules in [RULES.to_owned(), RULES.replace('\n', "\r\n")] {
        let redactor = Redactor::with_site_rules(&rules).unwrap();
        assert_eq!(redactor.text(&case.input), case.expected);
        assert_eq!(redactor.text(&case.expected), case.expected);
    }
}

#[test]
fn rules_apply_to_objects() {
    let mut object = json!([{"name": "SITE_LICENSE", "value": "a b"}, "acme-12345678"]);
    let redactor = Redactor::with_site_rules(RULES).unwrap();
    assert_eq!(redactor.object(&mut object), 2);
    let expected = json!([{"name": "SITE_LICENSE", "value": "REDACTED"}, "REDACTED"]);
    assert_eq!(object, expected);
}

#[test]
fn a_name_may_be_very_short() {
    let redactor = Redactor::with_site_rules("names = ['k', 'pc']").unwrap();
    assert_eq!(
        redactor.text("run K=a1 --pc b2"),
        "run K=REDACTED --pc REDACTED"
    );
}

#[test]
fn a_pattern_does_not_eat_into_a_mask() {
    let redactor = Redactor::with_site_rules("patterns = ['[A-Z]{3}']").unwrap();
    assert_eq!(redactor.text("REDACTED ABC"), "REDACTED REDACTED");
}

#[test]
fn an_empty_file_leaves_the_builtin_rules() {
    let redactor = Redactor::with_site_rules("# none yet\n").unwrap();
    assert_eq!(redactor.text("password=a1"), "password=REDACTED");
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (rules, start, cause) in [
        (
            "\r\npatterns = [\r\n'ok',\r\n'a(b',\r\n]",
            "line 4: ",
            "unclosed group",
        ),
        ("\npatterns = ['a*']", "line 2: ", "matches empty text"),
        (r#"patterns = ["\bpin"]"#, "line 1: ", "single quotes"),
        ("\n\npattern = ['a']", "line 3: ", "unknown field `pattern`"),
        ("names = 'PIN'", "line 1: ", "expected a sequence"),
        ("names = ['PIN_*']", "line 1: ", "is not a name"),
        (
            "names = ['A']\nkeep = ['a']",
            "line 2: ",
            "both names and keep",
        ),
        ("\nnames = [PIN]", "line 2: ", "quoted"),
    ] {
        let error = Redactor::with_site_rules(rules).unwrap_err().to_string();
        assert!(error.starts_with(start) && error.contains(cause), "{error}");
    }
}
