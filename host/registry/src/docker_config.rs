//! Looks up a registry's login in Docker's `config.json`.
//!
//! The `docker_credential` crate (1.4) cannot be used. It ignores `registrytoken`, prefers `auths`
//! to `credsStore` where Docker does the reverse, and cannot stop a helper that hangs.

use std::collections::BTreeMap;
use std::env;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use gather_connect::decode_text;
use serde::Deserialize;

use crate::credential::Credential;
use crate::error::{RegistryError, Result, brief};
use crate::files::read_up_to;
use crate::helper;
use crate::reference::{DOCKER_HUB, canonical_host};

const MAX_CONFIG_BYTES: u64 = 16 << 20;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Config {
    auths: Option<BTreeMap<String, Option<Entry>>>,
    creds_store: Option<String>,
    cred_helpers: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
struct Entry {
    auth: Option<String>,
    username: Option<String>,
    password: Option<String>,
    identitytoken: Option<String>,
    registrytoken: Option<String>,
}

pub(crate) fn config_path() -> PathBuf {
    let named = env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty());
    let usual = || env::home_dir().unwrap_or("/".into()).join(".docker");
    named.map_or_else(usual, PathBuf::from).join("config.json")
}

/// Asks the host's helper from `credHelpers`, or else the one in `credsStore`. If that has no
/// login, looks in `auths`.
pub(crate) fn find(host: &str, deadline: Instant) -> Result<Option<Credential>> {
    let path = config_path();
    let config = read(&path)?;
    let program = entry_for(host, config.cred_helpers).or(config.creds_store);
    if let Some(name) = non_empty(program) {
        let server = match host {
            DOCKER_HUB => &format!("https://index.{DOCKER_HUB}/v1/"),
            _ => host,
        };
        if let Some(credential) = helper::get(&name, server, &path, deadline)? {
            return Ok(Some(credential));
        }
    }
    let entry = entry_for(host, config.auths).flatten();
    entry.map_or(Ok(None), |entry| entry.credential(host, &path))
}

impl Entry {
    fn credential(self, host: &str, path: &Path) -> Result<Option<Credential>> {
        if let Some(token) = non_empty(self.registrytoken) {
            return Ok(Some(Credential::RegistryToken(token)));
        }
        if let Some(token) = non_empty(self.identitytoken) {
            return Ok(Some(Credential::IdentityToken(token)));
        }
        let login = match non_empty(self.auth) {
            None => non_empty(self.username).zip(self.password),
            Some(encoded) => Some(decode_login(&encoded).ok_or_else(|| {
                let shown = path.display();
                RegistryError::new(
                    format!("the auth of {host} in {shown} is not USER:PASSWORD in base64"),
                    format!("run `docker login {host}` again"),
                )
            })?),
        };
        Ok(login.map(|(username, password)| Credential::Password { username, password }))
    }
}

/// Accepts the final newline and the wrapped lines that `echo USER:PASSWORD | base64` adds.
fn decode_login(encoded: &str) -> Option<(String, String)> {
    let encoded: String = encoded.split_whitespace().collect();
    let bytes = STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).ok()?;
    let (username, password) = str::from_utf8(&bytes).ok()?.split_once(':')?;
    let password = password.trim_end_matches(['\r', '\n']);
    Some((username.to_owned(), password.to_owned()))
}

fn read(path: &Path) -> Result<Config> {
    let unusable = |cause: String| {
        let problem = format!("cannot use {} ({cause})", path.display());
        let remedy = "correct it, or set DOCKER_CONFIG to a folder with another config.json";
        RegistryError::new(problem, remedy)
    };
    let bytes = match read_up_to(path, MAX_CONFIG_BYTES) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
        other => other.map_err(|cause| unusable(brief(cause)))?,
    };
    let text = decode_text(&bytes).map_err(|cause| unusable(cause.to_string()))?;
    if text.trim().is_empty() {
        return Ok(Config::default());
    }
    // serde's own message would quote the value, which may be a password.
    serde_json::from_str(&text).map_err(|cause| {
        let what = match cause.is_data() {
            true => "is not what Docker expects there",
            false => "is not valid JSON",
        };
        let (line, column) = (cause.line(), cause.column());
        unusable(format!("line {line}, column {column} {what}"))
    })
}

/// Returns the entry for `host`. Its key may also be a URL, which older clients write.
fn entry_for<T>(host: &str, entries: Option<BTreeMap<String, T>>) -> Option<T> {
    let names_host = |key: &str| {
        let key = key.trim().to_ascii_lowercase();
        let name = match key.split_once("://") {
            Some((_, rest)) => rest.split('/').next().unwrap_or_default(),
            None => key.trim_end_matches('/'),
        };
        canonical_host(name) == host
    };
    let mut entries = entries?;
    let exact = entries.remove(host);
    exact.or_else(|| Some(entries.into_iter().find(|(key, _)| names_host(key))?.1))
}

fn non_empty(value: Option<String>) -> Option<String> {
    value.filter(|value| !value.is_empty())
}
