//! The fields of a kubeconfig that matter for connecting.
//!
//! Nothing here derives `Debug`, so a credential cannot be logged by accident.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer};

/// A field for which absent, null and empty all mean the same, as they do in Go.
#[derive(Default, Clone)]
pub(crate) struct Field<T>(pub(crate) T);

pub(crate) type Text = Field<String>;
pub(crate) type List<T> = Field<Vec<Field<T>>>;

impl<'de, T: Deserialize<'de> + Default> Deserialize<'de> for Field<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Option::deserialize(deserializer)?.unwrap_or_default()))
    }
}

impl<T> Deref for Field<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl Text {
    /// Returns the text, or `None` if it is empty.
    pub(crate) fn given(&self) -> Option<&str> {
        (!self.0.is_empty()).then_some(&self.0)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Document {
    pub(crate) kind: Text,
    pub(crate) current_context: Text,
    pub(crate) clusters: List<Entry>,
    pub(crate) contexts: List<Entry>,
    pub(crate) users: List<Entry>,
}

/// An item of `clusters`, `contexts` or `users`. Only the field that matches its list is used.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Entry {
    pub(crate) name: Text,
    pub(crate) cluster: Field<Cluster>,
    pub(crate) context: Field<Context>,
    pub(crate) user: Field<User>,
}

#[derive(Default, Clone, Deserialize)]
#[serde(default)]
pub(crate) struct Context {
    pub(crate) cluster: Text,
    pub(crate) user: Text,
    pub(crate) namespace: Text,
}

#[derive(Default, Clone, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Cluster {
    #[serde(skip)]
    pub(crate) origin: Origin,
    pub(crate) server: Text,
    pub(crate) tls_server_name: Text,
    pub(crate) insecure_skip_tls_verify: Field<bool>,
    pub(crate) certificate_authority: Text,
    pub(crate) certificate_authority_data: Text,
    pub(crate) proxy_url: Text,
    pub(crate) disable_compression: Field<bool>,
    pub(crate) extensions: List<Extension>,
}

#[derive(Default, Clone, Deserialize)]
#[serde(default)]
pub(crate) struct Extension {
    pub(crate) name: Text,
    pub(crate) extension: serde_json::Value,
}

#[derive(Default, Clone, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct User {
    #[serde(skip)]
    pub(crate) origin: Origin,
    pub(crate) client_certificate: Text,
    pub(crate) client_certificate_data: Text,
    pub(crate) client_key: Text,
    pub(crate) client_key_data: Text,
    pub(crate) token: Text,
    #[serde(rename = "tokenFile")]
    pub(crate) token_file: Text,
    pub(crate) username: Text,
    pub(crate) password: Text,
    pub(crate) auth_provider: Option<AuthProvider>,
    pub(crate) exec: Option<Exec>,
    #[serde(rename = "as")]
    pub(crate) as_user: Text,
    pub(crate) as_uid: Text,
    pub(crate) as_groups: List<String>,
    pub(crate) as_user_extra: Field<BTreeMap<String, List<String>>>,
}

impl User {
    pub(crate) fn has_certificate(&self) -> bool {
        !self.client_certificate.is_empty() || !self.client_certificate_data.is_empty()
    }

    pub(crate) fn has_token(&self) -> bool {
        !self.token.is_empty() || !self.token_file.is_empty()
    }

    pub(crate) fn has_password(&self) -> bool {
        !self.username.is_empty()
    }
}

#[derive(Default, Clone, Deserialize)]
#[serde(default)]
pub(crate) struct AuthProvider {
    pub(crate) name: Text,
    pub(crate) config: Field<BTreeMap<String, Text>>,
}

#[derive(Default, Clone, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Exec {
    pub(crate) api_version: Text,
    pub(crate) command: Text,
    pub(crate) args: List<String>,
    pub(crate) env: List<Variable>,
    pub(crate) install_hint: Text,
    pub(crate) provide_cluster_info: Field<bool>,
    pub(crate) interactive_mode: Text,
}

#[derive(Default, Clone, Deserialize)]
#[serde(default)]
pub(crate) struct Variable {
    pub(crate) name: Text,
    pub(crate) value: Text,
}

/// Where a cluster or a user was defined.
#[derive(Default, Clone)]
pub(crate) struct Origin {
    /// Its name in error messages, such as `the user "admin"`.
    pub(crate) subject: String,
    pub(crate) file: PathBuf,
}

impl Origin {
    /// Resolves a relative path against the folder of the kubeconfig, not the working directory.
    pub(crate) fn resolve(&self, path: &str) -> PathBuf {
        self.file.parent().unwrap_or(&self.file).join(path)
    }
}
