//! `gather rbac`: prints the least rights that the chosen plugins need, without contacting a
//! cluster.

use anyhow::Result;
use clap::{Args, ValueEnum};
use gather_cluster::Stack;
use gather_cluster::gpu::operator::DEFAULT_NAMESPACE;
use gather_policy::{Companion, Manifest, Rights, Rule, Target, is_namespace_name, shell_line};
use serde_json::{Value, json};

use crate::console;
use crate::exit::{Exit, Usage};
use crate::plugins::{self, Loaded, PluginFlags};
use crate::vetting::Site;

const GROUP: &str = "rbac.authorization.k8s.io";

#[derive(Args)]
pub(crate) struct Flags {
    /// The namespace of the GPU Operator, or else of the device plugin
    #[arg(short, long, value_name = "NAME", default_value = DEFAULT_NAMESPACE, value_parser = label)]
    namespace: String,
    /// The name of the roles and their bindings
    #[arg(long, value_name = "NAME", default_value = "gather", value_parser = label)]
    name: String,
    /// Create this service account and bind the roles to it [default: --name, in -n]
    #[arg(long, value_name = "[NAMESPACE:]NAME", group = "subject", value_parser = account)]
    service_account: Option<(Option<String>, String)>,
    /// Bind the roles to this user instead
    #[arg(long, value_name = "NAME", group = "subject")]
    user: Option<String>,
    /// Bind the roles to this group instead
    #[arg(long, value_name = "NAME", group = "subject")]
    group: Option<String>,
    /// Add the rights to create and delete pods in -n, which `gather --debug-pods` needs
    #[arg(long)]
    debug_pods: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    plugins: PluginFlags,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Yaml,
    Json,
}

pub(crate) fn run(flags: Flags) -> Result<Exit> {
    let mut plugins = plugins::choose(&flags.plugins)?;
    plugins.retain(|loaded| !loaded.is_implicit);
    let site = Site::load(&flags.plugins.policy)?;
    site.narrow(&mut plugins)?;
    let (allowed, refused): (Vec<_>, Vec<_>) =
        plugins.iter().partition(|loaded| loaded.refusal.is_none());
    let mut rights = Rights::default();
    let stack = &flags.namespace;
    if flags.debug_pods {
        site.allow_debug_pods()?;
        rights.add_debug_pods(stack);
    }
    for loaded in &allowed {
        let manifest = &loaded.plugin.manifest;
        rights.add(manifest, target(loaded, stack)?, stack);
        if manifest.needs_stack() && Stack::is_always_shared(stack) {
            rights.add_shared_namespace(stack);
        }
        for (_, namespace) in companions(loaded) {
            namespace.inspect(|namespace| rights.add_companion(namespace));
        }
    }
    let objects = objects(&flags, &rights);
    if let Format::Json = flags.format {
        console::json(&json!({"apiVersion": "v1", "kind": "List", "items": objects}));
        return Ok(Exit::Success);
    }

    console::result(&format!(
        "# The least rights for: {}",
        names(&allowed).join(", ")
    ));
    if !refused.is_empty() {
        console::result(&format!(
            "# Left out, since the policy refuses them: {}",
            names(&refused).join(", ")
        ));
    }
    if let Some(given) = target_flags(&allowed, &flags.namespace) {
        console::result(&format!(
            "# These rights do not allow searching for a namespace, so run gather with: {given}"
        ));
    }
    for (key, _) in (allowed.iter().flat_map(|loaded| companions(loaded))).filter(|c| c.1.is_none())
    {
        console::result(&format!(
            "# For logs from another namespace, add to this command: --set {key}=NAME"
        ));
    }
    for object in &objects {
        let mut yaml = b"---\n".to_vec();
        gather_print::yaml_object(object, &mut yaml)?;
        String::from_utf8(yaml)?.lines().for_each(console::result);
    }
    Ok(Exit::Success)
}

fn names<'a>(plugins: &[&'a Loaded]) -> Vec<&'a str> {
    plugins.iter().map(|loaded| loaded.plugin.name()).collect()
}

