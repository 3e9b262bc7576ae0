//! Finds, parses and merges kubeconfig files.
//!
//! kube's loader cannot be used. It fails if a file in `KUBECONFIG` is missing, merges all YAML
//! documents of a file where kubectl reads only the first, and takes an empty field for a value.
//! Its parse errors can also quote the file, and so a credential.

mod merge;
mod pem;
mod schema;
mod syntax;

pub(crate) use merge::Kubeconfig;
pub(crate) use schema::{
    AuthProvider, Cluster, Context, Document, Exec, Field, List, Origin, Text, User,
};
pub(crate) use syntax::parse;
