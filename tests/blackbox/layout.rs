//! The source files of a crate must not import each other in a circle.
//!
//! One file imports another if it names an item that the other defines, in a `use` or in a path.
//! Re-exports are followed to the definition, so a parent module may declare and re-export its
//! children. Unit tests do not count. A glob counts as an import of the file that it names.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::support::{files_in, in_project};

/// The segments of a path such as `super::file::Section`.
type RustPath = Vec<String>;

/// Each file, with the files that it imports.
type Imports<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

#[test]
fn no_crate_has_an_import_circle() {
    let (crates, mut found) = (workspace_members(), Vec::new());
    assert!(crates.len() > 20, "{crates:?}");
    for folder in crates {
        let files = files_in(&folder.join("src"));
        let sources = files.iter().filter(|(name, _)| name.ends_with(".rs"));
        let sources = sources.map(|(name, code)| (name.as_str(), str::from_utf8(code).unwrap()));
        let name = folder.strip_prefix(in_project("")).unwrap().display();
        found.extend(circles(sources).iter().map(|it| format!("{name}: {it}")));
    }
    assert!(
        found.is_empty(),
        "move what these files share into a file of its own:\n{}",
        found.join("\n")
    );
}

#[test]
fn a_circle_is_found_through_renamed_re_exports_and_inline_paths() {
    let sources = [
        ("lib.rs", "mod a; mod b; mod c; pub use b::B as Other;"),
        ("a.rs", "use crate::{c::{self}, Other}; pub struct A;"),
        ("b/mod.rs", "mod deep; pub use deep::B;"),
        ("b/deep.rs", "pub struct B([u8; 0..super::super::c::N]);"),
        ("c.rs", "use crate::a; pub const N: a::A = todo!();"),
    ];
    assert_eq!(circles(sources), ["a.rs -> b/deep.rs -> c.rs -> a.rs"]);
}

#[test]
fn a_parent_may_re_export_a_child_that_imports_it_but_not_use_it() {
    let child = ("child.rs", "use super::Parent; pub struct Child;");
    let parent = "mod child; pub use child::Child; pub struct Parent;";
    assert!(circles([("lib.rs", parent), child]).is_empty());
    let parent = format!("{parent} fn make() -> Child {{ Child }}");
    let found = circles([("lib.rs", parent.as_str()), child]);
    assert_eq!(found, ["child.rs -> lib.rs -> child.rs"]);
}

#[test]
fn comments_strings_and_unit_tests_import_nothing() {
    let b = "/// See [`crate::a::A`].\npub const B: (char, &str) = ('\"', r#\"\" crate::a::A\"#);\n\
        #[cfg(test)]\nmod tests {\n    use crate::a::A;\n}\n";
    let sources = [("lib.rs", ""), ("a.rs", "use crate::b::B;"), ("b.rs", b)];
    assert!(circles(sources).is_empty());
}

#[test]
fn super_in_an_inline_module_is_its_own_file() {
    let parent = ("lib.rs", "mod a; pub struct Top(a::A);");
    let inline = |path| format!("pub struct A;\nmod inner {{\n    use {path};\n}}\n");
    assert!(circles([parent, ("a.rs", inline("super::A").as_str())]).is_empty());
    let found = circles([parent, ("a.rs", inline("super::super::Top").as_str())]);
    assert_eq!(found, ["a.rs -> lib.rs -> a.rs"]);
}

fn workspace_members() -> Vec<PathBuf> {
    let manifest = fs::read_to_string(in_project("Cargo.toml")).unwrap();
    let manifest: toml::Table = manifest.parse().unwrap();
    let mut members = Vec::new();
    for member in manifest["workspace"]["members"].as_array().unwrap() {
        let member = member.as_str().unwrap();
        match member.strip_suffix("/*") {
            Some(parent) => {
                let entries = fs::read_dir(in_project(parent)).unwrap();
                members.extend(entries.map(|entry| entry.unwrap().path()));
            }
            None => members.push(in_project(member)),
        }
    }
    members.retain(|folder| folder.join("Cargo.toml").exists());
    members.sort();
    members
}

/// Takes a crate's files as their paths below `src` and their code. Every file that is part of a
/// circle appears in at least one of those returned.
fn circles<'a>(sources: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<String> {
    let parse = |(file, code)| (module_path(file), Module::parse(file, code));
    let modules: BTreeMap<_, _> = sources.into_iter().map(parse).collect();
    let mut imports = Imports::new();
    for (from, module) in &modules {
        let files = module.mentions.iter();
        let files = files.filter_map(|path| defining_file(&modules, from, path));
        imports.insert(module.file, files.filter(|it| *it != module.file).collect());
    }
    let (mut circles, mut reported) = (Vec::new(), BTreeSet::new());
    for file in imports.keys() {
        if !reported.contains(file)
            && let Some(circle) = shortest_circle(&imports, file)
        {
            circles.push(circle.join(" -> "));
            reported.extend(circle);
        }
    }
    circles
}