/// Returns the namespace that the plugin works in, if it has a target.
fn target<'a>(loaded: &'a Loaded, operator: &'a str) -> Result<Option<&'a str>, Usage> {
    let (name, key) = (loaded.plugin.name(), Manifest::NAMESPACE_SETTING);
    match (&loaded.plugin.manifest.target, loaded.settings.get(key)) {
        (None, _) => Ok(None),
        (Some(Target::GpuOperator), _) => Ok(Some(operator)),
        (Some(Target::Pods(_)), Some(given)) if !given.is_empty() => Ok(Some(given)),
        (Some(Target::Pods(_)), _) => Err(Usage(format!(
            "{name} finds its namespace in the cluster, which this command does not ask; add --set {name}.{key}=NAME"
        ))),
    }
}

/// Returns the `PLUGIN.KEY` that sets each companion's namespace, with its value if it is set.
fn companions(loaded: &Loaded) -> impl Iterator<Item = (String, Option<&String>)> {
    loaded.plugin.manifest.companion.keys().map(|name| {
        let key = Companion::namespace_setting(name.as_str());
        let given = loaded.settings.get(&key).filter(|name| !name.is_empty());
        (format!("{}.{key}", loaded.plugin.name()), given)
    })
}

/// Returns the flags that give a run each plugin's namespace, so that it need not search for one.
fn target_flags(plugins: &[&Loaded], operator: &str) -> Option<String> {
    let flag = |loaded: &&Loaded| {
        let (name, key) = (loaded.plugin.name(), Manifest::NAMESPACE_SETTING);
        Some(match loaded.plugin.manifest.target.as_ref()? {
            Target::GpuOperator => return None,
            Target::Pods(_) => format!("--set {name}.{key}={}", loaded.settings.get(key)?),
        })
    };
    let mut all = std::collections::BTreeSet::from_iter(plugins.iter().filter_map(flag));
    if plugins.iter().any(|it| it.plugin.manifest.needs_stack()) {
        all.insert(shell_line(["-n", operator]));
    }
    (!all.is_empty()).then(|| Vec::from_iter(all).join(" "))
}

fn objects(flags: &Flags, rights: &Rights) -> Vec<Value> {
    let mut all = Vec::new();
    let subject = match (&flags.user, &flags.group) {
        (Some(name), _) => json!({"apiGroup": GROUP, "kind": "User", "name": name}),
        (_, Some(name)) => json!({"apiGroup": GROUP, "kind": "Group", "name": name}),
        (None, None) => {
            let (namespace, name) = flags
                .service_account
                .clone()
                .unwrap_or((None, flags.name.clone()));
            let namespace = namespace.unwrap_or(flags.namespace.clone());
            let metadata = json!({"name": name, "namespace": namespace});
            all.push(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
            json!({"kind": "ServiceAccount", "name": name, "namespace": namespace})
        }
    };
    let name = &flags.name;
    let mut add = |kind: &str, metadata: Value, rules: Vec<Rule>| {
        let version = format!("{GROUP}/v1");
        all.push(
            json!({"apiVersion": version, "kind": kind, "metadata": metadata, "rules": rules}),
        );
        all.push(json!({
            "apiVersion": version,
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": GROUP, "kind": kind, "name": name},
            "subjects": [subject],
        }));
    };
    add("ClusterRole", json!({"name": name}), rights.cluster_rules());
    for (namespace, rules) in rights.namespace_rules() {
        add("Role", json!({"name": name, "namespace": namespace}), rules);
    }
    all
}

fn label(text: &str) -> Result<String, &'static str> {
    match is_namespace_name(text) {
        true => Ok(text.to_owned()),
        false => Err("a name has up to 63 lower-case letters, digits and inner hyphens"),
    }
}

fn account(text: &str) -> Result<(Option<String>, String), &'static str> {
    match text.split_once(':') {
        Some((namespace, name)) => Ok((Some(label(namespace)?), label(name)?)),
        None => Ok((None, label(text)?)),
    }
}
