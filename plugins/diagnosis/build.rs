//! Checks `rules/*.toml` and turns them into Rust data, so that the plugin needs no TOML parser.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use regex_syntax::hir::{Hir, HirKind};
use toml::{Table, Value};

type Result<T> = std::result::Result<T, String>;

const SEVERITIES: &str = "critical warning info";
const LAYERS: &str =
    "hardware node nfd operator driver toolkit validator mig plugin dra monitoring workload";
const SOURCES: &str = "logs kernel journal events smi fabric";
const RULE_KEYS: &str = "id severity layer title cause fix sources in match symptom generic \
                         lasting resolved-by sample";
const XID_KEYS: &str = "code severity title cause fix follows";

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=rules");
    match write_catalogue() {
        Ok(()) => ExitCode::SUCCESS,
        Err(mistake) => {
            eprintln!("{mistake}. The format is in docs/developing.md.");
            ExitCode::FAILURE
        }
    }
}

#[derive(Default)]
struct Catalogue {
    ids: BTreeSet<String>,
    rules: String,
    xids: String,
}

fn write_catalogue() -> Result<()> {
    let entries = fs::read_dir("rules").map_err(|error| format!("rules: {error}"))?;
    let paths = entries.flatten().map(|entry| entry.path());
    let paths: BTreeSet<_> = paths
        .filter(|path| path.extension().is_some_and(|it| it == "toml"))
        .collect();
    let mut catalogue = Catalogue::default();
    for path in paths {
        let added = catalogue.add_file(&path);
        added.map_err(|mistake| format!("{}: {mistake}", path.display()))?;
    }
    let Catalogue { rules, xids, .. } = catalogue;
    let code = format!(
        "pub(crate) static RULES: &[Rule] = &[\n{rules}];\n\
         pub(crate) static XIDS: &[Xid] = &[\n{xids}];\n"
    );
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    fs::write(out_dir.join("catalogue.rs"), code).map_err(|error| error.to_string())
}

impl Catalogue {
    fn add_file(&mut self, path: &Path) -> Result<()> {
        let text = fs::read_to_string(path).map_err(|error| error.to_string())?;
        let file: Table = text.parse().map_err(|error| format!("{error}"))?;
        only_keys(&file, "rule healthy sources xid sample")?;
        for rule in tables(&file, "rule") {
            let id = text_of(rule, "id")?;
            self.add_rule(id, rule)
                .map_err(|mistake| format!("{id}: {mistake}"))?;
        }
        let family = path.file_stem().unwrap_or_default().to_string_lossy();
        for xid in tables(&file, "xid") {
            let code = xid.get("code").and_then(Value::as_integer);
            let id = format!("{family}-{}", code.ok_or("an [[xid]] has no code")?);
            self.add_xid(&id, &family, xid, &file)
                .map_err(|mistake| format!("{id}: {mistake}"))?;
        }
        Ok(())
    }

    fn add_rule(&mut self, id: &str, rule: &Table) -> Result<()> {
        only_keys(rule, RULE_KEYS)?;
        let template = self.template(id, rule, &non_empty_texts(rule, "sources")?)?;
        let layer = variant("Layer", LAYERS, text_of(rule, "layer")?)?;
        let within = non_empty_texts(rule, "in")?.into_iter();
        let within = within.map(|source| variant("Source", SOURCES, source));
        let within = within.collect::<Result<Vec<_>>>()?.join(", ");
        let patterns = non_empty_texts(rule, "match")?.into_iter().map(pattern);
        let patterns = patterns.collect::<Result<Vec<_>>>()?.join(", ");
        let resolved_by = texts(rule, "resolved-by")?;
        for regex in &resolved_by {
            pattern(regex)?;
        }
        tables(rule, "sample").next().ok_or("it has no sample")?;
        for sample in tables(rule, "sample") {
            text_of(sample, "line")?;
            text_of(sample, "from")?;
        }
        let [symptom, generic, lasting] = ["symptom", "generic", "lasting"]
            .map(|key| rule.get(key).and_then(Value::as_bool).unwrap_or_default());
        self.rules += &format!(
            "Rule {{ template: {template}, layer: {layer}, within: &[{within}], \
             patterns: &[{patterns}], resolved_by: &{resolved_by:?}, \
             symptom: {symptom}, generic: {generic}, lasting: {lasting} }},\n"
        );
        Ok(())
    }

