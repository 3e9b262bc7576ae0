//! The credentials that go with a request, whatever their source.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::HeaderValue;
use jiff::Timestamp;

use crate::ConnectError;
use crate::tls::Identity;

#[derive(Default, Clone)]
pub(crate) struct Credentials {
    pub(crate) authorization: Option<HeaderValue>,
    pub(crate) identity: Option<Identity>,
    /// The time at which new credentials must be fetched. `None` means never.
    pub(crate) renew_at: Option<Timestamp>,
}

impl Credentials {
    /// Returns the token's `exp` claim, if the token is a JWT.
    pub(crate) fn token_expiry(&self) -> Option<Timestamp> {
        jwt_expiry(
            self.authorization
                .as_ref()?
                .to_str()
                .ok()?
                .strip_prefix("Bearer ")?,
        )
    }
}

/// Builds the `Authorization` header. `subject` names the token's owner in an error.
pub(super) fn bearer(token: &str, subject: &str) -> Result<HeaderValue, ConnectError> {
    let text = format!("Bearer {}", token.trim());
    let mut header = HeaderValue::from_bytes(text.as_bytes()).map_err(|_| {
        let problem = "has a token with a line break or control character inside";
        ConnectError::setting(subject, problem, "put the token on one line")
    })?;
    header.set_sensitive(true);
    Ok(header)
}

pub(super) fn jwt_expiry(token: &str) -> Option<Timestamp> {
    let payload = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let claims: serde_json::Value = serde_json::from_slice(&payload).ok()?;
    Timestamp::from_second(claims["exp"].as_f64()? as i64).ok()
}
