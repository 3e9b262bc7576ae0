//! Finds local paths of the machine that ran `gather`, in the files that the host itself wrote.

use std::collections::BTreeSet;
use std::io::{self, Read};

use serde_json::Value;

use crate::format::paths::{ERROR_LOG, PROGRESS_LOG};
use crate::format::{FileRecord, JOURNAL};
use crate::reader::text::each_line;
use crate::reader::{ReadError, Stored, journal};

/// The progress log names the output folder after these words.
const OUTPUT_FOLDER: &str = " Writing to ";

/// A path in one of these folders belongs to the API server or a node, not to the local machine.
const REMOTE_FOLDERS: &str = "/api/ /apis/ /bin/ /debug/ /dev/ /home/kubernetes/ /host/ /lib/ \
    /proc/ /run/ /sbin/ /sys/ /usr/ /var/lib/ /var/log/ /var/run/";

/// An option whose key ends in one of these words is a path, even if it is relative.
const PATH_KEYS: [&str; 6] = ["dir", "file", "files", "folder", "path", "paths"];

#[derive(Default)]
struct Paths {
    /// The output folder, and the paths among the run's options.
    chosen: BTreeSet<String>,
    /// The paths in messages, which may be local or remote.
    mentioned: BTreeSet<String>,
    /// The paths in requests and commands. A replay needs them unchanged.
    remote: BTreeSet<String>,
}

/// Returns the local paths. `summary` is the manifest without its files.
pub(super) fn find(source: &Stored, summary: &Value) -> Result<BTreeSet<String>, ReadError> {
    let mut all = Paths::default();
    // The paths under `cuts` are inside the bundle, so they are not local.
    let fields = summary.as_object().into_iter().flatten();
    for (key, value) in fields.filter(|(key, _)| *key != "cuts") {
        all.add_choices(key, value);
    }
    for paths in source.read_listed(paths_in_file)? {
        all.chosen.extend(paths.chosen);
        all.mentioned.extend(paths.mentioned);
        all.remote.extend(paths.remote);
    }
    let is_remote = |path: &String| {
        let next = all.remote.range::<String, _>(path..).next();
        next.is_some_and(|remote| remote.starts_with(path))
            || REMOTE_FOLDERS.split(' ').any(|it| path.starts_with(it))
    };
    let local = all.mentioned.into_iter().filter(|path| !is_remote(path));
    Ok(local.chain(all.chosen).collect())
}

fn paths_in_file(file: &FileRecord, content: &mut dyn Read) -> io::Result<Paths> {
    let mut paths = Paths::default();
    match file.path.as_str() {
        JOURNAL => {
            for entry in journal::values(content) {
                paths.add_entry(&entry?);
            }
        }
        PROGRESS_LOG | ERROR_LOG => each_line(content, |line| {
            paths.add_log_line(String::from_utf8_lossy(line).trim_end());
            Ok(())
        })?,
        _ => {}
    }
    Ok(paths)
}

impl Paths {
    fn add_log_line(&mut self, line: &str) {
        match line.split_once(OUTPUT_FOLDER) {
            Some((_, folder)) => drop(self.chosen.insert(folder.to_owned())),
            None => self.mentioned.extend(paths_in(line)),
        }
    }

    fn add_entry(&mut self, entry: &Value) {
        if entry["entry"] == "run" {
            return self.add_choices("", entry);
        }
        let text = |pointer| entry.pointer(pointer).and_then(Value::as_str);
        let remote = ["/key/request", "/key/command", "/diagnostics", "/path"];
        let remote = remote.into_iter().filter_map(text);
        self.remote.extend(remote.flat_map(paths_in));
        if entry["node"].is_null() {
            self.mentioned
                .extend(text("/message").into_iter().flat_map(paths_in));
        }
    }

    fn add_choices(&mut self, key: &str, value: &Value) {
        match value {
            Value::String(text) if key == "message" => self.mentioned.extend(paths_in(text)),
            Value::String(text) => {
                // The value is taken whole, because a path may have spaces. A setting has the form
                // `NAME=VALUE`.
                let value = text.split_once('=').map_or(&**text, |(_, value)| value);
                let last_word = key.rsplit(['-', '_']).next().unwrap_or(key);
                if PATH_KEYS.contains(&last_word) {
                    self.chosen.insert(text.clone());
                } else if is_path(value) {
                    self.chosen.insert(value.to_owned());
                } else {
                    self.mentioned.extend(paths_in(text));
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.add_choices(key, item)),
            Value::Object(fields) => fields.iter().for_each(|(key, v)| self.add_choices(key, v)),
            _ => {}
        }
    }
}

fn paths_in(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`()[]<>,;=".contains(c));
    let words = words.map(|word| word.trim_end_matches(['.', ':']));
    words.filter(|word| is_path(word)).map(str::to_owned)
}

fn is_path(text: &str) -> bool {
    let starts = ["/", "./", "../", "~/"];
    starts.iter().any(|start| text.starts_with(start)) || text.ends_with(".wasm")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_paths_among_a_runs_choices_are_found_under_any_key() {
        let settings = json!({"rules-file": "site/a.toml", "profile": "1g.10gb", "to": "/a b/c"});
        let run = json!({"entry": "run", "choices": [settings, "p.x=../y", "new.wasm", "a=b"]});
        let mut paths = Paths::default();
        paths.add_entry(&run);
        let expected = ["../y", "/a b/c", "new.wasm", "site/a.toml"];
        assert_eq!(Vec::from_iter(paths.chosen), expected);
    }
}
