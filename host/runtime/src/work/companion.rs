//! Finds the pods of a companion: software such as Node Feature Discovery, which may run in the
//! target's namespace or in its own.

use std::collections::BTreeSet;

use gather_cluster::{Failure, Kind, PodSummary, Pods, Query};
use gather_policy::Companion;

use crate::Mode;
use crate::context::{Context, denied};

struct Search<'a> {
    context: &'a Context,
    companion: &'a Companion,
    /// The setting that gives the companion's namespace.
    key: String,
    pinned: Option<&'a String>,
}

pub(crate) async fn pods(context: &Context, name: &str) -> Result<Pods, Failure> {
    let search = Search::new(context, name)?;
    let (pinned, own) = (search.pinned, context.own_namespace());
    let mut found = Pods::new();
    if let Some(own) = own.filter(|own| pinned.is_none_or(|namespace| namespace == own)) {
        let pods = context.pods().await?;
        found = search.among(pods.values().filter(|pod| pod.namespace == own), own);
    }
    if found.is_empty() && pinned.is_none_or(|namespace| Some(&**namespace) != own) {
        found = search.elsewhere().await?;
    }
    match (found.is_empty(), pinned) {
        (false, _) => Ok(found),
        (true, None) => Err(Kind::Absent.because("there are none")),
        (true, Some(namespace)) => {
            let key = search.key;
            Err(Kind::Failed.because(format!("there are none in {namespace}; check {key}")))
        }
    }
}

/// Returns the companion's pods in which a container has started or ended since [`pods`] found them
/// in `namespace`.
pub(crate) async fn changed_pods(
    context: &Context,
    name: &str,
    namespace: &str,
) -> Result<Pods, Failure> {
    let search = Search::new(context, name)?;
    let queries = match Some(namespace) == context.own_namespace() {
        true => vec![Query::of("pods").in_area(context.area()?)],
        false => search.queries().collect(),
    };
    let mut changed = Vec::new();
    for query in queries {
        changed.extend(context.changed_pods(query).await?);
    }
    Ok(search.among(&changed, namespace))
}

impl<'a> Search<'a> {
    fn new(context: &'a Context, name: &str) -> Result<Self, Failure> {
        let key = Companion::namespace_setting(name);
        Ok(Self {
            context,
            companion: context.manifest.find_companion(name).map_err(denied)?,
            pinned: context.settings.get(&key).filter(|name| !name.is_empty()),
            key,
        })
    }

    fn queries(&self) -> impl Iterator<Item = Query> {
        self.companion.pods.iter().map(|selector| Query {
            labels: selector.as_str().to_owned(),
            namespace: self.pinned.cloned(),
            ..Query::of("pods")
        })
    }

    /// Picks the companion's pods, and tells the run which labelled pods may be recorded.
    fn among<'p>(&self, pods: impl IntoIterator<Item = &'p PodSummary>, namespace: &str) -> Pods {
        let mut verdicts = self.context.run.is_companion.lock();
        let mut found = Pods::new();
        for pod in pods {
            if self.companion.matches(&pod.labels) {
                let id = (pod.namespace.clone(), pod.name.clone());
                *verdicts.entry(id).or_default() |= pod.namespace == namespace;
                if pod.namespace == namespace {
                    found.insert(pod.name.clone(), pod.clone());
                }
            }
        }
        found
    }

    /// Any tenant can label a pod, so a namespace counts only if the user has named it or a
    /// DaemonSet owns a labelled pod there.
    async fn elsewhere(&self) -> Result<Pods, Failure> {
        let run = &self.context.run;
        // A bundle holds only the labelled pods that passed this check when it was collected.
        let is_proven = self.pinned.is_some() || matches!(run.options.mode, Mode::Replay(_));
        let (mut labelled, mut namespaces) = (Vec::new(), BTreeSet::new());
        for query in self.queries() {
            let list = run.cluster.list(&query).await?;
            let pods: Vec<PodSummary> = list.parse_all()?;
            // Keep these pods out of the recording until their namespace is confirmed.
            self.among(&pods, "");
            match is_proven {
                true => namespaces.extend(pods.iter().map(|pod| pod.namespace.clone())),
                false => namespaces.extend(run.cluster.namespaces_of_daemons(&list).await?),
            }
            labelled.extend(pods);
        }
        let setting = format!("--set {}.{}=NAME", self.context.name(), self.key);
        match Vec::from_iter(namespaces).as_slice() {
            [] if labelled.is_empty() => Ok(Pods::new()),
            [] => Err(Kind::Absent.because(format!(
                "some pods have its labels, but no DaemonSet owns them; if they are its own, \
                 name their namespace with {setting}"
            ))),
            [namespace] => Ok(self.among(&labelled, namespace)),
            several => Err(Kind::Failed.because(format!(
                "they are in the namespaces {}; choose one with {setting}",
                several.join(", ")
            ))),
        }
    }
}
