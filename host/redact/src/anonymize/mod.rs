//! Replaces what identifies a site with stand-ins, the same ones everywhere.

mod addresses;
mod cloud;
mod cluster;
mod dashed;
mod domains;
mod emails;
mod learner;
mod mapping;
mod names;
mod node_names;
mod nodes;
mod paths;
mod serials;
mod tenants;
mod versions;
mod vocabulary;

use std::borrow::Cow;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use crate::edit::{Edit, Editor, Piece};
use crate::stream::{Stream, edit_text};
use learner::Learner;
pub use mapping::Mapping;
use mapping::Tables;
use names::{Kind, Learnt, Names};
pub use node_names::NodeNames;
use nodes::Nodes;

/// Replaces the names of nodes, tenants and cloud accounts, addresses, domains, serial numbers and
/// local paths. It does not mask secrets. Clones share one mapping, which grows in the order that
/// things are first seen.
#[derive(Clone)]
pub struct Anonymizer {
    nodes: Arc<Nodes>,
    mapping: Arc<Tables>,
    knowledge: Arc<Mutex<Knowledge>>,
}

#[derive(Default)]
struct Knowledge {
    learnt: Learnt,
    /// Built from `learnt` when it is first needed, and again after that has changed.
    names: Option<Arc<Names>>,
}

impl Anonymizer {
    pub fn new(node_names: &[String]) -> Anonymizer {
        Anonymizer::of_cluster(node_names, "", None)
    }

    /// Also replaces the host in the API server's URL and the context's name, whatever their form.
    pub fn of_cluster(node_names: &[String], server: &str, context: Option<&str>) -> Anonymizer {
        let mapping = Arc::new(Tables::default());
        let others = cluster::names(server, context);
        let nodes = Arc::new(Nodes::new(node_names, &others, &mapping));
        let anonymizer = Anonymizer {
            nodes,
            mapping,
            knowledge: Arc::default(),
        };
        // In a URL, even an address that looks like a version is known for what it is.
        anonymizer.text(server);
        anonymizer
    }

    /// Keeps the names of a namespace and of its pods, as if it were one of the platform's.
    pub fn keep_namespace(&self, namespace: &str) {
        self.teach(|learnt| learnt.tenants.keep_namespace(namespace));
    }

    /// Replaces a path of the local machine from now on, unless it is as general as `/tmp`.
    pub fn learn_local_path(&self, path: &str) {
        let path = path.trim_end_matches('/');
        if paths::is_telling(path) {
            self.teach(|learnt| learnt.add(path, Kind::Path));
        }
    }

    /// Reads a file, plain or gzip, before any is rewritten. Tenants' names, serial numbers, and
    /// some addresses and domains are recognised only by what is around them; once learnt they
    /// are replaced everywhere.
    pub fn learn(&self, mut reader: impl Read) -> io::Result<()> {
        let mut stream = Stream::new(Learner::new(self.clone()), io::sink()).without_compression();
        io::copy(&mut reader, &mut stream)?;
        stream.finish().map(drop)
    }

    /// The new name of a file, which is also how the contents of other files will refer to it.
    pub fn path(&self, path: &str) -> String {
        self.text(path).into_owned()
    }

    /// Replaces within keys and strings, and counts the replacements.
    pub fn object(&self, object: &mut Value) -> u64 {
        match object {
            Value::String(text) => self.replace(text),
            Value::Array(items) => items.iter_mut().map(|item| self.object(item)).sum(),
            Value::Object(fields) => {
                let mut count = 0;
                for (mut key, mut value) in std::mem::take(fields) {
                    if let Value::String(text) = &value {
                        let labelled = format!("{key}: {text}");
                        serials::learn(labelled.as_bytes(), &self.mapping);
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

    /// Also drops what it cannot inspect, and names that in the report.
    pub fn stream<W: Write>(&self, output: W) -> Stream<W> {
        Stream::new(self.replacer(), output)
    }

    /// Everything replaced so far. It undoes the anonymization, so keep it out of the bundle.
    pub fn mapping(&self) -> Mapping {
        self.mapping.read().clone()
    }

    fn replace(&self, text: &mut String) -> u64 {
        let (replaced, count) = edit_text(self.replacer(), text);
        if let Cow::Owned(replaced) = replaced {
            *text = replaced;
        }
        count
    }

    fn knowledge(&self) -> MutexGuard<'_, Knowledge> {
        self.knowledge
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn teach(&self, change: impl FnOnce(&mut Learnt)) {
        let mut knowledge = self.knowledge();
        change(&mut knowledge.learnt);
        knowledge.names = None;
    }

    fn replacer(&self) -> Replacer {
        let Knowledge { learnt, names } = &mut *self.knowledge();
        let names = names.get_or_insert_with(|| Arc::new(Names::new(learnt, &self.mapping)));
        Replacer {
            anonymizer: self.clone(),
            names: names.clone(),
        }
    }

    /// Finds nodes, domains, and the addresses within host names.
    fn find_hosts(&self, line: &[u8], edits: &mut Vec<Edit>) {
        self.nodes.find(line, edits);
        // An address further into a private host name goes with the rest of that name.
        let (leading, inner): (Vec<_>, Vec<_>) = dashed::find(line, &self.mapping)
            .into_iter()
            .partition(|edit| dashed::starts_host(line, edit.range.start));
        edits.extend(leading);
        domains::find(line, &self.mapping, edits);
        edits.extend(inner);
    }
}

struct Replacer {
    anonymizer: Anonymizer,
    names: Arc<Names>,
}

impl Editor for Replacer {
    /// Of two edits of the same text, the first counts.
    fn edit(&mut self, piece: Piece<'_>, edits: &mut Vec<Edit>) {
        let (line, mapping) = (piece.bytes, &self.anonymizer.mapping);
        self.anonymizer.find_hosts(line, edits);
        let bare = addresses::find(line, mapping, edits);
        edits.extend(bare.into_iter().filter_map(|bare| bare.edit(mapping)));
        edits.extend(serials::learn(line, mapping));
        serials::find(line, mapping, edits);
        self.names.find(line, edits);

        let ids = cloud::find(line).into_iter().map(|id| (id, Kind::Cloud));
        let users = emails::find(line).map(|email| (email.user, Kind::User));
        for (range, kind) in ids.chain(users) {
            let name = String::from_utf8_lossy(&line[range.clone()]);
            edits.push(Edit::replace(range, mapping.name(&name, kind)));
        }
    }

    fn drops_uninspected(&self) -> bool {
        true
    }
}
