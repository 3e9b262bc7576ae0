//! `gather run`: checks the plugins, connects, collects, diagnoses, archives and prints a summary.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use gather_bundle::{Bundle, Choices, ClusterInfo, Folder, PluginInfo, RunInfo, ToolInfo};
use gather_cluster::Cluster;
use gather_redact::Redactor;
use gather_runtime::{Assignment, DebugOptions};

use crate::console::{self, Display};
use crate::exit::{Exit, Usage};
use crate::plugins::Loaded;
use crate::run::connect::Origin;
use crate::run::flags::RunFlags;
use crate::run::options::RunOptions;
use crate::run::resume::Earlier;
use crate::run::stop::Stop;
use crate::run::{connect, diagnose, dry_run, must_gather, packing, scope, summary, targets};
use crate::vetting::Site;
use crate::{invocation, memory};

/// These threads hash and compress; more of them would only take memory.
const BLOCKING_THREADS: usize = 12;

struct Collected {
    bundle: Bundle,
    origin: Origin,
    stop: Stop,
}

pub(crate) fn run(mut flags: RunFlags) -> Result<Exit> {
    let started = Instant::now();
    must_gather::fill_in(&mut flags)?;
    let address = flags.pace.pprof_bind_address.as_ref();
    let profiles = address.map(gather_profile::Server::start).transpose()?;
    let earlier = Earlier::resume(&mut flags)?;
    let mut plugins = earlier.choose_plugins(&flags)?;
    let site = Site::load(&flags.plugins.policy)?;
    if flags.cluster.debug_pods {
        site.allow_debug_pods()?;
    }
    let masking = site.masking(flags.output.no_redact, flags.output.redact_rules.as_deref())?;
    let redactor = masking.redactor;
    let choices = Choices {
        rules_sha256: masking.rules_sha256,
        ..earlier.next_choices(&flags, &plugins, redactor.as_ref())
    };
    site.vet(&mut plugins)?;
    let is_analyzer = |loaded: &Loaded| loaded.plugin.manifest.is_analyzer();
    let (mut analyzers, plugins): (Vec<_>, Vec<_>) = plugins.into_iter().partition(is_analyzer);
    if plugins.is_empty() {
        let advice = "only analyzers are chosen; add a collector, or use `gather analyze BUNDLE`";
        return Err(Usage(advice.into()).into());
    }
    let run = RunOptions::resolve(flags)?;
    if run.cluster.dry_run {
        analyzers.clear();
    }
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(BLOCKING_THREADS)
        .enable_all()
        .build()?;
    let display = Display::install();
    if let Some(server) = &profiles {
        tracing::info!("Profiles are at http://{}/debug/pprof/", server.address());
    }
    let collecting = collect(&run, &earlier, choices, plugins, redactor.clone(), display);
    let collected = runtime.block_on(collecting);
    memory::release_free_pages();
    // Keep the async runtime until the bundle is written, so that a second Ctrl-C still works.
    let finished = collected.and_then(
        |Collected {
             bundle,
             origin,
             stop,
         }| {
            let (info, context) = (&origin.info, origin.context.as_deref());
            // A shard gets no diagnosis. It has only some nodes and usually no cluster state, so
            // its findings would mislead.
            analyzers.retain(|_| info.shard.is_none());
            let limits = diagnose::Limits {
                plugin_timeout: run.plugin_timeout,
                stop: stop.token,
            };
            let diagnosis = diagnose::run(&bundle, info, analyzers, redactor.as_ref(), &limits);
            if !run.cluster.dry_run {
                tracing::info!("Writing the bundle");
            }
            Ok((packing::finish(&bundle, &run.packing, context)?, diagnosis))
        },
    );
    runtime.shutdown_timeout(Duration::ZERO);

    let (finished, diagnosis) = finished?;
    if run.cluster.dry_run {
        return dry_run::print(&finished).map(|()| Exit::Success);
    }
    summary::print(&finished, diagnosis.as_ref(), started.elapsed());
    Ok(Exit::of_bundle(&finished.manifest))
}

