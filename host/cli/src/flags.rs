//! The command line.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use gather_profile::BindAddress;
use gather_runtime::BusyNodes;

use crate::plugins::PluginFlags;
use crate::run::scope::ScopeFlags;
use crate::vetting::PolicyFlag;
use crate::{invocation, verbs};

const EXIT_CODES: &str = "\
Exit codes of a run: 0 complete, 3 bundle written with gaps, 1 no bundle, 2 wrong usage.";

/// Collects diagnostics for GPUs on Kubernetes into a redacted bundle.
#[derive(Parser)]
#[command(name = "gather", version, args_conflicts_with_subcommands = true)]
#[command(after_help = EXIT_CODES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) verb: Option<Verb>,
    #[command(flatten)]
    pub(crate) run: Box<RunFlags>,
}

impl Cli {
    /// Exits on wrong usage, and after printing help.
    pub(crate) fn read() -> Self {
        let matches = invocation::with_help_as_typed(Self::command()).get_matches();
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }
}

#[derive(Subcommand)]
pub(crate) enum Verb {
    /// Collect, diagnose and archive a bundle; this is what `gather` alone does
    #[command(after_help = EXIT_CODES)]
    Run(Box<RunFlags>),
    /// Say what is wrong, from a bundle of gather's or of must-gather.sh's
    Analyze(verbs::analyze::Flags),
    /// Let kubectl read a bundle as if it were the cluster
    Serve(verbs::serve::Flags),
    /// Check a bundle against its manifest, and name each changed, missing or extra file
    #[command(
        after_help = "Exit codes: 0 it matches, 1 it does not or cannot be read, 2 wrong usage."
    )]
    Verify {
        /// A bundle's folder or .tar.gz
        bundle: PathBuf,
    },
    /// Copy a bundle, redacting it again, anonymizing it or making it smaller
    Export(ExportFlags),
    /// Join the bundles of a run with --shard into one, and diagnose it
    Merge(verbs::merge::Flags),
    /// Print the least RBAC that the chosen plugins need
    Rbac(verbs::rbac::Flags),
    /// Inspect, approve, write and move plugins
    #[command(subcommand)]
    Plugin(verbs::plugin::Verb),
    /// Print a script that completes gather's verbs and flags in a shell
    Completions { shell: Shell },
    /// For `make dist`
    #[command(hide = true)]
    ManPages { folder: PathBuf },
}

#[derive(Args)]
pub(crate) struct RunFlags {
    #[command(flatten)]
    pub(crate) cluster: ClusterFlags,
    #[command(flatten)]
    pub(crate) scope: ScopeFlags,
    #[command(flatten)]
    pub(crate) plugins: PluginFlags,
    #[command(flatten)]
    pub(crate) output: OutputFlags,
    #[command(flatten)]
    pub(crate) pace: PaceFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct ClusterFlags {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub(crate) kubeconfig: Option<PathBuf>,
    /// The kubeconfig context
    #[arg(long, value_name = "NAME")]
    pub(crate) context: Option<String>,
    /// The GPU Operator's namespace [default: found from the cluster]
    #[arg(short, long, value_name = "NAME", value_parser = namespace)]
    pub(crate) namespace: Option<String>,
    /// The user to impersonate
    #[arg(long = "as", value_name = "USER")]
    pub(crate) impersonate: Option<String>,
    /// A group to impersonate; may be repeated
    #[arg(long = "as-group", value_name = "GROUP", requires = "impersonate")]
    pub(crate) impersonate_groups: Vec<String>,
    /// Answer the plugins from an earlier bundle, with no cluster
    #[arg(long, value_name = "BUNDLE")]
    #[arg(conflicts_with_all = ["kubeconfig", "context", "impersonate", "resume"])]
    pub(crate) replay: Option<PathBuf>,
    /// List what would be read and run, and on which pods; run nothing and write no bundle
    #[arg(long, conflicts_with_all = ["replay", "resume", "anonymize"])]
    pub(crate) dry_run: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Bundle")]
pub(crate) struct OutputFlags {
    /// A new or empty folder; the archive is DIR.tar.gz [default: $ARTIFACT_DIR, or a new folder
    /// in the temporary directory]
    #[arg(short = 'o', long = "output", value_name = "DIR")]
    pub(crate) folder: Option<PathBuf>,
    /// Fetch only what the folder of an earlier run lacks, keeping to that run's choices
    #[arg(long)]
    pub(crate) resume: bool,
    /// With --resume, lift this limit of the earlier run; may be repeated
    #[arg(long, value_name = "LIMIT", value_delimiter = ',', requires = "resume")]
    pub(crate) widen: Vec<Limit>,
    /// Keep passwords, tokens and keys as they are
    #[arg(long, conflicts_with = "anonymize")]
    pub(crate) no_redact: bool,
    /// More redaction rules, in TOML
    #[arg(long, value_name = "FILE", conflicts_with = "no_redact")]
    pub(crate) redact_rules: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) packing: PackingFlags,
    /// The most that one file may hold [default: 8GiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub(crate) file_limit: Option<ByteSize>,
    /// The most that one run may write [default: 256GiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub(crate) bundle_limit: Option<ByteSize>,
}

/// A choice of an earlier run that no other flag can undo.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Limit {
    Passive,
    Nodes,
    Since,
    Plugins,
}

