//! `gather plugin approve`. It only appends to the policy, so existing text and comments are kept.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::Args;
use gather_policy::Policy;

use crate::console::{self, counted};
use crate::exit::{Exit, Usage};
use crate::plugins::{self, Loaded};
use crate::vetting::describe;
use crate::vetting::policy_file::{self, PolicyFile};

const HEADING: &str = "\
# The policy of gather. Only code that is pinned or signed for here runs, with no more than is
# granted. Delete a grant to withhold it, or a whole [[plugin]] with its grants to revoke it.
";

#[derive(Args)]
pub(crate) struct Flags {
    /// Names of default plugins, or .wasm files
    #[arg(value_name = "NAME|FILE", required_unless_present = "defaults")]
    plugins: Vec<PathBuf>,
    /// Approve all default plugins of this binary
    #[arg(long)]
    defaults: bool,
    /// The policy to add to; a new one starts with the default plugins [default:
    /// ~/.config/gpu-gather/policy.toml]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

pub(crate) fn run(flags: Flags) -> Result<Exit> {
    let named = flags.plugins.iter().map(|name| plugins::named(name));
    let named: Vec<Loaded> = named.collect::<Result<_>>()?;
    let path = flags.policy.or_else(policy_file::user_policy_path);
    let path = path.ok_or_else(|| Usage("$HOME is not set; give --policy FILE".into()))?;
    let shown = path.display();
    let cannot_write = |cause: io::Error| {
        anyhow!("cannot write the policy {shown} ({cause}); check the path and its permissions")
    };

    // If the path is a symlink, keep the link and replace its target.
    let real = path
        .canonicalize()
        .or_else(|_| std::path::absolute(&path))
        .map_err(cannot_write)?;
    let folder = real.parent().unwrap_or(&real);
    let _folder_lock = lock_folder(folder).map_err(cannot_write)?;
    let is_new = path.symlink_metadata().is_err();
    let (old_bytes, old) = match is_new {
        true => (HEADING.into(), None),
        false => {
            let bytes = policy_file::read_policy(&path)?;
            let policy = PolicyFile::parse(&path, &bytes)?.policy;
            (bytes, Some(policy))
        }
    };

    let mut all = match is_new || flags.defaults {
        true => plugins::defaults()?,
        false => Vec::new(),
    };
    for loaded in named {
        if all
            .iter()
            .all(|known| known.plugin.sha256 != loaded.plugin.sha256)
        {
            all.push(loaded);
        }
    }
    let entries: String = all
        .iter()
        .map(|loaded| &loaded.plugin)
        .filter(|plugin| {
            old.as_ref()
                .is_none_or(|old| old.pin(&plugin.sha256).is_none())
        })
        .map(|plugin| format!("\n{}", plugin.manifest.policy_entry(&plugin.sha256)))
        .collect();
    if !entries.is_empty() {
        let bytes = appended(old_bytes, &entries)?;
        PolicyFile::parse(&path, &bytes).map_err(|_| {
            anyhow!("cannot add to the policy {shown}; write its plugins as [[plugin]] sections, not as one list")
        })?;
        replace(&real, folder, &bytes).map_err(cannot_write)?;
    }

    if is_new {
        console::result(&format!(
            "Created {shown}. Under it, only what it approves runs."
        ));
    }
    all.iter().for_each(|loaded| report(loaded, old.as_ref()));
    warn_if_system_policy_refuses(&all, &real);
    Ok(Exit::Success)
}

fn report(loaded: &Loaded, old: Option<&Policy>) {
    let (manifest, sha256) = (&loaded.plugin.manifest, &loaded.plugin.sha256);
    let plugin = format!("{} {}", manifest.name, manifest.version);
    if let Some(pin) = old.and_then(|old| old.pin(sha256)) {
        let line = pin.line;
        return console::result(&match manifest.grants().beyond(&pin.grants).len() {
            0 => format!("{plugin} is approved already, at line {line}."),
            count => format!(
                "{plugin} is approved already, with {} withheld; to grant all, delete the entry at line {line} and approve it again.",
                counted(count, "permission")
            ),
        });
    }
    let summary = describe::permission_summary(loaded);
    console::result(&format!(
        "Approved {plugin} (sha256 {sha256}) with {summary}."
    ));
    if let Some(earlier) = old.and_then(|old| old.last_named(&manifest.name)) {
        console::result(&format!(
            "  The entry at line {} still approves other code of that name; its edits were not copied.",
            earlier.line
        ));
    }
}

/// Warns about plugins that the system policy still refuses, because approval here cannot
/// override it.
fn warn_if_system_policy_refuses(all: &[Loaded], written: &Path) {
    let Ok(Some(system)) = policy_file::system_policy() else {
        return;
    };
    let is_other = system.path.canonicalize().is_ok_and(|path| path != written);
    for loaded in all
        .iter()
        .filter(|loaded| is_other && system.admit(loaded).is_err())
    {
        let verdict = describe::verdict(loaded, &system);
        console::result(&format!(
            "On this machine {} is still {verdict}.",
            loaded.plugin.name()
        ));
    }
}

/// Appends `entries`, using the file's own encoding and line endings.
fn appended(mut bytes: Vec<u8>, entries: &str) -> Result<Vec<u8>> {
    let old = gather_connect::decode_text(&bytes)?;
    let mut text = format!("{}{entries}", if old.ends_with('\n') { "" } else { "\n" });
    if old.contains("\r\n") {
        text = text.replace('\n', "\r\n");
    }
    // encoding_rs only decodes UTF-16, so it cannot do this.
    match bytes[..] {
        [0xff, 0xfe, ..] => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
        [0xfe, 0xff, ..] => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        _ => bytes.extend(text.bytes()),
    }
    Ok(bytes)
}

/// Keeps out other writers. It locks the folder because the file is about to be replaced.
fn lock_folder(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let handle = File::open(folder)?;
    // Some network file systems have no locks; there the last writer wins.
    let _ = handle.lock();
    Ok(handle)
}

/// Replaces the file atomically, because a half-written policy could still parse.
fn replace(path: &Path, folder: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut new = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o644))
        .tempfile_in(folder)?;
    if let Ok(old) = path.metadata() {
        if !old.is_file() {
            return Err(io::Error::other("it is not a plain file"));
        }
        // Check that the user may write the file, because a rename ignores its permissions.
        File::options().append(true).open(path)?;
        // This fails unless the user is root or the owner, which is acceptable.
        let _ = fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
        new.as_file().set_permissions(old.permissions())?;
    }
    new.write_all(bytes)?;
    new.as_file().sync_all()?;
    new.persist(path)?;
    Ok(())
}
