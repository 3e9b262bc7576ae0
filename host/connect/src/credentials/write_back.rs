//! Saves a rotated OIDC refresh token. This is the only change that `gather` makes to a kubeconfig.
//!
//! When an issuer sends a new refresh token, the old one stops working. If the new one were not
//! saved, the user would be logged out of kubectl. Comments and layout in the file are kept.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::kubeconfig::{Document, parse};

const KEY: &str = "refresh-token";

pub(super) fn save_refresh_token(kubeconfig: &Path, old: &str, new: &str) {
    if let Err(error) = with_lock_file(kubeconfig, || rewrite(kubeconfig, old, new)) {
        tracing::warn!(
            "the new OIDC refresh token could not be saved in {} ({error}); \
             you may have to log in again",
            kubeconfig.display()
        );
    }
}

/// Runs `action` while holding the lock file that kubectl also uses.
fn with_lock_file(kubeconfig: &Path, action: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    // The kubeconfig may be a pipe, and opening that a second time would block.
    if !kubeconfig.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let lock = kubeconfig.with_added_extension("lock");
    File::create_new(&lock)?;
    let outcome = action();
    fs::remove_file(&lock).and(outcome)
}

fn rewrite(kubeconfig: &Path, old: &str, new: &str) -> io::Result<()> {
    let updated = replaced(&fs::read_to_string(kubeconfig)?, old, new)
        .ok_or_else(|| io::Error::other("the old one is not there in a plain form"))?;
    // Writing in place keeps links, owner and mode. Truncating last means the file is never empty.
    let mut file = File::options().write(true).open(kubeconfig)?;
    file.write_all(updated.as_bytes())?;
    file.set_len(updated.len() as u64)
}

/// Returns `text` with the refresh token replaced, or `None` if that cannot be done safely.
fn replaced(text: &str, old: &str, new: &str) -> Option<String> {
    let mut parts = text.split(KEY);
    let mut updated = parts.next()?.to_owned();
    for part in parts {
        let value = part.trim_start_matches(|c: char| c.is_whitespace() || "\"':>|-".contains(c));
        updated += KEY;
        updated += &match value.strip_prefix(old) {
            Some(rest) if rest.is_empty() || rest.starts_with(ends_a_value) => {
                [&part[..part.len() - value.len()], new, rest].concat()
            }
            _ => part.to_owned(),
        };
    }
    // Parse the result, because the new token may need different quoting than the old one.
    let document: Document = parse(updated.as_bytes()).ok()?;
    let providers = document
        .users
        .iter()
        .flat_map(|entry| &entry.user.auth_provider);
    let mut tokens = providers.filter_map(|provider| provider.config.get(KEY));
    tokens.any(|token| token.as_str() == new).then_some(updated)
}

fn ends_a_value(c: char) -> bool {
    c.is_whitespace() || "\"',}".contains(c)
}

#[cfg(test)]
mod tests {
    use super::replaced;

    fn kubeconfig(first: &str, second: &str) -> String {
        let user =
            |token| format!("- user: {{auth-provider: {{config: {{refresh-token: {token}}}}}}}\n");
        format!("# old is gold\nusers:\n{}{}", user(first), user(second))
    }

    #[test]
    fn only_the_old_token_changes() {
        for (before, after) in [("old", "new"), ("'old'", "'new'"), ("\"old\"", "\"new\"")] {
            let updated = replaced(&kubeconfig(before, "older"), "old", "new");
            assert_eq!(updated, Some(kubeconfig(after, "older")));
        }
    }

    #[test]
    fn a_change_that_would_not_read_back_is_not_made() {
        assert_eq!(replaced(&kubeconfig("old", "other"), "old", "a}: [b"), None);
        assert_eq!(replaced(&kubeconfig("gone", "other"), "old", "new"), None);
    }
}
