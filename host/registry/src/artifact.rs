//! A plugin with its signature, and the two files that hold them.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use gather_connect::decode_text;
use gather_policy::{ComponentError, MAX_COMPONENT_BYTES, Manifest, embedded_manifest};

use crate::digest::digest;
use crate::error::{RegistryError, Result, brief};
use crate::files::{read_up_to, write_new};

/// minisign's two comments may take 1 and 8 KiB, so this leaves ample room.
const MAX_SIGNATURE_BYTES: u64 = 32 << 10;

/// A plugin with a valid manifest, and its signature if it has one. The signature is not verified.
pub struct Artifact {
    pub manifest: Manifest,
    /// The digest of the `.wasm` file, which is what a policy pins.
    pub digest: String,
    pub(crate) component: Vec<u8>,
    pub(crate) signature: Option<Vec<u8>>,
}

impl Artifact {
    pub(crate) fn new(
        component: Vec<u8>,
        signature: Option<Vec<u8>>,
    ) -> std::result::Result<Self, ComponentError> {
        Ok(Self {
            manifest: embedded_manifest(&component)?,
            digest: digest(&component),
            component,
            signature,
        })
    }

    pub fn is_signed(&self) -> bool {
        self.signature.is_some()
    }

    /// Reads `path`, and the signature beside it if there is one.
    pub fn read(path: &Path) -> Result<Self> {
        let shown = path.display();
        let component = read_up_to(path, MAX_COMPONENT_BYTES).map_err(|cause| {
            let problem = format!("cannot read the plugin {shown} ({})", brief(cause));
            RegistryError::new(problem, "check the path")
        })?;
        Self::new(component, read_signature(&signature_path(path))?).map_err(|cause| {
            let problem = format!("{shown} is not a plugin, since {cause}");
            RegistryError::new(problem, "give a .wasm file built for gather")
        })
    }

    /// Writes both files or neither, and replaces nothing.
    pub fn save(&self, path: &Path) -> Result<()> {
        Self::check_free(path)?;
        // The signature goes first, so that a signed plugin is never seen without it.
        let beside = signature_path(path);
        if let Some(signature) = &self.signature {
            write_new(&beside, signature)?;
        }
        write_new(path, &self.component).inspect_err(|_| {
            if self.is_signed() {
                let _ = fs::remove_file(&beside);
            }
        })
    }

    /// Fails if `path` or its signature file exists. An old signature counts even if the new plugin
    /// is unsigned, because it would look like that plugin's signature.
    pub fn check_free(path: &Path) -> Result<()> {
        let mut paths = [path.to_owned(), signature_path(path)].into_iter();
        match paths.find(|path| path.symlink_metadata().is_ok()) {
            Some(taken) => Err(RegistryError::new(
                format!("{} already exists", taken.display()),
                "remove it, or name a new file with -o",
            )),
            None => Ok(()),
        }
    }
}

pub fn signature_path(plugin: &Path) -> PathBuf {
    let mut path = plugin.as_os_str().to_owned();
    path.push(".minisig");
    path.into()
}

/// Checks the form of a minisign signature, so that a secret key that was saved under the wrong
/// name is never uploaded.
pub(crate) fn looks_like_signature(bytes: &[u8]) -> bool {
    let text = decode_text(bytes).unwrap_or_default();
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    bytes.len() as u64 <= MAX_SIGNATURE_BYTES
        && matches!(Vec::from_iter(lines)[..], [first, _, third, _]
            if first.starts_with("untrusted comment:") && third.starts_with("trusted comment:"))
}

fn read_signature(path: &Path) -> Result<Option<Vec<u8>>> {
    let shown = path.display();
    let problem = match read_up_to(path, MAX_SIGNATURE_BYTES) {
        Ok(bytes) if looks_like_signature(&bytes) => return Ok(Some(bytes)),
        Ok(_) => format!("{shown} is not a minisign signature"),
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        Err(cause) => format!("cannot read the signature {shown} ({})", brief(cause)),
    };
    let remedy = "sign the plugin again with `minisign -Sm`, or remove that file";
    Err(RegistryError::new(problem, remedy))
}
