//! Chooses which of a user's kinds of credentials to use.

use std::time::Duration;

use super::exec::ExecPlugin;
use super::oidc::Oidc;
use super::stored::Stored;
use super::value::Credentials;
use crate::kubeconfig::User;
use crate::selection::Selection;
use crate::tls::ServerTls;
use crate::{ConnectError, Environment};

pub(crate) enum Source {
    /// The login in the server's URL, or no credentials at all.
    Fixed(Credentials),
    Stored(Box<Stored>),
    Exec(Box<ExecPlugin>),
    Oidc(Box<Oidc>),
}

impl Source {
    /// The order of precedence is kubectl's.
    pub(crate) fn choose(
        selection: &Selection,
        tls: &ServerTls,
        environment: &Environment,
        timeout: Duration,
    ) -> Result<Self, ConnectError> {
        let Selection { server, user, .. } = selection;
        let url_login = server.login.as_ref().map(|login| login.basic_header());
        if !server.is_https() {
            // As in kubectl, the kubeconfig user's credentials are never sent unencrypted.
            return Ok(Self::Fixed(Credentials {
                authorization: url_login,
                ..Credentials::default()
            }));
        }
        reject_conflicts(user)?;
        let has_header = url_login.is_some() || user.has_token() || user.has_password();
        Ok(match (&user.exec, &user.auth_provider) {
            (Some(exec), _) if !has_header && !user.has_certificate() => {
                let plugin = ExecPlugin::new(exec, selection, tls, environment, timeout)?;
                Self::Exec(Box::new(plugin))
            }
            (_, Some(provider)) if !has_header => {
                Self::Oidc(Box::new(Oidc::new(provider, user, environment, timeout)?))
            }
            _ => Self::Stored(Box::new(Stored::new(user, url_login))),
        })
    }

    pub(crate) async fn fetch(&mut self) -> Result<Credentials, ConnectError> {
        match self {
            Self::Fixed(credentials) => Ok(credentials.clone()),
            Self::Stored(stored) => stored.read(),
            Self::Exec(plugin) => plugin.run().await,
            Self::Oidc(oidc) => oidc.credentials().await,
        }
    }
}

fn reject_conflicts(user: &User) -> Result<(), ConnectError> {
    let problem = if user.has_token() && user.has_password() {
        "has both a token and a username"
    } else if user.exec.is_some() && user.auth_provider.is_some() {
        "has both exec and auth-provider"
    } else {
        return Ok(());
    };
    Err(ConnectError::setting(
        &user.origin.subject,
        problem,
        "remove one of them",
    ))
}
