//! Loads the objects of every YAML file, and of the lists that the host recorded.

use std::collections::HashMap;
use std::io;

use gather_view::Objects;
use serde_json::{Value, json};

use super::journal::{ListJob, Outcome};
use super::loader::Loader;
use crate::coverage::Part;
use crate::scope::Scope;
use crate::store::OUTLINE;

const POD_OUTLINE: &str = "only a few of this pod's fields were recorded";

/// What the host left out when it recorded a list.
#[derive(Default)]
struct Abridged {
    outlines: bool,
    nodes_left_out: bool,
}

pub(super) fn load(loader: &mut Loader<'_>, jobs: &[ListJob]) -> io::Result<()> {
    // If requests for several resources wrote to one file, the resource of an object in it is
    // unknown.
    let mut resources: HashMap<&str, Option<&str>> = HashMap::new();
    for job in jobs {
        if let Outcome::Yaml { file, .. } = &job.outcome {
            let resource = resources.entry(file).or_insert(Some(&job.resource));
            *resource = resource.filter(|resource| *resource == job.resource);
        }
    }
    for file in loader.view.files() {
        let plain = file.path.trim_end_matches(".gz");
        let resource = resources.get(file.path.as_str());
        if resource.is_some() || plain.ends_with(".yaml") || plain.ends_with(".yml") {
            load_yaml(loader, &file.path, resource.copied().flatten())?;
        }
    }

    // The fullest record of a pod must come first: the list of its namespace, then a list by
    // labels.
    let mut jobs = Vec::from_iter(jobs);
    jobs.sort_by_key(|job| (job.scope.namespace.is_none(), job.scope.labels.is_none()));
    let (mut abridged, mut nodes_left_out) = (Vec::new(), false);
    for job in &jobs {
        let mut found = Abridged::default();
        if let Outcome::Recorded { file, .. } = &job.outcome {
            found = load_recorded(loader, file, &job.resource)?;
        }
        nodes_left_out |= found.nodes_left_out;
        abridged.push(found);
    }
    for (job, abridged) in jobs.into_iter().zip(abridged) {
        note(
            loader,
            job,
            &Abridged {
                nodes_left_out,
                ..abridged
            },
        );
    }
    Ok(())
}

fn load_yaml(loader: &mut Loader<'_>, path: &str, resource: Option<&str>) -> io::Result<()> {
    let objects = match Objects::open(loader.view, path) {
        Ok(objects) => objects,
        Err(error) => {
            loader.faults.push(format!("{path}: {error}"));
            return Ok(());
        }
    };
    // Other YAML, such as a program's configuration, is not reported as damaged.
    let (mut fault, mut is_of_objects) = (None, resource.is_some() || !path.contains('/'));
    for object in objects {
        match object {
            Ok((_, object)) => {
                loader.add(&object, resource)?;
                is_of_objects = true;
            }
            Err(error) => fault = fault.or(Some(error)),
        }
    }
    match fault {
        Some(error) if is_of_objects => loader.faults.push(format!("{path}: {error}")),
        None if loader.view.file(path).is_some_and(|file| file.complete) => {
            loader.read_whole.insert(path.to_owned());
        }
        _ => {}
    }
    Ok(())
}

fn load_recorded(loader: &mut Loader<'_>, path: &str, resource: &str) -> io::Result<Abridged> {
    let mut abridged = Abridged::default();
    let mut whole = loader.view.file(path).is_some_and(|file| file.complete);
    for line in loader.view.trimmed_lines(path) {
        let Ok(mut object @ Value::Object(_)) = serde_json::from_str(&line) else {
            whole = false;
            continue;
        };
        match resource {
            _ if object["kind"].is_string() => {}
            "nodes" => abridged.nodes_left_out = true,
            "pods" if object["metadata"].is_object() => {
                abridged.outlines = true;
                object["apiVersion"] = "v1".into();
                object["kind"] = "Pod".into();
                object["metadata"]["annotations"] = json!({OUTLINE: POD_OUTLINE});
            }
            _ => {}
        }
        loader.add(&object, Some(resource))?;
    }
    if whole {
        loader.read_whole.insert(path.to_owned());
    }
    Ok(abridged)
}

fn note(loader: &mut Loader<'_>, job: &ListJob, abridged: &Abridged) {
    let Some(coverage) = loader.store.coverage(&job.resource) else {
        return;
    };
    match &job.outcome {
        Outcome::Yaml { file, .. } | Outcome::Recorded { file, .. } if !loader.view.has(file) => {}
        Outcome::Yaml { file, whole: true } if loader.read_whole.contains(file) => {
            coverage.add(Part::List(job.scope.clone()));
        }
        Outcome::Recorded { file, whole: true } if loader.read_whole.contains(file) => {
            coverage.add(recorded_part(&job.resource, job.scope.clone(), abridged));
        }
        Outcome::Yaml { file, .. } | Outcome::Recorded { file, .. } => {
            coverage.add(Part::Partial(format!("those in {file}")));
        }
        Outcome::NoSuchKind => coverage.absent = true,
        Outcome::NoSuchObject => {}
        Outcome::Failed(why) => coverage.fail(format!("reading them failed: {why}")),
    }
}

/// Describes what a recorded list covers. It leaves out unrelated nodes and everything about them.
fn recorded_part(resource: &str, scope: Scope, abridged: &Abridged) -> Part {
    let words = match (resource, scope.namespace.as_deref()) {
        ("pods", namespace) if abridged.outlines || namespace.is_none() => {
            "outlines of some others"
        }
        _ if !abridged.nodes_left_out => return Part::List(scope),
        ("nodes", _) => "those with a GPU or with a pod whose log was wanted",
        ("events", None | Some("default"))
        | ("leases.coordination.k8s.io", None | Some("kube-node-lease")) => "those of its nodes",
        _ => return Part::List(scope),
    };
    Part::OfHeldNodes(scope, words)
}
