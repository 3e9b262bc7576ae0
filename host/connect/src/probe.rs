//! Sends the first request, which checks the address, the certificates and the login at once.

use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, RETRY_AFTER};
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use kube::client::Body;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};
use tower::BoxError;

use crate::error_chain::was_dropped;
use crate::session::Session;
use crate::text::one_line;
use crate::transport::Transport;
use crate::{ConnectError, explain};

const UNKNOWN_VERSION: &str = "unknown";
const MAX_BODY_BYTES: usize = 4 << 20;
/// Seven delays give eight attempts, the same number that later requests get.
const RETRY_DELAYS_MS: [u64; 7] = [200, 400, 800, 1600, 3000, 3000, 3000];
/// Caps the timeout, so that adding it to the current time cannot overflow.
const LONGEST_WAIT: Duration = Duration::from_secs(86_400);

pub(crate) async fn server_version(
    transport: &Transport,
    timeout: Duration,
) -> Result<String, ConnectError> {
    // The login has its own, longer time limit, because it may wait for the user.
    let session = transport.sessions.current(None).await?;
    let probe = Probe {
        transport,
        session: &session,
        timeout,
        deadline: Instant::now() + timeout.min(LONGEST_WAIT),
    };
    let mut response = probe.get("/version").await?;
    if response.status() == StatusCode::NOT_FOUND {
        // Some gateways forward only the resource paths.
        response = probe.get("/api").await?;
    }
    probe.interpret(&response)
}

struct Probe<'a> {
    transport: &'a Transport,
    session: &'a Session,
    timeout: Duration,
    deadline: Instant,
}

impl Probe<'_> {
    async fn get(&self, path: &str) -> Result<Response<Bytes>, ConnectError> {
        let mut delays = RETRY_DELAYS_MS.map(Duration::from_millis).into_iter();
        loop {
            let answer = timeout_at(self.deadline, self.get_once(path))
                .await
                .map_err(|_| explain::timed_out(self.transport, self.timeout))?;
            let (failure, asked_to_wait) = match answer {
                Ok(response) => {
                    let (server, status) = (self.transport.server.to_string(), response.status());
                    if status != StatusCode::TOO_MANY_REQUESTS && !status.is_server_error() {
                        return Ok(response);
                    }
                    (
                        ConnectError::Unavailable { server, status },
                        retry_after(&response),
                    )
                }
                Err(error) => {
                    let failure = explain::no_answer(self.transport, self.session, &*error);
                    if !was_dropped(&*error) {
                        return Err(failure);
                    }
                    (failure, Duration::ZERO)
                }
            };
            let time_left = self.deadline.saturating_duration_since(Instant::now());
            match delays.next().map(|delay| delay.max(asked_to_wait)) {
                Some(delay) if delay < time_left => sleep(delay).await,
                _ => return Err(failure),
            }
        }
    }

    async fn get_once(&self, path: &str) -> Result<Response<Bytes>, BoxError> {
        let request = Request::get(path).header(ACCEPT, "application/json");
        let (parts, body) = request.body(Body::empty())?.into_parts();
        let response = self.transport.send_once(self.session, parts, body).await?;
        let (parts, body) = response.into_parts();
        let body = Limited::new(body, MAX_BODY_BYTES).collect().await?;
        Ok(Response::from_parts(parts, body.to_bytes()))
    }

    fn interpret(&self, response: &Response<Bytes>) -> Result<String, ConnectError> {
        let (server, status) = (self.transport.server.to_string(), response.status());
        let body: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        let message = body["message"].as_str().unwrap_or_default();
        let impersonated = self.transport.impersonation.user.clone();
        match (status, body["gitVersion"].as_str(), impersonated) {
            (StatusCode::OK, Some(version), _) => Ok(one_line(version)),
            (StatusCode::OK, ..) if body["kind"] == "APIVersions" => Ok(UNKNOWN_VERSION.into()),
            (StatusCode::FORBIDDEN, _, Some(user)) if message.contains("cannot impersonate") => {
                Err(ConnectError::ImpersonationDenied { server, user })
            }
            (StatusCode::FORBIDDEN, ..) => Ok(UNKNOWN_VERSION.into()),
            (StatusCode::UNAUTHORIZED, ..) => {
                Err(explain::unauthorized(self.transport, self.session))
            }
            _ => Err(ConnectError::NotKubernetes {
                server,
                status,
                remedy: if status.is_redirection() {
                    "set the kubeconfig's server to the API server's own address, not a redirect"
                } else if status == StatusCode::BAD_REQUEST && !self.transport.server.is_https() {
                    "try https:// in the kubeconfig's server"
                } else {
                    "check the port and path of the kubeconfig's server"
                },
            }),
        }
    }
}

fn retry_after(response: &Response<Bytes>) -> Duration {
    let header = response.headers().get(RETRY_AFTER);
    let seconds = header.and_then(|value| value.to_str().ok()?.parse().ok());
    Duration::from_secs(seconds.unwrap_or(0))
}
