//! Answers a registry's `WWW-Authenticate` challenge, with a password or a bearer token.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use form_urlencoded::Serializer;
use http::Method;
use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use http_auth::{ChallengeParser, ChallengeRef};
use serde_json::Value;

use crate::address::Address;
use crate::credential::Credential;
use crate::docker_config;
use crate::error::{RegistryError, Result};
use crate::explain::protocol_error;
use crate::network::{Network, Reply, Request};

pub(crate) struct Login {
    host: String,
    scope: String,
    /// This is looked up at the first challenge, so a public registry works even if the Docker
    /// configuration is broken.
    credential: Option<Credential>,
    pub(crate) authorization: Option<String>,
}

impl Login {
    pub(crate) fn new(host: &str, scope: String) -> Self {
        Self {
            host: host.to_owned(),
            scope,
            credential: None,
            authorization: None,
        }
    }

    pub(crate) fn answer(&mut self, reply: &Reply, network: &Network) -> Result<()> {
        if self.credential.is_none() {
            self.credential = docker_config::find(&self.host, network.deadline)?;
        }
        let offers_basic = find_challenge(reply, "basic").is_some();
        let authorization = match (&self.credential, find_challenge(reply, "bearer")) {
            (Some(Credential::RegistryToken(token)), _) => format!("Bearer {token}"),
            (_, Some(bearer)) => format!("Bearer {}", self.fetch_token(&bearer, network)?),
            _ if offers_basic => self.basic().ok_or_else(|| self.refused())?,
            _ => {
                let how = "asks for a login that is neither basic nor bearer";
                return Err(protocol_error(&reply.url, how));
            }
        };
        self.authorization = Some(authorization);
        Ok(())
    }

    pub(crate) fn refused(&self) -> RegistryError {
        let (host, scope, path) = (&self.host, &self.scope, docker_config::config_path());
        let path = path.display();
        match self.credential {
            None => RegistryError::new(
                format!("{host} wants a login for {scope}, and {path} has none"),
                format!("check the name, or run `docker login {host}`"),
            ),
            Some(_) => RegistryError::new(
                format!("{host} refused the login from {path} for {scope}"),
                format!("check the name and your rights, or run `docker login {host}` again"),
            ),
        }
    }

    /// Masks the credentials in `text`, because some servers quote the request in their errors.
    pub(crate) fn without_secrets(&self, text: &str) -> String {
        let stored = self.credential.as_ref().map(|credential| match credential {
            Credential::Password { password, .. } => password.as_str(),
            Credential::IdentityToken(token) | Credential::RegistryToken(token) => token.as_str(),
        });
        let basic = self.basic();
        let headers = self.authorization.iter().chain(&basic);
        let sent = headers.filter_map(|header| Some(header.split_once(' ')?.1));
        let secrets = sent.chain(stored).filter(|secret| !secret.is_empty());
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }

    fn basic(&self) -> Option<String> {
        let Some(Credential::Password { username, password }) = &self.credential else {
            return None;
        };
        let encoded = STANDARD.encode(format!("{username}:{password}"));
        Some(format!("Basic {encoded}"))
    }

    fn fetch_token(&self, challenge: &ChallengeRef<'_>, network: &Network) -> Result<String> {
        let realm = parameter(challenge, "realm").and_then(|realm| Address::parse(&realm));
        let realm =
            realm.ok_or_else(|| protocol_error(&network.base, "names no usable token server"))?;
        let service = parameter(challenge, "service");
        let mut pairs = vec![("scope", self.scope.as_str())];
        pairs.extend(service.as_deref().map(|service| ("service", service)));
        let reply = if let Some(Credential::IdentityToken(token)) = &self.credential {
            pairs.extend([
                ("grant_type", "refresh_token"),
                ("client_id", "gpu-gather"),
                ("refresh_token", token.as_str()),
            ]);
            let form = Serializer::new(String::new()).extend_pairs(pairs).finish();
            let request = Request {
                header: Some((CONTENT_TYPE, "application/x-www-form-urlencoded")),
                body: form.as_bytes(),
                ..Request::new(Method::POST, realm)
            };
            network.send(&request, None)?
        } else {
            let url = realm.with_query(&pairs);
            network.send(&Request::new(Method::GET, url), self.basic().as_deref())?
        };
        if matches!(reply.status.as_u16(), 400 | 401 | 403) {
            return Err(self.refused());
        }
        let answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let field = |name| answer.get(name)?.as_str().filter(|token| !token.is_empty());
        let token = field("token").or(field("access_token"));
        token.map(str::to_owned).ok_or_else(|| {
            let problem = format!("{} gave no token ({})", reply.url, reply.status);
            RegistryError::new(problem, "try again, or tell the registry's administrator")
        })
    }
}

/// Returns the reply's challenge for `scheme`. One header may hold several challenges.
fn find_challenge<'a>(reply: &'a Reply, scheme: &str) -> Option<ChallengeRef<'a>> {
    let headers = reply.headers.get_all(WWW_AUTHENTICATE).iter();
    headers
        .filter_map(|header| header.to_str().ok())
        .flat_map(|header| ChallengeParser::new(header).map_while(std::result::Result::ok))
        .find(|challenge| challenge.scheme.eq_ignore_ascii_case(scheme))
}

fn parameter(challenge: &ChallengeRef<'_>, name: &str) -> Option<String> {
    let mut parameters = challenge.params.iter();
    let (_, value) = parameters.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value.to_unescaped())
}
