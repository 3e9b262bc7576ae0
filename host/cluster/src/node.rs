//! What a run learns about one node while it works.

use std::sync::OnceLock;

use tokio::sync::SetOnce;

use crate::health::Health;

#[derive(Default)]
pub struct Node {
    pub(crate) kubelet_health: Health,
    sick: SetOnce<()>,
    unkillable: OnceLock<String>,
}

impl Node {
    pub(crate) fn mark_sick(&self) {
        let _ = self.sick.set(());
    }

    /// Completes once a fetched list has shown the node to be sick, which may be never.
    pub(crate) async fn found_sick(&self) {
        self.sick.wait().await;
    }

    /// Describes the first process on the node that survived SIGKILL, if there is one.
    pub(crate) fn unkillable(&self) -> Option<&str> {
        self.unkillable.get().map(String::as_str)
    }

    /// Records a process that survived SIGKILL. No GPU command runs on the node after that.
    pub fn note_unkillable(&self, process: &str) {
        self.unkillable.get_or_init(|| process.to_owned());
    }
}