fn shortest_circle<'a>(imports: &Imports<'a>, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut queue, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(chain) = queue.pop_front() {
        for &next in &imports[chain[chain.len() - 1]] {
            let longer = [&chain[..], &[next]].concat();
            if next == start {
                return Some(longer);
            } else if seen.insert(next) {
                queue.push_back(longer);
            }
        }
    }
    None
}

/// Follows `path` from the module `from`. Returns `None` for a path that ends at a module. Names
/// from other crates count as defined by the file that names them.
fn defining_file<'a>(
    modules: &BTreeMap<RustPath, Module<'a>>,
    from: &[String],
    path: &[String],
) -> Option<&'a str> {
    let (mut at, mut rest) = (from.to_vec(), VecDeque::from(path.to_vec()));
    // Each alias is followed only once, since `use anyhow::anyhow` starts with its own name.
    let mut followed = BTreeSet::new();
    while let Some(name) = rest.pop_front() {
        let module = modules.get(&at)?;
        let child = [&at[..], std::slice::from_ref(&name)].concat();
        let alias = module.aliases.get(&name);
        match (name.as_str(), alias) {
            ("crate", _) => at.clear(),
            ("super", _) => drop(at.pop()),
            ("self", _) => {}
            // A function may have the name of its module, and only the module has a path below it.
            _ if modules.contains_key(&child) && (alias.is_none() || !rest.is_empty()) => {
                at = child
            }
            (_, Some(path)) if followed.insert(child) => {
                rest = path.iter().cloned().chain(rest).collect();
            }
            _ => return Some(module.file),
        }
    }
    None
}

fn module_path(file: &str) -> RustPath {
    let path = file.trim_end_matches(".rs").trim_end_matches("/mod");
    match path {
        "lib" | "main" => Vec::new(),
        _ => path.split('/').map(String::from).collect(),
    }
}

struct Module<'a> {
    file: &'a str,
    /// The names that `use` brings into scope, each with its path.
    aliases: BTreeMap<String, RustPath>,
    /// The paths that the file imports or uses. One that it only re-exports is not among them.
    mentions: BTreeSet<RustPath>,
}

static IGNORED: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"//[^\n]*|/\*.*?\*/",
        r###"\bb?r(?:"[^"]*"|#".*?"#|##".*?"##)"###,
        r#""(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'"#,
    ];
    Regex::new(&format!("(?s){}", patterns.join("|"))).unwrap()
});
/// This relies on rustfmt, which puts the closing brace at the start of a line.
static INLINE_MODULE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?ms)^(#\[cfg\(test\)\]\n)?(?:pub\S* )?mod \w+ \{.*?^\}").unwrap()
});
static USE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u:\b)(pub(?:\([^)]*\))? )?use ([^;]+);").unwrap());
static USE_TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+|[{},*]").unwrap());
/// The prefix tells fields, methods and module declarations from paths. `..` is a range.
static PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\.\.?|mod )?\w+(?:::\w+)*").unwrap());

impl<'a> Module<'a> {
    fn parse(file: &'a str, code: &str) -> Self {
        let code = IGNORED.replace_all(code, " ");
        let code = INLINE_MODULE.replace_all(&code, |module: &Captures| match module.get(1) {
            Some(_) => String::new(),
            // In an inline module, the first `super` is this file.
            None => module[0]
                .replace("super::", "self::")
                .replace("self::self::", "super::"),
        });
        let (mut aliases, mut mentions) = (BTreeMap::new(), BTreeSet::new());
        for statement in USE.captures_iter(&code) {
            let is_re_export = statement.get(1).is_some();
            for (name, path) in flatten(&statement[2]) {
                if !is_re_export || name == "*" {
                    mentions.insert(path.clone());
                }
                if name != "*" {
                    aliases.insert(name, path);
                }
            }
        }
        for found in PATH.find_iter(&USE.replace_all(&code, "")) {
            let path = found.as_str().trim_start_matches("..");
            if !path.starts_with('.') && !path.starts_with("mod ") {
                mentions.insert(path.split("::").map(String::from).collect());
            }
        }
        Self {
            file,
            aliases,
            mentions,
        }
    }
}

/// Turns `a::{self, b as c}` into the names `a` and `c`, with the paths `a` and `a::b`.
fn flatten(tree: &str) -> Vec<(String, RustPath)> {
    let tokens = USE_TOKEN.find_iter(tree).map(|token| token.as_str());
    let mut tokens = tokens.chain([","]);
    let (mut path, mut group_starts, mut leaves) = (RustPath::new(), vec![0], Vec::new());
    let mut name = None;
    while let Some(token) = tokens.next() {
        match token {
            "{" => {
                group_starts.push(path.len());
                name = None;
            }
            "," | "}" => {
                leaves.extend(name.take().map(|name| (name, path.clone())));
                if token == "}" {
                    group_starts.pop();
                }
                path.truncate(group_starts[group_starts.len() - 1]);
            }
            "as" => name = tokens.next().map(String::from),
            "self" => name = path.last().cloned(),
            segment => {
                path.push(segment.to_owned());
                name = Some(segment.to_owned());
            }
        }
    }
    leaves
}
