//! The ClusterPolicy and every NVIDIADriver.

use gather_sdk::{File, Query, Result, report};

gather_sdk::collector!(collect);

fn collect() -> Result {
    Query::new("nvidiadrivers.nvidia.com").save_yaml_if_any("nvidiadrivers.yaml");

    let policies = Query::new("clusterpolicies.nvidia.com");
    let listing = policies.fetch();
    // A policy that could not be read is not a missing one.
    let names = match listing.names() {
        // Without the operator, a cluster needs no policy.
        Err(failure) if failure.is_absent() && report::target_namespace().is_none() => {
            return Ok(());
        }
        Err(failure) if failure.is_absent() => Vec::new(),
        names => names?,
    };
    match names.as_slice() {
        [] => File::save("cluster_policy.missing", "", &[&listing.job()]),
        [name] => drop(policies.named(name).save_yaml("cluster_policy.yaml")),
        _ => drop(policies.save_yaml("cluster_policy.yaml")),
    }
    Ok(())
}