    fn add_xid(&mut self, id: &str, family: &str, xid: &Table, file: &Table) -> Result<()> {
        only_keys(xid, XID_KEYS)?;
        let template = self.template(id, xid, &non_empty_texts(file, "sources")?)?;
        let follows = items(xid, "follows").iter();
        let follows = Vec::from_iter(follows.map(|code| format!("{family}-{code}")));
        self.xids += &format!("Xid {{ template: {template}, follows: &{follows:?} }},\n");
        Ok(())
    }

    fn template(&mut self, id: &str, table: &Table, sources: &[&str]) -> Result<String> {
        if !self.ids.insert(id.to_owned()) {
            return Err("this id is used twice".into());
        }
        let severity = variant("Severity", SEVERITIES, text_of(table, "severity")?)?;
        let title = text_of(table, "title")?;
        let (cause, fix) = (text_of(table, "cause")?, text_of(table, "fix")?);
        Ok(format!(
            "Template {{ id: {id:?}, severity: {severity}, title: {title:?}, cause: {cause:?}, \
             fix: {fix:?}, sources: &{sources:?} }}"
        ))
    }
}

fn pattern(regex: &str) -> Result<String> {
    let parsed = regex_syntax::parse(regex).map_err(|error| error.to_string())?;
    let literals = literals(&parsed);
    Ok(format!(
        "Pattern {{ regex: {regex:?}, literals: &{literals:?} }}"
    ))
}

/// Returns strings of which every match contains at least one. The list is empty if there are no
/// such strings.
fn literals(regex: &Hir) -> Vec<String> {
    match regex.kind() {
        HirKind::Literal(literal) => Vec::from_iter(String::from_utf8(literal.0.to_vec()).ok()),
        HirKind::Capture(group) => literals(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => literals(&repeated.sub),
        HirKind::Concat(parts) => {
            let shortest = |literals: &Vec<String>| literals.iter().map(String::len).min();
            let best = parts.iter().map(literals).max_by_key(shortest);
            best.unwrap_or_default()
        }
        HirKind::Alternation(branches) => {
            let each = Vec::from_iter(branches.iter().map(literals));
            match each.iter().any(Vec::is_empty) {
                true => Vec::new(),
                false => each.concat(),
            }
        }
        _ => Vec::new(),
    }
}

fn variant(enumeration: &str, words: &str, word: &str) -> Result<String> {
    if !words.split(' ').any(|known| known == word) {
        return Err(format!("`{word}` is not one of: {words}"));
    }
    let (first, rest) = word.split_at(1);
    Ok(format!("{enumeration}::{}{rest}", first.to_uppercase()))
}

fn only_keys(table: &Table, known: &str) -> Result<()> {
    let unknown = |key: &&String| !known.split(' ').any(|word| word == *key);
    match table.keys().find(unknown) {
        Some(key) => Err(format!("`{key}` is not one of: {known}")),
        None => Ok(()),
    }
}

fn items<'a>(table: &'a Table, key: &str) -> &'a [Value] {
    let array = table.get(key).and_then(Value::as_array);
    array.map_or(&[], Vec::as_slice)
}

fn tables<'a>(table: &'a Table, key: &str) -> impl Iterator<Item = &'a Table> {
    items(table, key).iter().filter_map(Value::as_table)
}

fn text_of<'a>(table: &'a Table, key: &str) -> Result<&'a str> {
    let text = table.get(key).and_then(Value::as_str);
    text.filter(|text| !text.is_empty())
        .ok_or(format!("`{key}` must be a string that is not empty"))
}

fn texts<'a>(table: &'a Table, key: &str) -> Result<Vec<&'a str>> {
    let texts: Option<Vec<_>> = items(table, key).iter().map(Value::as_str).collect();
    texts.ok_or(format!("`{key}` must be a list of strings"))
}

fn non_empty_texts<'a>(table: &'a Table, key: &str) -> Result<Vec<&'a str>> {
    let texts = Some(texts(table, key)?).filter(|texts| !texts.is_empty());
    texts.ok_or(format!("`{key}` must list at least one string"))
}
