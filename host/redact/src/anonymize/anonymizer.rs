//! The public interface for anonymizing.

use std::borrow::Cow;
use std::io::{self, Read, Write};
use std::sync::Arc;

use serde_json::Value;

use super::learner::Learner;
use super::mapping::{Kind, Mapping};
use super::replacer::Replacer;
use super::state::State;
use super::{cluster, paths, serials};
use crate::stream::{Stream, edit_text};

/// Replaces the names of nodes, tenants and cloud accounts, addresses, domains, serial numbers and
/// local paths. It does not mask secrets. Clones share one mapping, which grows in the order that
/// things are first seen.
#[derive(Clone)]
pub struct Anonymizer {
    state: Arc<State>,
}

impl Anonymizer {
    pub fn new(node_names: &[String]) -> Anonymizer {
        Anonymizer::of_cluster(node_names, "", None)
    }

    /// Also replaces the host in the API server's URL and the context's name, whatever their form.
    pub fn of_cluster(node_names: &[String], server: &str, context: Option<&str>) -> Anonymizer {
        let state = Arc::new(State::new(node_names, &cluster::names(server, context)));
        let anonymizer = Anonymizer { state };
        // Register the server's address now. Inside a URL it cannot be mistaken for a version.
        anonymizer.text(server);
        anonymizer
    }

    /// Leaves a namespace and its pods unchanged, like the platform's own namespaces.
    pub fn keep_namespace(&self, namespace: &str) {
        self.state
            .learn(|learned| learned.tenants.keep_namespace(namespace));
    }

    /// Replaces a path of the local machine from now on, unless it is as general as `/tmp`.
    pub fn learn_local_path(&self, path: &str) {
        let path = path.trim_end_matches('/');
        if paths::is_identifying(path) {
            self.state.learn(|learned| learned.add(path, Kind::Path));
        }
    }

    /// Learns names from a file, plain or gzip. Call this for every file before rewriting any.
    ///
    /// Tenants' names, serial numbers, and some addresses and domains can be recognized only by
    /// their context. Once learned, they are replaced everywhere.
    pub fn learn(&self, mut reader: impl Read) -> io::Result<()> {
        let mut stream =
            Stream::new(Learner::new(self.state.clone()), io::sink()).without_compression();
        io::copy(&mut reader, &mut stream)?;
        stream.finish().map(drop)
    }

    /// Returns a file's anonymized path, which matches how other anonymized files refer to it.
    pub fn path(&self, path: &str) -> String {
        self.text(path).into_owned()
    }

    /// Anonymizes keys and strings in place, and returns the number of replacements.
    pub fn object(&self, object: &mut Value) -> u64 {
        match object {
            Value::String(text) => self.replace(text),
            Value::Array(items) => items.iter_mut().map(|item| self.object(item)).sum(),
            Value::Object(fields) => {
                let mut count = 0;
                for (mut key, mut value) in std::mem::take(fields) {
                    if let Value::String(text) = &value {
                        let labelled = format!("{key}: {text}");
                        serials::learn(labelled.as_bytes(), &self.state.mapping);
                    }
                    count += self.replace(&mut key) + self.object(&mut value);
                    fields.insert(key, value);
                }
                count
            }
            _ => 0,
        }
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        edit_text(self.replacer(), text).0
    }

    /// Returns a writer that anonymizes. It drops content that it cannot inspect, and lists that in
    /// its report.
    pub fn stream<W: Write>(&self, output: W) -> Stream<W> {
        Stream::new(self.replacer(), output)
    }

    /// Returns all replacements so far. They undo the anonymization, so keep them out of the
    /// bundle.
    pub fn mapping(&self) -> Mapping {
        self.state.mapping.read().clone()
    }

    fn replace(&self, text: &mut String) -> u64 {
        let (replaced, count) = edit_text(self.replacer(), text);
        if let Cow::Owned(replaced) = replaced {
            *text = replaced;
        }
        count
    }

    fn replacer(&self) -> Replacer {
        Replacer::new(self.state.clone())
    }
}
