//! Where a run gets its answers: a cluster, or an earlier bundle.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use gather_bundle::{ClusterInfo, Folder, Recording, Stored};
use gather_cluster::{Cluster, ObjectFilter, Source};
use gather_connect::ConnectOptions;
use gather_redact::Redactor;
use gather_runtime::{Mode, Replay};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::flags::RunFlags;

const CONCURRENCY: usize = 32;
const SILENCE: Duration = Duration::from_secs(30);
const FIRST_ANSWER: Duration = Duration::from_secs(15);
/// More than the default pools use, and less than macOS refuses.
const WANTED_OPEN_FILES: u64 = 8192;

pub(crate) struct Origin {
    pub(crate) mode: Mode,
    pub(crate) info: ClusterInfo,
    /// The kubeconfig's.
    pub(crate) context: Option<String>,
}

pub(crate) async fn cluster(
    flags: &RunFlags,
    folder: &Folder,
    redactor: Option<Redactor>,
) -> Result<(Cluster, Origin)> {
    let (source, origin) = match &flags.cluster.replay {
        Some(bundle) => replayed(bundle, folder)?,
        None => live(flags).await?,
    };
    let filter = |redactor: Redactor| -> ObjectFilter { Box::new(move |o| redactor.object(o)) };
    let options = gather_cluster::Options {
        concurrency: (flags.pace.concurrency).map_or(CONCURRENCY, |count| count.get().into()),
        open_files: raise_open_files_limit(),
        silence: flags.pace.command_timeout.unwrap_or(SILENCE),
        scratch: folder.scratch_file()?,
        filter: redactor.map(filter),
    };
    Ok((Cluster::new(source, options), origin))
}

async fn live(flags: &RunFlags) -> Result<(Source, Origin)> {
    let connection = gather_connect::connect(&ConnectOptions {
        kubeconfig: flags.cluster.kubeconfig.clone(),
        context: flags.cluster.context.clone(),
        impersonate: flags.cluster.impersonate.clone(),
        impersonate_groups: flags.cluster.impersonate_groups.clone(),
        timeout: Some(flags.pace.command_timeout.unwrap_or(FIRST_ANSWER)),
    })
    .await?;
    let origin = Origin {
        mode: if flags.cluster.dry_run {
            Mode::DryRun
        } else {
            Mode::Live
        },
        info: ClusterInfo {
            version: connection.version,
            server: connection.server,
            ..ClusterInfo::default()
        },
        context: connection.context,
    };
    Ok((Source::Live(connection.client), origin))
}

fn replayed(path: &Path, folder: &Folder) -> Result<(Source, Origin)> {
    let stored = Stored::open(path)?;
    stored.check_unchanged()?;
    let replay = Arc::new(Replay::new(Recording::load(
        &stored,
        folder.scratch_file()?,
    )?));
    let origin = Origin {
        mode: Mode::Replay(replay.clone()),
        info: stored.manifest().cluster.clone(),
        context: None,
    };
    Ok((
        Source::Replayed(Box::new(move |query| replay.objects(query))),
        origin,
    ))
}

/// Gives the limit that holds afterwards. Every request under way is a connection of its own.
fn raise_open_files_limit() -> usize {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(WANTED_OPEN_FILES);
    let raised = Rlimit {
        current: Some(wanted),
        ..limit
    };
    let current = limit.current.unwrap_or(u64::MAX);
    let now = match current < wanted && setrlimit(Resource::Nofile, raised).is_ok() {
        true => wanted,
        false => current,
    };
    now.try_into().unwrap_or(usize::MAX)
}
