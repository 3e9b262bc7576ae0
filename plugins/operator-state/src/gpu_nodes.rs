//! The names of the cluster's GPU nodes.

use gather_sdk::{Query, Result};

pub(crate) struct GpuNodes {
    /// The names are sorted.
    pub(crate) names: Vec<String>,
    pub(crate) nodes_in_cluster: usize,
}

impl GpuNodes {
    pub(crate) fn find() -> Result<Self> {
        let listing = Query::new("nodes").fetch();
        let gpu_nodes = listing.nodes()?.filter(|node| node.gpu);
        let mut names: Vec<String> = gpu_nodes.map(|node| node.name).collect();
        names.sort();
        Ok(Self {
            names,
            nodes_in_cluster: listing.names()?.len(),
        })
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        let found = self.names.binary_search_by(|it| it.as_str().cmp(name));
        found.is_ok()
    }

    pub(crate) fn query(&self) -> Query {
        Query::new("nodes").only(&self.names)
    }
}
