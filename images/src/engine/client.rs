//! Connects to the Docker engine.

use std::time::Duration;

use bollard::{API_DEFAULT_VERSION, Docker};

use super::endpoint::Endpoint;
use super::error::EngineError;
use crate::platform::Platform;

const ANSWER_DEADLINE: Duration = Duration::from_secs(10);
/// The engine answers an import only once it has stored all of it.
const TRANSFER_DEADLINE: Duration = Duration::from_mins(10);

#[derive(Clone, Debug)]
pub struct Engine {
    pub docker: Docker,
    /// The engine's architecture, as Go names it.
    arch: String,
}

impl Engine {
    pub async fn connect() -> Result<Self, EngineError> {
        let endpoint = Endpoint::find()?;
        crate::http::install_tls();
        let connect = async {
            let docker = match &endpoint.certificates {
                Some(folder) => Docker::connect_with_ssl(
                    &endpoint.host,
                    &folder.join("key.pem"),
                    &folder.join("cert.pem"),
                    &folder.join("ca.pem"),
                    ANSWER_DEADLINE.as_secs(),
                    API_DEFAULT_VERSION,
                )?,
                None => Docker::connect_with_host(&endpoint.host)?,
            };
            let docker = docker
                .with_timeout(ANSWER_DEADLINE)
                .negotiate_version()
                .await?;
            let arch = docker.version().await?.arch.unwrap_or_default();
            Ok(Self {
                docker: docker.with_timeout(TRANSFER_DEADLINE),
                arch,
            })
        };
        let connected: Result<_, bollard::errors::Error> = connect.await;
        connected.map_err(|error| endpoint.failure(crate::http::causes(&error)))
    }

    /// Checks that the engine runs the platform natively. Emulation would not do: the sampler has
    /// to be of the kernel's architecture.
    pub fn runs(&self, platform: Platform) -> Result<(), EngineError> {
        if self.arch == platform.to_string() {
            return Ok(());
        }
        Err(EngineError::OtherPlatform {
            has: self.arch.clone(),
            wanted: platform,
        })
    }
}

/// Runs `work` on a thread of its own, for callers that have no tokio runtime or must not use
/// theirs.
pub fn block_on<T: Send>(work: impl Future<Output = T> + Send) -> T {
    let run = || {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .expect("a runtime")
            .block_on(work)
    };
    std::thread::scope(|scope| scope.spawn(run).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
