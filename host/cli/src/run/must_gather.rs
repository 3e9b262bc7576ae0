//! What `oc adm must-gather` expects of its image.

use std::env;
use std::time::Duration;

use anyhow::Result;
use gather_bundle::Bundle;
use gather_cluster::gpu::operator::PRODUCT_NAME;

use super::flags::RunFlags;
use crate::exit::Usage;
use crate::invocation::is_must_gather;

/// oc copies this folder out of the pod.
pub(crate) const FOLDER: &str = "/must-gather";
/// oc gives up after ten minutes, without telling the pod, and then copies nothing.
const TIMEOUT: Duration = Duration::from_secs(8 * 60);

/// Applies oc's time limit and its `MUST_GATHER_SINCE` variables, where the user gave no flag.
pub(crate) fn fill_in(flags: &mut RunFlags) -> Result<(), Usage> {
    if !is_must_gather() || flags.cluster.replay.is_some() {
        return Ok(());
    }
    flags.pace.timeout.get_or_insert(TIMEOUT);
    let scope = &mut flags.scope;
    if !scope.has_since() {
        scope.since_time = variable("MUST_GATHER_SINCE_TIME", super::scope::time)?;
    }
    if !scope.has_since() {
        scope.since = variable("MUST_GATHER_SINCE", crate::flags::duration)?;
    }
    Ok(())
}

pub(crate) fn write_version_file(bundle: &Bundle) -> Result<()> {
    if is_must_gather() {
        let version = env::var("VERSION").ok().filter(|text| !text.is_empty());
        let version = version.as_deref().unwrap_or("N/A");
        let mut file = bundle.version_file();
        file.write(format!("{PRODUCT_NAME}\n{version}\n").as_bytes())?;
        file.close();
    }
    Ok(())
}

fn variable<T>(name: &str, parse: fn(&str) -> Result<T, &'static str>) -> Result<Option<T>, Usage> {
    let Some(text) = env::var_os(name).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let parsed = parse(&text.to_string_lossy());
    parsed
        .map(Some)
        .map_err(|advice| Usage(format!("{name} cannot be {text:?}; {advice}")))
}