#[derive(Args)]
pub(crate) struct PackingFlags {
    /// Also replace the names of nodes and tenants, addresses, account IDs and serial numbers;
    /// DIR.mapping.json undoes it
    #[arg(long)]
    pub(crate) anonymize: bool,
    /// Keep the archive below this size; healthy nodes' bulk and the oldest lines go first
    #[arg(long, value_name = "SIZE", value_parser = size, conflicts_with = "no_archive")]
    pub(crate) max_size: Option<ByteSize>,
    /// Write only the folder
    #[arg(long)]
    pub(crate) no_archive: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Time and load")]
pub(crate) struct PaceFlags {
    /// Stop after this long, and archive what has been collected [default: 1h; 8m as
    /// /usr/bin/gather]
    #[arg(long, value_name = "DUR", value_parser = duration)]
    pub(crate) timeout: Option<Duration>,
    /// Cap every command and every silent stream [default: each command's own limit, and 30s of
    /// silence]
    #[arg(long, value_name = "DUR", value_parser = duration)]
    pub(crate) command_timeout: Option<Duration>,
    /// How long a plugin may compute, not counting its waits for the cluster
    #[arg(long, value_name = "DUR", default_value = "5m", value_parser = duration)]
    pub(crate) plugin_timeout: Duration,
    /// How many logs, and how many short commands, are under way at once [default: 32]
    #[arg(long, value_name = "N")]
    pub(crate) concurrency: Option<NonZeroU16>,
    /// Run nothing intrusive, such as the bug report
    #[arg(long)]
    pub(crate) passive: bool,
    /// On how many nodes with running GPU pods intrusive work is done at once [default: a tenth,
    /// at least 4]
    #[arg(long, value_name = "N|PERCENT")]
    pub(crate) busy_nodes: Option<BusyNodes>,
    /// Serve gather's own CPU and heap profiles at /debug/pprof; :6060 means all interfaces
    #[arg(long, value_name = "ADDR")]
    pub(crate) pprof_bind_address: Option<BindAddress>,
}

#[derive(Args)]
pub(crate) struct ExportFlags {
    /// A bundle's folder or .tar.gz; it is not changed
    pub(crate) bundle: PathBuf,
    /// A new or empty folder; the archive is DIR.tar.gz
    #[arg(short, long, value_name = "DIR")]
    pub(crate) output: PathBuf,
    /// More redaction rules, in TOML
    #[arg(long, value_name = "FILE")]
    pub(crate) redact_rules: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) packing: PackingFlags,
    #[command(flatten)]
    pub(crate) policy: PolicyFlag,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
}

pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    // A year is as good as for ever, and cannot overflow a clock.
    let year = Duration::from_secs(365 * 24 * 3600);
    let parsed = humantime::parse_duration(text)
        .ok()
        .filter(|d| !d.is_zero());
    parsed
        .map(|d| d.min(year))
        .ok_or("write a time above zero with its unit, such as 30s or 1h30m")
}

fn size(text: &str) -> Result<ByteSize, &'static str> {
    let parsed = text.parse().ok().filter(|size: &ByteSize| size.0 > 0);
    parsed.ok_or("write a size above zero, such as 500MB or 2GiB")
}

fn namespace(text: &str) -> Result<String, &'static str> {
    match gather_policy::is_namespace_name(text) {
        true => Ok(text.to_owned()),
        false => Err("a namespace has up to 63 lower-case letters, digits and inner hyphens"),
    }
}
