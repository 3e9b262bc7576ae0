//! The pods of all namespaces that ask for a GPU.

use super::files::Files;
use super::read::{Fact, Location, each_object};

pub(crate) struct Workload {
    /// The name has the form `NAMESPACE/NAME`.
    pub(crate) name: String,
    pub(crate) node: String,
    pub(crate) phase: String,
    pub(crate) created: Option<i64>,
    pub(crate) requests: Vec<(String, u64)>,
    /// Why the pod waits or was refused.
    pub(crate) waiting: Option<Fact>,
    pub(crate) at: Location,
}

pub(super) fn read(files: &Files) -> Vec<Workload> {
    const KEEP: &str = "/namespace /name /node /phase /created /requests /waiting";
    let mut found = Vec::new();
    if let Some(path) = files.non_empty("workloads/gpu-pods.yaml") {
        each_object(path, KEEP, &mut |object| {
            let request =
                |(name, count): (&str, Fact)| (name.to_owned(), count.text.parse().unwrap_or(1));
            found.push(Workload {
                name: format!("{}/{}", object.text("/namespace"), object.text("/name")),
                node: object.text("/node").into(),
                phase: object.text("/phase").into(),
                created: object.time("/created"),
                requests: object.pairs("/requests").into_iter().map(request).collect(),
                waiting: object.fact("/waiting"),
                at: object.at.field("/name"),
            });
        });
    }
    found
}
