//! A client certificate and its key.

use std::sync::Arc;

use jiff::Timestamp;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::CertifiedKey;

use super::crypto::{PROVIDER, certificates, parse, public_key};
use crate::ConnectError;
use crate::error::USE_KUBECTL_PROXY;

#[derive(Clone)]
pub(crate) struct Identity(Arc<CertifiedKey>);

impl Identity {
    pub(crate) fn from_pem(chain: &[u8], key: &[u8], subject: &str) -> Result<Self, ConnectError> {
        let invalid = |problem: &str, remedy| ConnectError::setting(subject, problem, remedy);
        let fetch_again = "fetch the credentials again";
        let chain = certificates(chain);
        let Some(leaf) = chain.first() else {
            return Err(invalid(
                "has a client certificate that is not PEM",
                fetch_again,
            ));
        };
        if String::from_utf8_lossy(key).contains("ENCRYPTED") {
            return Err(invalid(
                "has an encrypted client key",
                "decrypt it with `openssl pkey`",
            ));
        }
        let labelled = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| invalid("has a client key that is not PEM", fetch_again))?;
        // Some tools write the wrong PEM label. Go ignores the label and looks at the key itself.
        let key = PrivateKeyDer::try_from(labelled.secret_der().to_vec()).unwrap_or(labelled);
        let key = PROVIDER.key_provider.load_private_key(key).map_err(|_| {
            let problem = "has a client key that is damaged or is not \
                           RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519";
            invalid(problem, USE_KUBECTL_PROXY)
        })?;

        // rustls has this check too, but it rejects every version 1 certificate.
        let certified = parse(leaf).as_ref().and_then(public_key);
        if let (Some(certified), Some(own)) = (certified, key.public_key())
            && certified != own.as_ref()
        {
            let problem = "has a client key that does not belong to its certificate";
            return Err(invalid(problem, fetch_again));
        }
        Ok(Self(Arc::new(CertifiedKey::new(chain, key))))
    }

    pub(crate) fn not_after(&self) -> Option<Timestamp> {
        let leaf = parse(self.0.cert.first()?)?;
        let end = leaf.tbs_certificate().validity().not_after;
        Timestamp::UNIX_EPOCH
            .checked_add(end.to_unix_duration())
            .ok()
    }

    pub(super) fn key(&self) -> Arc<CertifiedKey> {
        self.0.clone()
    }
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.0.cert == other.0.cert
    }
}
