//! Requests to one repository, with logins, redirects, deadlines and a bounded retry.
//!
//! `oci-client` fetches the tokens. Its own downloads hide `Retry-After` and `Link` and hold a
//! manifest of any size in memory, so those requests are made here.

use std::io::{self, Write};
use std::time::{Duration, Instant, SystemTime};

use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError;
use oci_client::secrets::RegistryAuth;
use oci_client::{Reference, RegistryOperation};
use reqwest::header::{ACCEPT, HeaderMap, LOCATION, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{Client, Response, StatusCode, Url, redirect};
use tokio::time::{sleep, timeout};

use super::credentials;
use super::error::{OciError, Result, unusable};
use super::manifest::check_size;
use super::settings::{Settings, is_loopback, may_follow};
use crate::http::causes;

const ATTEMPTS: u32 = 4;
const MAX_REDIRECTS: usize = 10;
const MAX_RETRY_AFTER: Duration = Duration::from_mins(1);
const AGENT: &str = concat!("stackproof/", env!("CARGO_PKG_VERSION"));
const MEDIA_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
                           application/vnd.oci.image.manifest.v1+json, \
                           application/vnd.docker.distribution.manifest.list.v2+json, \
                           application/vnd.docker.distribution.manifest.v2+json, */*";

pub(super) struct Session<'a> {
    settings: &'a Settings,
    image: &'a str,
    repository: Reference,
    root: Url,
    client: Client,
    auth: RegistryAuth,
    /// When the registry counts as unreachable, unless it has answered by then.
    first_answer_by: Option<Instant>,
}

enum Failure {
    Final(OciError),
    /// Another attempt may do better, after the time that the registry asks for.
    Transient(OciError, Option<Duration>),
}

impl From<OciError> for Failure {
    fn from(error: OciError) -> Self {
        Self::Final(error)
    }
}

impl<'a> Session<'a> {
    pub(super) fn new(
        settings: &'a Settings,
        image: &'a str,
        reference: &Reference,
    ) -> Result<Self> {
        crate::http::install_tls();
        let (repository, root) = settings.route(reference)?;
        let client = Client::builder()
            .user_agent(AGENT)
            .redirect(redirect::Policy::none());
        let client = if is_loopback(&root) {
            client.no_proxy()
        } else {
            client
        };
        let client = client.connect_timeout(settings.first_answer).build();
        let client = client.map_err(|error| unusable(image, causes(&error)))?;
        let first_answer_by = Some(Instant::now() + settings.first_answer);
        Ok(Self {
            settings,
            image,
            repository,
            root,
            client,
            auth: RegistryAuth::Anonymous,
            first_answer_by,
        })
    }

    pub(super) fn origin(&self) -> &str {
        self.root.as_str()
    }

    pub(super) fn has_answered(&self) -> bool {
        self.first_answer_by.is_none()
    }

    /// `path` is relative to the repository, or is a link that the registry gave.
    pub(super) fn url(&self, path: &str) -> Result<Url> {
        let base = self
            .root
            .join(&format!("v2/{}/", self.repository.repository()));
        base.and_then(|base| base.join(path))
            .map_err(|error| unusable(self.image, error))
    }

    /// Each attempt writes to a new sink.
    pub(super) async fn get<W: Write>(
        &mut self,
        url: &Url,
        what: &str,
        limit: u64,
        mut sink: impl FnMut() -> io::Result<W>,
    ) -> Result<(W, HeaderMap)> {
        let mut attempt = 1;
        loop {
            let mut sink = sink().map_err(|error| self.unsaved(&error))?;
            let (error, asked) = match self.attempt(url, what, limit, &mut sink).await {
                Ok(headers) => return Ok((sink, headers)),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Transient(error, asked)) => (error, asked),
            };
            let pause = asked
                .unwrap_or_default()
                .max(self.settings.pause * (1 << (attempt - 1)));
            let too_late = || {
                self.first_answer_by
                    .is_some_and(|first_answer_by| Instant::now() + pause >= first_answer_by)
            };
            if attempt == ATTEMPTS || pause > MAX_RETRY_AFTER || too_late() {
                return Err(error);
            }
            tracing::debug!("trying again in {pause:?}: {error}");
            sleep(pause).await;
            attempt += 1;
        }
    }

    async fn attempt(
        &mut self,
        url: &Url,
        what: &str,
        limit: u64,
        sink: &mut impl Write,
    ) -> Result<HeaderMap, Failure> {
        let is_first_request = !self.has_answered();
        let mut response = self.follow(self.with_scheme_of_root(url)).await?;
        // Loopback is tried without TLS, and this is how a server that wants it answers.
        if is_first_request
            && response.status() == StatusCode::BAD_REQUEST
            && self.root.scheme() == "http"
            && self.root.set_scheme("https").is_ok()
        {
            response = self.follow(self.with_scheme_of_root(url)).await?;
        }
        // This also renews a token that has run out during a long pull.
        if response.status() == StatusCode::UNAUTHORIZED
            && response.url().origin() == self.root.origin()
        {
            self.auth = self.log_in(response.headers()).await?;
            response = self.follow(self.with_scheme_of_root(url)).await?;
        }
        self.check_status(&response, what)?;
        check_size(
            self.image,
            what,
            response.content_length().unwrap_or(0),
            limit,
        )?;
        let mut size = 0;
        while let Some(chunk) = self
            .with_deadline(self.settings.stall, response.chunk())
            .await?
        {
            size += chunk.len() as u64;
            check_size(self.image, what, size, limit)?;
            sink.write_all(&chunk)
                .map_err(|error| self.unsaved(&error))?;
        }
        Ok(response.headers().clone())
    }

    /// A URL may have been made before the registry turned out to want TLS.
    fn with_scheme_of_root(&self, url: &Url) -> Url {
        let mut changed = url.clone();
        match changed.set_scheme(self.root.scheme()) {
            Ok(()) if changed.origin() == self.root.origin() => changed,
            _ => url.clone(),
        }
    }

    /// Only the registry's own origin is shown the login, however the redirects go.
    async fn follow(&mut self, mut url: Url) -> Result<Response, Failure> {
        for _ in 0..=MAX_REDIRECTS {
            self.check_url(&url)?;
            let request = self.client.get(url.clone()).header(ACCEPT, MEDIA_TYPES);
            let request = match &self.auth {
                _ if url.origin() != self.root.origin() => request,
                RegistryAuth::Anonymous => request,
                RegistryAuth::Basic(user, password) => request.basic_auth(user, Some(password)),
                RegistryAuth::Bearer(token) => request.bearer_auth(token),
            };
            let left = self
                .first_answer_by
                .map(|first_answer_by| first_answer_by.saturating_duration_since(Instant::now()));
            let response = self
                .with_deadline(left.unwrap_or(self.settings.stall), request.send())
                .await?;
            self.first_answer_by = None;
            let location = response
                .headers()
                .get(LOCATION)
                .and_then(|value| value.to_str().ok());
            match location.and_then(|location| url.join(location).ok()) {
                Some(next) if response.status().is_redirection() => url = next,
                _ => return Ok(response),
            }
        }
        Err(self.unreachable("it redirects without end").into())
    }

    async fn log_in(&self, headers: &HeaderMap) -> Result<RegistryAuth, Failure> {
        let login = credentials::find(self.settings, &self.repository);
        let challenge = headers
            .get(WWW_AUTHENTICATE)
            .and_then(|value| value.to_str().ok());
        let challenge = challenge.unwrap_or_default().to_ascii_lowercase();
        if !challenge.contains("bearer ") {
            return Ok(login);
        }
        let realm = challenge
            .split_once("realm=")
            .and_then(|(_, rest)| rest.split(',').next());
        if let Some(realm) = realm.and_then(|realm| Url::parse(realm.trim_matches(['"', ' '])).ok())
        {
            self.check_url(&realm)?;
        }
        let mut config = ClientConfig {
            user_agent: AGENT,
            ..ClientConfig::default()
        };
        if self.root.scheme() == "http" {
            config.protocol = ClientProtocol::Http;
        }
        if is_loopback(&self.root) {
            // Naming a proxy is the library's only way to set the environment's aside.
            config.http_proxy = Some(self.root.to_string());
            config.no_proxy = Some("localhost,127.0.0.0/8,::1".into());
        }
        let client = oci_client::Client::try_from(config)
            .map_err(|error| self.unreachable(causes(&error)))?;
        match timeout(
            self.settings.first_answer,
            client.auth(&self.repository, &login, RegistryOperation::Pull),
        )
        .await
        {
            Ok(Ok(token)) => Ok(token.map_or(login, RegistryAuth::Bearer)),
            // The library keeps the refusal's text, but not its status.
            Ok(Err(OciDistributionError::AuthenticationFailure(text))) => {
                if text
                    .to_ascii_lowercase()
                    .replace(' ', "")
                    .contains("toomanyrequests")
                {
                    return Err(Failure::Transient(self.rate_limited(), None));
                }
                let text = String::from_iter(text.trim().chars().take(200));
                Err(self
                    .denied(format!("its token service said {text:?}"))
                    .into())
            }
            Ok(Err(error)) => Err(Failure::Transient(self.unreachable(causes(&error)), None)),
            Err(_) => Err(self
                .unreachable("its token service did not answer in time")
                .into()),
        }
    }

    async fn with_deadline<T>(
        &self,
        deadline: Duration,
        work: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Failure> {
        let cause = match timeout(deadline, work).await {
            Ok(Ok(value)) => return Ok(value),
            // A redirect's URL holds a signature.
            Ok(Err(error)) => causes(&error.without_url()),
            Err(_) => "it did not answer in time".into(),
        };
        Err(Failure::Transient(self.unreachable(cause), None))
    }

    fn check_url(&self, url: &Url) -> Result<()> {
        if may_follow(&self.root, url) {
            return Ok(());
        }
        Err(self.unreachable(format!(
            "it refers to {}, which is not HTTPS",
            url.origin().ascii_serialization()
        )))
    }

    fn check_status(&self, response: &Response, what: &str) -> Result<(), Failure> {
        let cause = format!("the answer was {}", response.status());
        let asked = retry_after(response.headers());
        Err(match response.status().as_u16() {
            200 => return Ok(()),
            401 | 403 => self.denied(cause).into(),
            404 => {
                let (image, host) = self.names();
                Failure::Final(OciError::NotFound {
                    image,
                    host,
                    what: what.into(),
                })
            }
            429 => Failure::Transient(self.rate_limited(), asked),
            408 | 500.. => Failure::Transient(self.unreachable(cause), asked),
            _ => self.unreachable(cause).into(),
        })
    }

    fn names(&self) -> (String, String) {
        (self.image.into(), self.repository.registry().into())
    }

    pub(super) fn unreachable(&self, cause: impl Into<String>) -> OciError {
        let (image, host) = self.names();
        let cause = cause.into();
        // The HTTP client hides the TLS library's error, and leaves only its text.
        if cause.contains("UnknownIssuer") {
            return OciError::Untrusted { image, host };
        }
        OciError::Unreachable { image, host, cause }
    }

    fn denied(&self, cause: String) -> OciError {
        let (image, host) = self.names();
        OciError::Denied { image, host, cause }
    }

    fn rate_limited(&self) -> OciError {
        let (image, host) = self.names();
        OciError::RateLimited { image, host }
    }

    fn unsaved(&self, error: &io::Error) -> OciError {
        unusable(
            self.image,
            format!("it cannot be saved: {error}; check the cache's free space"),
        )
    }
}

/// The header holds a number of seconds, or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    value.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = SystemTime::from(chrono::DateTime::parse_from_rfc2822(value).ok()?);
        date.duration_since(SystemTime::now()).ok()
    })
}
