//! Resolves each plugin's `target` to a namespace.

use gather_cluster::{Cluster, Kind, TargetError};
use gather_policy::{Manifest, Target};
use gather_runtime::Assignment;

use crate::plugins::Loaded;

/// Returns the plugins with their namespaces, and the GPU Operator's namespace.
///
/// A missing target is an error only if no plugin is left to run, because a plugin with its own
/// target works on a cluster with no GPU Operator.
pub(crate) async fn resolve(
    cluster: &Cluster,
    plugins: Vec<Loaded>,
    given: Option<&str>,
) -> Result<(Vec<Assignment>, Option<String>), TargetError> {
    let mut operator = None;
    let mut targets = Vec::new();
    for loaded in &plugins {
        targets.push(match &loaded.plugin.manifest.target {
            _ if loaded.refusal.is_some() => Ok(None),
            None => Ok(None),
            Some(Target::GpuOperator) => {
                if operator.is_none() {
                    operator = Some(cluster.gpu_operator_namespace(given).await);
                }
                operator.clone().transpose()
            }
            Some(Target::Pods(selector)) => {
                let key = Manifest::NAMESPACE_SETTING;
                let pinned = loaded.settings.get(key).filter(|name| !name.is_empty());
                let remedy = format!("--set {}.{key}=NAME", loaded.plugin.name());
                let pinned = pinned.map(String::as_str);
                let found = cluster.namespace_of_pods(selector.as_str(), pinned, &remedy);
                found.await.map(Some)
            }
        });
    }
    let runs =
        |(loaded, target): (&Loaded, &Result<_, _>)| loaded.refusal.is_none() && target.is_ok();
    if !plugins.iter().zip(&targets).any(runs)
        && let Some(error) = targets.iter().find_map(|target| target.as_ref().err())
    {
        return Err(error.clone());
    }

    let assignments = plugins
        .into_iter()
        .zip(targets)
        .map(|(loaded, target)| Assignment {
            is_built_in: loaded.file.is_none(),
            plugin: loaded.plugin,
            settings: loaded.settings,
            target: match loaded.refusal {
                Some(reason) => Err(Kind::Denied.because(reason)),
                None => target.map_err(|error| error.kind().because(error.to_string())),
            },
            progress: Default::default(),
        });
    Ok((assignments.collect(), operator.and_then(Result::ok)))
}
