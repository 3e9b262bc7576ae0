//! The generated bindings for the world `collector`.

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "collector",
    imports: { default: trappable },
    with: {
        "gather:plugin/jobs.job": crate::work::job::Job,
        "gather:plugin/jobs.queue": super::resources::Queue,
        "gather:plugin/files.sink": crate::work::sink::Sink,
        "gather:plugin/files.file": super::resources::File,
        "gather:plugin/objects.query": super::resources::Query,
        "gather:plugin/objects.listing": super::resources::Listing,
        "gather:plugin/logs.log": super::resources::Log,
        "gather:plugin/exec.batch": super::resources::Batch,
    },
});

pub(super) use self::gather::plugin as wit;

impl From<gather_cluster::Failure> for wit::jobs::Failure {
    fn from(failure: gather_cluster::Failure) -> Self {
        Self {
            kind: failure.kind.as_str().to_owned(),
            message: failure.message,
        }
    }
}
