//! Sends HTTP requests, with a deadline and a limit on the size of each reply.

use std::io::Read;
use std::time::{Duration, Instant};

use gather_connect::{Environment, proxy_variable};
use http::header::{AUTHORIZATION, HeaderName, LOCATION};
use http::{HeaderMap, Method, StatusCode};
use ureq::tls::TlsConfig;
use ureq::{Agent, Proxy};

use crate::address::Address;
use crate::error::{RegistryError, Result};
use crate::explain::{explain, protocol_error, tls_error};
use crate::options::Options;
use crate::reference::Reference;
use crate::tls::tls_config;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 10;
/// The limit for every reply but the plugin itself. Registries must accept manifests of this size.
const MAX_DOCUMENT_BYTES: u64 = 4 << 20;

pub(crate) struct Network {
    /// The URL of the registry's API, which ends in `/v2/`.
    pub(crate) base: Address,
    pub(crate) deadline: Instant,
    environment: Environment,
    tls: TlsConfig,
    plain_http: bool,
}

pub(crate) struct Request<'a> {
    pub(crate) method: Method,
    pub(crate) url: Address,
    pub(crate) header: Option<(HeaderName, &'a str)>,
    pub(crate) body: &'a [u8],
    /// The maximum size of the reply's body, in bytes.
    pub(crate) limit: u64,
}

pub(crate) struct Reply {
    /// The address that answered, after any redirects.
    pub(crate) url: Address,
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

impl Request<'_> {
    pub(crate) fn new(method: Method, url: Address) -> Self {
        Self {
            method,
            url,
            header: None,
            body: &[],
            limit: MAX_DOCUMENT_BYTES,
        }
    }
}

impl Reply {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(crate) fn location(&self) -> Result<Address> {
        let location = self.header(LOCATION.as_str());
        let location = location.and_then(|location| self.url.join(location));
        location.ok_or_else(|| protocol_error(&self.url, "sent no usable Location header"))
    }
}

impl Network {
    pub(crate) fn new(reference: &Reference, options: &Options) -> Result<Self> {
        let base = |scheme| {
            Address::parse(&format!("{scheme}://{}/v2/", reference.api_host())).ok_or_else(|| {
                RegistryError::new(format!("{reference} has an invalid host"), "correct it")
            })
        };
        let mut network = Self {
            base: base(if options.plain_http { "http" } else { "https" })?,
            deadline: Instant::now() + options.timeout.min(Duration::from_secs(u32::MAX.into())),
            environment: Environment::of_process(),
            tls: tls_config(options.ca_file.as_deref())?,
            plain_http: options.plain_http,
        };
        if network.base.is_https() && network.base.is_loopback() && network.lacks_tls() {
            network.base = base("http")?;
        }
        Ok(network)
    }

    /// Sends a request and follows redirects. `authorization` goes only to the request's own
    /// origin.
    ///
    /// ureq can follow redirects, but it cannot choose a proxy for each hop. It also either drops
    /// credentials on every redirect, or keeps them for any port of the same host.
    pub(crate) fn send(&self, request: &Request<'_>, authorization: Option<&str>) -> Result<Reply> {
        let is_read = matches!(request.method, Method::GET | Method::HEAD);
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            self.check_encrypted(&url)?;
            let authorization = authorization.filter(|_| url.same_origin(&request.url));
            let (variable, proxy) = self.proxy_for(&url)?.unzip();
            let reply = self
                .send_once(request, &url, authorization, proxy)
                .map_err(|error| explain(&error, &url, variable))?;
            if !matches!(reply.status.as_u16(), 301..=303 | 307 | 308) {
                return Ok(reply);
            }
            let next = reply.location()?;
            // The body of a write can hold a credential, so it must not go to another origin.
            if !is_read && !next.same_origin(&request.url) {
                let problem = format!("{url} redirects a write to {next}");
                return Err(RegistryError::new(problem, "use that address instead"));
            }
            url = next;
        }
        Err(protocol_error(&request.url, "redirects without end"))
    }

    /// Returns the proxy for `url`, and the name of the variable that set it. ureq's own choice
    /// would ignore the URL's scheme and pass over an invalid proxy.
    fn proxy_for(&self, url: &Address) -> Result<Option<(&'static str, Proxy)>> {
        let origin = url.to_string().parse().ok();
        let setting = origin.and_then(|origin| proxy_variable(&origin, &self.environment));
        let proxy = setting.map(|(name, address)| match Proxy::new(address) {
            Ok(proxy) => Ok((name, proxy)),
            Err(_) => Err(RegistryError::new(
                format!("{name} is not a valid proxy address"),
                "write it as http://, https:// or socks5://HOST:PORT",
            )),
        });
        proxy.transpose()
    }

    /// Whether the registry answers with something other than TLS. A bad certificate does not
    /// count.
    fn lacks_tls(&self) -> bool {
        let probe = Request::new(Method::HEAD, self.base.clone());
        let error = self.send_once(&probe, &self.base, None, None).err();
        let error = error.as_ref().and_then(tls_error);
        matches!(error, Some(rustls::Error::InvalidMessage(_)))
    }

    fn check_encrypted(&self, url: &Address) -> Result<()> {
        if url.is_https() || self.plain_http || (url.is_loopback() && self.base.is_loopback()) {
            return Ok(());
        }
        Err(RegistryError::new(
            format!("{} points to {url}, which is not encrypted", self.base),
            "have its administrator correct that address",
        ))
    }

    fn send_once(
        &self,
        request: &Request<'_>,
        url: &Address,
        authorization: Option<&str>,
        proxy: Option<Proxy>,
    ) -> std::result::Result<Reply, ureq::Error> {
        let left = self.deadline.checked_duration_since(Instant::now());
        let left = left.ok_or(ureq::Error::Timeout(ureq::Timeout::Global))?;
        let agent = Agent::config_builder()
            .tls_config(self.tls.clone())
            .proxy(proxy)
            .user_agent(concat!("gpu-gather/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(left))
            .build()
            .new_agent();
        let mut head = http::Request::builder()
            .method(&request.method)
            .uri(url.full());
        let authorization = authorization.map(|value| (AUTHORIZATION, value));
        for (name, value) in request.header.iter().chain(&authorization) {
            head = head.header(name, *value);
        }
        let response = match request.method {
            Method::GET | Method::HEAD => agent.run(head.body(())?),
            _ => agent.run(head.body(request.body)?),
        };
        let (parts, stream) = response?.into_parts();
        let limit = match parts.status.is_success() {
            true => request.limit,
            false => MAX_DOCUMENT_BYTES,
        };
        let mut body = Vec::new();
        let mut stream = stream.into_reader().take(limit + 1);
        stream.read_to_end(&mut body)?;
        if body.len() as u64 > limit {
            return Err(ureq::Error::BodyExceedsLimit(limit));
        }
        Ok(Reply {
            url: url.clone(),
            status: parts.status,
            headers: parts.headers,
            body,
        })
    }
}
