//! Compares what the pods of a node request with what the node can allocate.

use std::collections::BTreeMap;

use gather_kube::{Json, Quantity, age};
use serde_json::Value;

use crate::page::Page;

/// kubectl lists these for every node, whether or not the node has them.
const BASIC_RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

/// A pod that has not terminated. Amounts are pairs of a resource and a quantity, such as
/// `("cpu", "250m")`.
#[derive(Clone, Debug, Default)]
pub struct NodePod {
    pub namespace: String,
    pub name: String,
    /// The creation time, in Unix seconds.
    pub created: i64,
    /// Init containers and sidecars must be in the order of the spec.
    pub containers: Vec<NodeContainer>,
    pub overhead: Vec<(String, String)>,
    /// The pod-level amounts of `spec.resources`. Each replaces the containers' total, as in the
    /// scheduler and in kubectl 1.36. kubectl 1.34 ignores them.
    pub pod_requests: Vec<(String, String)>,
    pub pod_limits: Vec<(String, String)>,
}

/// What one container of a [`NodePod`] asks for.
#[derive(Clone, Debug)]
pub struct NodeContainer {
    pub role: Role,
    /// If a resource is listed more than once, the largest amount counts. During a resize,
    /// kubectl takes the largest of the spec's amount and those in the container's status.
    pub requests: Vec<(String, String)>,
    pub limits: Vec<(String, String)>,
}

/// When a container runs, which decides how its amounts add to the others'.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An init container, which ends before the next container starts.
    Init,
    /// An init container with `restartPolicy: Always`.
    Sidecar,
    App,
}

#[derive(Clone, Default)]
struct Amounts<'a>(BTreeMap<&'a str, Quantity>);

impl<'a> Amounts<'a> {
    fn read(pairs: &'a [(String, String)]) -> Self {
        let mut amounts = Self::default();
        for (resource, text) in pairs {
            amounts.combine(resource, Quantity::parse_or_zero(text), Quantity::larger);
        }
        amounts
    }

    fn get(&self, resource: &str) -> Quantity {
        self.0.get(resource).copied().unwrap_or_default()
    }

    fn combine(&mut self, resource: &'a str, new: Quantity, how: Combine) {
        let amount = self.0.entry(resource).or_default();
        *amount = how(*amount, new);
    }

    fn merge(&mut self, other: &Self, how: Combine) {
        for (resource, amount) in &other.0 {
            self.combine(resource, *amount, how);
        }
    }
}

type Combine = fn(Quantity, Quantity) -> Quantity;

impl NodePod {
    fn requests(&self) -> Amounts<'_> {
        let mut requests = self.peak(|container| &container.requests);
        requests.merge(&Amounts::read(&self.pod_requests), |_, pod_level| pod_level);
        requests.merge(&Amounts::read(&self.overhead), Quantity::plus);
        requests
    }

    fn limits(&self) -> Amounts<'_> {
        let mut limits = self.peak(|container| &container.limits);
        limits.merge(&Amounts::read(&self.pod_limits), |_, pod_level| pod_level);
        // Zero means unlimited, and overhead does not change that.
        limits.merge(&Amounts::read(&self.overhead), |limit, overhead| {
            if limit.is_zero() {
                limit
            } else {
                limit.plus(overhead)
            }
        });
        limits
    }

    /// Returns the most that the containers need at any one time, during or after startup.
    fn peak(&self, amounts_of: fn(&NodeContainer) -> &[(String, String)]) -> Amounts<'_> {
        let [mut running, mut sidecars, mut starting] = <[Amounts<'_>; 3]>::default();
        // Apps are summed first, because a sum is written in its first term's notation.
        let apps = self.containers.iter().filter(|each| each.role == Role::App);
        let others = self.containers.iter().filter(|each| each.role != Role::App);
        for container in apps.chain(others) {
            let mut amounts = Amounts::read(amounts_of(container));
            match container.role {
                Role::App => running.merge(&amounts, Quantity::plus),
                Role::Sidecar => {
                    running.merge(&amounts, Quantity::plus);
                    sidecars.merge(&amounts, Quantity::plus);
                }
                Role::Init => {
                    amounts.merge(&sidecars, Quantity::plus);
                    starting.merge(&amounts, Quantity::larger);
                }
            }
        }
        running.merge(&starting, Quantity::larger);
        running
    }
}

pub(crate) fn write(page: &mut Page, node_status: &Value, pods: &[NodePod], now: i64) {
    let mut available = node_status["allocatable"].pairs();
    if available.is_empty() {
        available = node_status["capacity"].pairs();
    }
    let share = |amounts: &Amounts<'_>, resource: &str| {
        let whole = available.get(resource).copied().unwrap_or_default();
        Share::of(
            amounts.get(resource),
            Quantity::parse_or_zero(whole),
            resource,
        )
    };

    page.field(
        0,
        "Non-terminated Pods",
        &format!("({} in total)", pods.len()),
    );
    page.table_head(&[
        "Namespace",
        "Name",
        "",
        "CPU Requests",
        "CPU Limits",
        "Memory Requests",
        "Memory Limits",
        "Age",
    ]);
    let [mut all_requests, mut all_limits] = <[Amounts<'_>; 2]>::default();
    for pod in pods {
        let (requests, limits) = (pod.requests(), pod.limits());
        let [cpu, memory] = ["cpu", "memory"].map(|resource| {
            [&requests, &limits]
                .map(|amounts| share(amounts, resource).of_pod())
                .join("\t")
        });
        page.row(
            1,
            &[
                &pod.namespace,
                &pod.name,
                "",
                &cpu,
                &memory,
                &age::format(Some(pod.created), now),
            ],
        );
        all_requests.merge(&requests, Quantity::plus);
        all_limits.merge(&limits, Quantity::plus);
    }

    page.line(0, "Allocated resources:");
    page.line(
        1,
        "(Total limits may be over 100 percent, i.e., overcommitted.)",
    );
    page.table_head(&["Resource", "Requests", "Limits"]);
    let totals = [&all_requests, &all_limits];
    let (huge_pages, extended): (Vec<&str>, Vec<&str>) = available
        .keys()
        .filter(|resource| !BASIC_RESOURCES.contains(resource) && **resource != "pods")
        .partition(|resource| resource.starts_with("hugepages-"));
    for resource in BASIC_RESOURCES.into_iter().chain(huge_pages) {
        let [requests, limits] = totals.map(|amounts| share(amounts, resource).of_node());
        page.row(1, &[resource, &requests, &limits]);
    }
    for resource in extended {
        let [requests, limits] = totals.map(|amounts| amounts.get(resource).to_string());
        page.row(1, &[resource, &requests, &limits]);
    }
}

/// An amount, and its percentage of the node's total. There is no percentage if that total is zero.
struct Share {
    amount: Quantity,
    percent: Option<i64>,
}

impl Share {
    fn of(amount: Quantity, whole: Quantity, resource: &str) -> Self {
        let percent = (!whole.is_zero()).then(|| (amount.ratio(whole, resource) * 100.0) as i64);
        Self { amount, percent }
    }

    fn of_node(&self) -> String {
        format!("{} ({}%)", self.amount, self.percent.unwrap_or(0))
    }

    /// In a pod's row kubectl divides by zero, which on x86 gives the lowest integer.
    fn of_pod(&self) -> String {
        format!("{} ({}%)", self.amount, self.percent.unwrap_or(i64::MIN))
    }
}
