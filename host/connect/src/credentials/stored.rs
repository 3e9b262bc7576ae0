//! Reads credentials that are stored in the kubeconfig or in files that it names.

use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};

use super::value::{Credentials, bearer};
use crate::ConnectError;
use crate::kubeconfig::User;
use crate::network::Login;
use crate::text::read_text;
use crate::tls::Identity;

/// Credential files can be rotated during a run. The kubelet does so with a pod's token.
const REREAD_AFTER: SignedDuration = SignedDuration::from_mins(1);

pub(crate) struct Stored {
    user: User,
    url_login: Option<HeaderValue>,
    last: Option<Credentials>,
}

impl Stored {
    pub(super) fn new(user: &User, url_login: Option<HeaderValue>) -> Self {
        Self {
            user: user.clone(),
            url_login,
            last: None,
        }
    }

    /// If a file is missing or half written, the previous credentials stay in use.
    pub(super) fn read(&mut self) -> Result<Credentials, ConnectError> {
        let mut credentials = self
            .read_files()
            .or_else(|error| self.last.take().ok_or(error))?;
        credentials.renew_at = Some(Timestamp::now() + REREAD_AFTER);
        self.last = Some(credentials.clone());
        Ok(credentials)
    }

    fn read_files(&self) -> Result<Credentials, ConnectError> {
        Ok(Credentials {
            authorization: self.url_login.clone().or(self.user.authorization()?),
            identity: self.user.identity()?,
            renew_at: None,
        })
    }
}

impl User {
    fn authorization(&self) -> Result<Option<HeaderValue>, ConnectError> {
        if self.has_password() {
            let login = Login {
                username: self.username.to_string(),
                password: self.password.to_string(),
            };
            return Ok(Some(login.basic_header()));
        }
        // `tokenFile` takes precedence. `token` is the fallback if the file cannot be read.
        let token = match (self.read_token_file(), self.token.given()) {
            (Some(Ok(token)), _) => token,
            (_, Some(token)) => token.to_owned(),
            (Some(Err(error)), None) => return Err(error),
            (None, None) => return Ok(None),
        };
        bearer(&token, &self.origin.subject).map(Some)
    }

    fn read_token_file(&self) -> Option<Result<String, ConnectError>> {
        let path = self.token_file.given()?;
        let token = read_text(&self.origin.resolve(path)).and_then(|token| match token.trim() {
            "" => Err(std::io::Error::other("it is empty")),
            _ => Ok(token),
        });
        Some(token.map_err(|error| self.origin.unreadable("tokenFile", path, &error)))
    }

    pub(super) fn identity(&self) -> Result<Option<Identity>, ConnectError> {
        let origin = &self.origin;
        let (path, data) = (&self.client_certificate, &self.client_certificate_data);
        let Some(chain) = origin.pem("client-certificate", path, data)? else {
            return Ok(None);
        };
        let key = origin.pem("client-key", &self.client_key, &self.client_key_data)?;
        let key = key.ok_or_else(|| {
            let problem = "has a client certificate but no key";
            ConnectError::setting(
                &origin.subject,
                problem,
                "add client-key or client-key-data",
            )
        })?;
        Identity::from_pem(&chain, &key, &origin.subject).map(Some)
    }
}
