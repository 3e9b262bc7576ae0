//! Uploads and downloads one repository's blobs and manifests, and checks their digests.

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, StatusCode};
use serde_json::Value;

use crate::digest::{digest, is_digest};
use crate::error::{RegistryError, Result, brief};
use crate::layout::{Descriptor, MANIFEST_TYPE};
use crate::login::Login;
use crate::network::{Network, Reply, Request};
use crate::options::Options;
use crate::reference::Reference;

/// Requests accept these image types too. Otherwise a registry answers "not found" for the tag of
/// an image, which would mislead the user.
const OTHER_MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json";

#[derive(Clone, Copy)]
pub(crate) enum Access {
    Pull,
    Push,
}

pub(crate) struct Repository<'a> {
    reference: &'a Reference,
    network: Network,
    login: Login,
}

impl<'a> Repository<'a> {
    pub(crate) fn open(
        reference: &'a Reference,
        access: Access,
        options: &Options,
    ) -> Result<Self> {
        let actions = match access {
            Access::Pull => "pull",
            Access::Push => "pull,push",
        };
        let scope = format!("repository:{}:{actions}", reference.repository);
        Ok(Self {
            reference,
            network: Network::new(reference, options)?,
            login: Login::new(&reference.host, scope),
        })
    }

    pub(crate) fn get_manifest(&mut self) -> Result<Vec<u8>> {
        let types = format!("{MANIFEST_TYPE}, {OTHER_MANIFEST_TYPES}");
        let reply = self.send_checked(&Request {
            header: Some((ACCEPT, &types)),
            ..self.manifest_request(Method::GET)?
        })?;
        if let Some(expected) = self.reference.digest.as_deref().or(claimed_digest(&reply)) {
            self.verify("manifest", &reply.body, expected)?;
        }
        Ok(reply.body)
    }

    pub(crate) fn get_blob(&mut self, blob: &Descriptor) -> Result<Vec<u8>> {
        let reply = self.send_checked(&Request {
            limit: blob.size,
            ..self.request(Method::GET, &format!("blobs/{}", blob.digest))?
        })?;
        self.verify("component", &reply.body, &blob.digest)?;
        Ok(reply.body)
    }

    pub(crate) fn put_blob(&mut self, bytes: &[u8]) -> Result<()> {
        let digest = digest(bytes);
        let exists = self.request(Method::HEAD, &format!("blobs/{digest}"))?;
        if self.send(&exists)?.status == StatusCode::OK {
            return Ok(());
        }
        let started = self.send_checked(&self.request(Method::POST, "blobs/uploads/")?)?;
        let url = started.location()?.with_query(&[("digest", &digest)]);
        self.send_checked(&Request {
            header: Some((CONTENT_TYPE, "application/octet-stream")),
            body: bytes,
            ..Request::new(Method::PUT, url)
        })?;
        Ok(())
    }

    pub(crate) fn put_manifest(&mut self, bytes: &[u8]) -> Result<()> {
        let reply = self.send_checked(&Request {
            header: Some((CONTENT_TYPE, MANIFEST_TYPE)),
            body: bytes,
            ..self.manifest_request(Method::PUT)?
        })?;
        claimed_digest(&reply).map_or(Ok(()), |stored| self.verify("manifest", bytes, stored))
    }

    fn manifest_request(&self, method: Method) -> Result<Request<'static>> {
        self.request(method, &format!("manifests/{}", self.reference.version()))
    }

    fn request(&self, method: Method, path: &str) -> Result<Request<'static>> {
        let path = format!("/v2/{}/{path}", self.reference.repository);
        let url = self.network.base.join(&path);
        let url = url.ok_or_else(|| RegistryError::new("the reference is invalid", "correct it"));
        Ok(Request::new(method, url?))
    }

    /// Sends a request, and logs in and retries after a 401. Only the registry itself can ask for a
    /// login or receive one, not a server that it redirects to.
    fn send(&mut self, request: &Request<'_>) -> Result<Reply> {
        let to_registry = request.url.same_origin(&self.network.base);
        let attempt = |this: &Self| {
            let authorization = this.login.authorization.as_deref();
            let authorization = authorization.filter(|_| to_registry);
            this.network.send(request, authorization)
        };
        let reply = attempt(self)?;
        let challenged = reply.status == StatusCode::UNAUTHORIZED;
        if !(challenged && self.is_from_registry(&reply)) {
            return Ok(reply);
        }
        self.login.answer(&reply, &self.network)?;
        attempt(self)
    }

    /// Like `send`, but anything other than success is an error.
    fn send_checked(&mut self, request: &Request<'_>) -> Result<Reply> {
        let reply = self.send(request)?;
        let remedy = match reply.status.as_u16() {
            200..=299 => return Ok(reply),
            401 if self.is_from_registry(&reply) => return Err(self.login.refused()),
            403 => "check your login and its rights",
            404 => "check the repository and the tag or digest",
            429 | 500.. => "try again later",
            _ => "ask the registry's administrator",
        };
        let errors: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let words = errors["errors"][0]["message"].as_str();
        let words = words.map(|words| format!(" ({})", brief(self.login.without_secrets(words))));
        let (url, status, words) = (reply.url, reply.status, words.unwrap_or_default());
        let problem = format!("{url} answered {status}{words} for {}", self.reference);
        Err(RegistryError::new(problem, remedy))
    }

    fn is_from_registry(&self, reply: &Reply) -> bool {
        reply.url.same_origin(&self.network.base)
    }

    fn verify(&self, what: &str, bytes: &[u8], expected: &str) -> Result<()> {
        let (found, reference) = (digest(bytes), self.reference);
        if found == expected {
            return Ok(());
        }
        Err(RegistryError::new(
            format!("the {what} of {reference} has the digest {found}, not {expected}"),
            "it was damaged or changed, so tell the registry's administrator",
        ))
    }
}

fn claimed_digest(reply: &Reply) -> Option<&str> {
    let claimed = reply.header("docker-content-digest");
    claimed.filter(|digest| is_digest(digest))
}
