//! Caches credentials and renews them. Concurrent requests share a single renewal.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::Mutex;

use crate::ConnectError;
use crate::credentials::{Credentials, Source};
use crate::network::{self, Pool, Proxy};
use crate::tls::{self, ServerTls};

/// The minimum time between two renewals. Without it, a credential plugin would run for every
/// request if it keeps failing, or if a wrong clock makes its tokens look expired.
const RENEWAL_PAUSE: Duration = Duration::from_secs(2);

/// A set of credentials, and the connections that use its client certificate.
pub(crate) struct Session {
    pub(crate) credentials: Credentials,
    pub(crate) pool: Pool,
}

pub(crate) struct SessionCache(Arc<Mutex<State>>);

struct State {
    source: Source,
    tls: ServerTls,
    proxy: Option<Proxy>,
    last: Option<Renewal>,
}

struct Renewal {
    at: Instant,
    outcome: Result<Arc<Session>, ConnectError>,
}

impl SessionCache {
    pub(crate) fn new(source: Source, tls: ServerTls, proxy: Option<Proxy>) -> Self {
        Self(Arc::new(Mutex::new(State {
            source,
            tls,
            proxy,
            last: None,
        })))
    }

    /// Returns a usable session, and renews the credentials first if necessary.
    ///
    /// `refused` is a session that the server has just answered with 401.
    pub(crate) async fn current(
        &self,
        refused: Option<&Arc<Session>>,
    ) -> Result<Arc<Session>, ConnectError> {
        let mut state = self.0.clone().lock_owned().await;
        if let Some(last) = &state.last
            && last.can_be_reused(refused)
        {
            return last.outcome.clone();
        }
        // Renew in a separate task, so that one request's timeout cannot cancel the shared login.
        let renewal = tokio::spawn(async move { state.renew().await });
        match renewal.await {
            Ok(outcome) => outcome,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            // The runtime is shutting down, and is about to drop this future too.
            Err(_) => std::future::pending().await,
        }
    }
}

impl Session {
    fn is_current(&self) -> bool {
        let renew_at = self.credentials.renew_at;
        renew_at.is_none_or(|time| Timestamp::now() < time)
    }
}

impl Renewal {
    fn can_be_reused(&self, refused: Option<&Arc<Session>>) -> bool {
        let usable = |session: &Arc<Session>| {
            session.is_current() && refused.is_none_or(|refused| !Arc::ptr_eq(refused, session))
        };
        self.outcome.as_ref().is_ok_and(usable) || self.at.elapsed() < RENEWAL_PAUSE
    }
}

impl State {
    async fn renew(&mut self) -> Result<Arc<Session>, ConnectError> {
        let old = self.last.take().and_then(|last| last.outcome.ok());
        let outcome = match self.source.fetch().await {
            Ok(credentials) => {
                let pool = self.pool_for(&credentials, old.as_deref());
                Ok(Arc::new(Session { credentials, pool }))
            }
            // Keep unexpired credentials, because the 401 may have come from just one kubelet.
            Err(error) => old.filter(|old| old.is_current()).ok_or(error),
        };
        self.last = Some(Renewal {
            at: Instant::now(),
            outcome: outcome.clone(),
        });
        outcome
    }

    /// Reuses the old pool unless the client certificate changed, because an open connection keeps
    /// the certificate that it was opened with.
    fn pool_for(&self, credentials: &Credentials, old: Option<&Session>) -> Pool {
        match old {
            Some(old) if old.credentials.identity == credentials.identity => old.pool.clone(),
            _ => network::pool(
                tls::client_config(self.tls.trust.clone(), credentials.identity.as_ref()),
                self.tls.name.clone(),
                self.proxy.clone(),
            ),
        }
    }
}
