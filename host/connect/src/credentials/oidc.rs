//! The `oidc` auth-provider. It sends an ID token, and renews it at the issuer when it expires.

use std::sync::Arc;
use std::time::Duration;

use http::header::{AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use http::{HeaderValue, Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::value::{Credentials, bearer, jwt_expiry};
use super::write_back;
use crate::error_chain::root_cause;
use crate::kubeconfig::{AuthProvider, Field, Origin, User};
use crate::network::{self, AGENT, Address, Login, Proxy};
use crate::tls::{self, Identity, Trust};
use crate::{ConnectError, Environment};

const EXPIRY_MARGIN: SignedDuration = SignedDuration::from_secs(10);
const MAX_RESPONSE_BYTES: usize = 1 << 20;

pub(crate) struct Oidc {
    provider: AuthProvider,
    origin: Origin,
    identity: Option<Identity>,
    environment: Environment,
    timeout: Duration,
}

impl Oidc {
    pub(super) fn new(
        provider: &AuthProvider,
        user: &User,
        environment: &Environment,
        timeout: Duration,
    ) -> Result<Self, ConnectError> {
        let remedy = match provider.name.as_str() {
            "oidc" => {
                return Ok(Self {
                    provider: provider.clone(),
                    origin: user.origin.clone(),
                    identity: user.identity()?,
                    environment: environment.clone(),
                    timeout,
                });
            }
            "gcp" => "install gke-gcloud-auth-plugin and fetch the kubeconfig again",
            "azure" => "run `kubelogin convert-kubeconfig`",
            _ => "replace it with an exec plugin",
        };
        let problem = format!(
            "uses the auth-provider {:?}, which kubectl no longer has",
            *provider.name
        );
        Err(ConnectError::setting(&user.origin.subject, problem, remedy))
    }

    pub(super) async fn credentials(&mut self) -> Result<Credentials, ConnectError> {
        if self.renew_at().is_none_or(|time| time <= Timestamp::now()) {
            let timeout = self.timeout;
            tokio::time::timeout(timeout, self.renew())
                .await
                .unwrap_or_else(|_| Err(format!("its issuer did not answer within {timeout:?}")))
                .map_err(|problem| ConnectError::Oidc {
                    user: self.origin.subject.clone(),
                    problem,
                })?;
        }
        Ok(Credentials {
            authorization: Some(bearer(self.setting("id-token"), &self.origin.subject)?),
            identity: self.identity.clone(),
            renew_at: self.renew_at(),
        })
    }

    fn renew_at(&self) -> Option<Timestamp> {
        jwt_expiry(self.setting("id-token"))?
            .checked_sub(EXPIRY_MARGIN)
            .ok()
    }

    fn setting(&self, key: &str) -> &str {
        self.provider.config.get(key).map_or("", |value| value)
    }

    async fn renew(&mut self) -> Result<(), String> {
        for key in ["refresh-token", "idp-issuer-url", "client-id"] {
            if self.setting(key).is_empty() {
                return Err(format!("there is no {key} to renew it with"));
            }
        }
        let issuer = self.setting("idp-issuer-url").trim_end_matches('/');
        let discovery = format!("{issuer}/.well-known/openid-configuration");
        let (status, metadata) = self
            .call(&discovery, Request::builder(), String::new())
            .await?;
        let Some(endpoint) = metadata["token_endpoint"].as_str() else {
            return Err(format!("its issuer names no token endpoint ({status})"));
        };
        let tokens = self.exchange(endpoint).await?;

        let old = self.setting("refresh-token").to_owned();
        let config = &mut self.provider.config.0;
        if let Some(new) = tokens["refresh_token"].as_str()
            && !new.is_empty()
            && new != old
        {
            write_back::save_refresh_token(&self.origin.file, &old, new);
            config.insert("refresh-token".into(), Field(new.into()));
        }
        let token = tokens["id_token"]
            .as_str()
            .ok_or("its issuer sent no new id_token")?;
        config.insert("id-token".into(), Field(token.into()));
        Ok(())
    }

    /// Exchanges the refresh token for new tokens. Some issuers want the client secret in a header
    /// and others in the form, so this tries both, as Go's oauth2 package does.
    async fn exchange(&self, endpoint: &str) -> Result<Value, String> {
        let (id, secret) = (self.setting("client-id"), self.setting("client-secret"));
        let post = || {
            let form = HeaderValue::from_static("application/x-www-form-urlencoded");
            Request::builder().method("POST").header(CONTENT_TYPE, form)
        };
        let escape =
            |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
        let token = escape(self.setting("refresh-token"));
        let mut form = format!("grant_type=refresh_token&refresh_token={token}");

        let login = Login {
            username: escape(id),
            password: escape(secret),
        };
        let in_header = post().header(AUTHORIZATION, login.basic_header());
        let (mut status, mut tokens) = self.call(endpoint, in_header, form.clone()).await?;
        if !status.is_success() {
            form += &format!("&client_id={}", login.username);
            if !secret.is_empty() {
                form += &format!("&client_secret={}", login.password);
            }
            (status, tokens) = self.call(endpoint, post(), form).await?;
        }
        match status.is_success() {
            true => Ok(tokens),
            false => Err(format!("its issuer refused to renew it ({status})")),
        }
    }

    async fn call(
        &self,
        url: &str,
        request: http::request::Builder,
        body: String,
    ) -> Result<(StatusCode, Value), String> {
        let address = Address::parse(url, "https").ok_or("its issuer has an invalid URL")?;
        let pool = self.pool(&address).map_err(|error| match error {
            ConnectError::Setting {
                subject, problem, ..
            } => format!("{subject} {problem}"),
            other => other.to_string(),
        })?;
        let exchange = async {
            let request = request.uri(address.uri()).header(USER_AGENT, AGENT);
            let response = pool
                .request(request.body(body.into_bytes().into())?)
                .await?;
            let status = response.status();
            let body = Limited::new(response.into_body(), MAX_RESPONSE_BYTES);
            let body = body.collect().await?.to_bytes();
            Ok((status, serde_json::from_slice(&body).unwrap_or_default()))
        };
        exchange.await.map_err(|error: tower::BoxError| {
            format!("{address} cannot be reached ({})", root_cause(&*error))
        })
    }

    fn pool(&self, address: &Address) -> Result<network::Pool, ConnectError> {
        let data = self.setting("idp-certificate-authority-data");
        let path = match data {
            "" => self.setting("idp-certificate-authority"),
            _ => "",
        };
        // Unlike other paths, kubectl resolves this one against the working directory.
        let origin = Origin {
            subject: "its auth-provider".into(),
            ..Origin::default()
        };
        let authority = origin.pem("idp-certificate-authority", path, data)?;
        let trust = Arc::new(Trust::new(authority.as_deref(), &origin.subject)?);
        let proxy = Proxy::from_environment(address, &self.environment)?;
        Ok(network::pool(tls::client_config(trust, None), None, proxy))
    }
}