async fn collect(
    run: &RunOptions,
    earlier: &Earlier,
    mut choices: Choices,
    plugins: Vec<Loaded>,
    redactor: Option<Redactor>,
    display: Display,
) -> Result<Collected> {
    let stop = Stop::listen(run.timeout)?;
    let mut folder = run.output.open()?;
    if run.packing.anonymize {
        folder.expect_anonymizing()?;
    }
    let prepare = async {
        let (cluster, mut origin) = connect::cluster(run, &folder, redactor.clone()).await?;
        // A replayed or resumed run defaults to the recorded namespace, shard and start time.
        let recorded = match run.cluster.replay {
            Some(_) => origin.info.clone(),
            None => earlier.cluster.clone(),
        };
        let (id, targets) = tokio::join!(
            cluster.identity(),
            targets::resolve(&cluster, run, plugins, &recorded, &mut origin.info)
        );
        let assignments = targets?;
        origin.info.id = id.or(origin.info.id);
        choices.nodes.extend(origin.info.chosen_nodes.drain(..));
        let chosen = run
            .scope
            .choose(&cluster, &assignments, &choices, recorded.shard);
        let chosen = chosen.await?;
        let since = run
            .scope
            .since(cluster.now(), &choices, recorded.since_time())?;
        origin.info.shard = chosen.shard();
        origin.info.chosen_nodes = chosen.nodes().into_iter().flatten().cloned().collect();
        origin.info.since = since.map(|time| format!("{time:.0}"));
        anyhow::Ok((cluster, assignments, origin, chosen, since))
    };
    let prepared = stop.token.run_until_cancelled(prepare).await;
    let (cluster, assignments, origin, chosen, since) =
        prepared.ok_or_else(|| anyhow!("{} before anything was collected", stop.reason()))??;

    run.scope.record(&mut choices);
    if !earlier.had_all_nodes() {
        choices.nodes.extend(origin.info.chosen_nodes.clone());
    }
    let info = run_info(&assignments, origin.info.clone(), choices);
    let bundle = begin(run, folder, redactor, info, &cluster, &stop)?;
    display.log_to(&bundle);
    announce(run, &bundle, &origin.info);
    scope::announce(&bundle, &chosen, since);
    stop.announce_when_stopped();
    let watched = assignments.iter();
    let watched = watched.map(|a| (a.plugin.name().to_owned(), Arc::clone(&a.progress)));
    let bars = display.show_progress(watched.collect(), &bundle);
    let options = gather_runtime::Options {
        mode: origin.mode.clone(),
        command_timeout: run.command_timeout,
        plugin_timeout: run.plugin_timeout,
        passive: run.passive,
        debug_pods: run.cluster.debug_pods.then(|| DebugOptions {
            image: run.cluster.debug_image.clone(),
            lifetime: run.timeout,
        }),
        busy_nodes: run.busy_nodes,
        chosen,
        since,
        is_for_oc: invocation::is_must_gather(),
        stop: stop.token.clone(),
    };
    gather_runtime::collect(cluster, bundle.clone(), assignments, options).await;
    drop(bars);
    // Under `oc adm must-gather` the timeout also covers the diagnosis, since oc stops waiting.
    if !invocation::is_must_gather() {
        stop.disarm_timeout();
    }
    Ok(Collected {
        bundle,
        origin,
        stop,
    })
}

fn run_info(assignments: &[Assignment], cluster: ClusterInfo, choices: Choices) -> RunInfo {
    let plugins = assignments
        .iter()
        .map(|Assignment { plugin, .. }| PluginInfo {
            name: plugin.name().to_owned(),
            version: plugin.manifest.version.clone(),
            sha256: plugin.sha256.clone(),
        });
    RunInfo {
        tool: ToolInfo {
            name: env!("CARGO_PKG_NAME").to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
        },
        cluster,
        plugins: plugins.collect(),
        choices: Some(Box::new(choices)),
    }
}

fn begin(
    run: &RunOptions,
    folder: Folder,
    redactor: Option<Redactor>,
    info: RunInfo,
    cluster: &Cluster,
    stop: &Stop,
) -> Result<Bundle> {
    let token = stop.token.clone();
    let options = gather_bundle::Options {
        redactor,
        limits: run.limits,
        clock_skew: cluster.clock_skew(),
        on_broken: Box::new(move || token.cancel()),
    };
    let bundle = Bundle::begin(folder, info, options)?;
    must_gather::write_version_file(&bundle)?;
    Ok(bundle)
}

fn announce(run: &RunOptions, bundle: &Bundle, cluster: &ClusterInfo) {
    let doing = match (&run.cluster.replay, run.cluster.dry_run) {
        (Some(_), _) => "Replaying a bundle of",
        (None, true) => "Looking at",
        (None, false) => "Collecting from",
    };
    tracing::info!(
        "{doing} {} (Kubernetes {})",
        cluster.server,
        cluster.version
    );
    let shared = cluster.shared_namespaces.as_deref();
    let is_own = |name: &&String| !shared.unwrap_or_default().contains(name);
    if let Some(namespace) = cluster.namespace.as_ref().filter(is_own) {
        tracing::info!("The GPU Operator's namespace is {namespace}");
    }
    match shared {
        None => {}
        Some([]) => tracing::info!("Found no GPU Operator and no device plugin"),
        Some(names) => tracing::info!("Found the GPU stack's components in {}", names.join(", ")),
    }
    if !run.cluster.dry_run {
        tracing::info!("Writing to {}", bundle.path().display());
    }
    if bundle.kept_files() > 0 {
        let kept = console::counted(bundle.kept_files(), "whole file");
        tracing::info!("Keeping {kept} from the earlier run");
    }
}
