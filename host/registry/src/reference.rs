//! Parses `HOST[:PORT]/REPOSITORY[:TAG][@DIGEST]`. Unlike in Docker, there is no default host.

use std::fmt;
use std::str::FromStr;

use regex::Regex;

use crate::digest::is_digest;
use crate::error::RegistryError;

const HOST: &str = r"^([a-z0-9]([a-z0-9.-]*[a-z0-9])?|\[[0-9a-f:.]+\])(:(?<port>[0-9]+))?$";
const PATH_PART: &str = r"^[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*$";
const TAG: &str = r"^[A-Za-z0-9_][A-Za-z0-9._-]{0,127}$";
const EXAMPLE: &str = "write it like registry.example.com/team/plugin:1.0.0";
pub(crate) const DOCKER_HUB: &str = "docker.io";

#[derive(Clone, Debug)]
pub struct Reference {
    pub(crate) host: String,
    pub(crate) repository: String,
    tag: Option<String>,
    pub(crate) digest: Option<String>,
}

impl Reference {
    pub fn has_digest(&self) -> bool {
        self.digest.is_some()
    }

    /// Returns the tag or digest to request. As in Docker, a digest overrides a tag.
    pub(crate) fn version(&self) -> &str {
        let named = self.digest.as_deref().or(self.tag.as_deref());
        named.unwrap_or("latest")
    }

    /// Returns the host to connect to. Only Docker Hub serves its API under another name.
    pub(crate) fn api_host(&self) -> String {
        match self.host.as_str() {
            DOCKER_HUB => format!("registry-1.{DOCKER_HUB}"),
            host => host.to_owned(),
        }
    }

    pub(crate) fn pinned(&self, digest: String) -> Self {
        Self {
            tag: None,
            digest: Some(digest),
            ..self.clone()
        }
    }
}

impl FromStr for Reference {
    type Err = RegistryError;

    /// Errors do not quote the text, because it may contain a password.
    fn from_str(text: &str) -> Result<Self, RegistryError> {
        let bad = |problem, remedy| RegistryError::new(format!("the reference {problem}"), remedy);
        let text = text.trim();
        let mut schemes = ["oci://", "docker://"].into_iter();
        let text = schemes.find_map(|s| text.strip_prefix(s)).unwrap_or(text);
        if text.contains("://") {
            let remedy = "leave the scheme out, and add --plain-http if the registry has no TLS";
            return Err(bad("is a URL", remedy));
        }
        let (host, rest) = text.split_once('/').unwrap_or(("", text));
        let host = host.to_ascii_lowercase();
        if host.contains('@') {
            return Err(bad("holds a login", "leave it out and use `docker login`"));
        }
        if host != "localhost" && !host.contains(['.', ':']) {
            return Err(bad("names no registry, and there is no default", EXAMPLE));
        }
        let valid = pattern(HOST).captures(&host).is_some_and(|parts| {
            let port = parts.name("port");
            port.is_none_or(|port| port.as_str().parse::<u16>().is_ok())
        });
        if !valid {
            return Err(bad("has an invalid host or port", EXAMPLE));
        }
        let (rest, digest) = split(rest, '@');
        let (repository, tag) = split(rest, ':');
        let part = pattern(PATH_PART);
        if !repository.split('/').all(|name| part.is_match(name)) {
            let remedy = "use lower-case letters and digits, joined by . _ - or /";
            return Err(bad("has an invalid repository name", remedy));
        }
        if tag.is_some_and(|tag| !pattern(TAG).is_match(tag)) {
            let remedy = "use up to 128 letters, digits and . _ -";
            return Err(bad("has an invalid tag", remedy));
        }
        if digest.is_some_and(|digest| !is_digest(digest)) {
            let remedy = "write @sha256: and 64 lower-case hexadecimal digits";
            return Err(bad("has an invalid digest", remedy));
        }
        Ok(Self {
            host: canonical_host(&host).to_owned(),
            repository: repository.to_owned(),
            tag: tag.map(str::to_owned),
            digest: digest.map(str::to_owned),
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.has_digest() { '@' } else { ':' };
        let (host, repository) = (&self.host, &self.repository);
        write!(f, "{host}/{repository}{mark}{}", self.version())
    }
}

/// Maps Docker Hub's three host names to `docker.io`, and leaves other hosts unchanged.
pub(crate) fn canonical_host(host: &str) -> &str {
    match host.strip_suffix(DOCKER_HUB) {
        Some("index." | "registry-1.") => DOCKER_HUB,
        _ => host,
    }
}

fn split(text: &str, mark: char) -> (&str, Option<&str>) {
    let parts = text.split_once(mark);
    parts.map_or((text, None), |(before, after)| (before, Some(after)))
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}
