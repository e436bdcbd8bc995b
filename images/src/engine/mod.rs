//! The Docker engine that `DOCKER_HOST` names, and what stackproof puts in it.

mod claim;
pub(crate) mod sources;

use std::env;
use std::fs::File;
use std::time::Duration;

use bollard::Docker;
use bollard::query_parameters::CreateImageOptions;
use futures_util::TryStreamExt;
use tokio_util::io::ReaderStream;

pub use self::claim::Claim;
use crate::source::Platform;

const ANSWER: Duration = Duration::from_secs(10);
/// The engine answers an import only once it has stored all of it.
const TRANSFER: Duration = Duration::from_mins(10);

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error("no Docker engine answers at {host} ({cause})")]
    Unreachable { host: String, cause: String },
    #[error("the Docker engine runs {has} programs, not {wanted} ones")]
    OtherPlatform { has: String, wanted: Platform },
    #[error("the Docker engine could not {task}: {cause}")]
    Refused { task: String, cause: String },
    #[error("{what} needs a Docker engine for {platform}, and {cause}")]
    Needed {
        what: String,
        platform: Platform,
        cause: Box<Self>,
    },
    #[error("a `run:` step ended with status {status}; the end of the output:\n{output}")]
    Step { status: i64, output: String },
}

#[derive(Clone, Debug)]
pub struct Engine {
    pub docker: Docker,
    /// As Go names it.
    arch: String,
}

impl Engine {
    pub async fn connect() -> Result<Self, EngineError> {
        let host = env::var("DOCKER_HOST").ok().filter(|host| !host.is_empty());
        let host = host.unwrap_or_else(|| "unix:///var/run/docker.sock".into());
        crate::tls::install();
        let connect = async {
            let docker = Docker::connect_with_host(&host)?
                .with_timeout(ANSWER)
                .negotiate_version()
                .await?;
            let arch = docker.version().await?.arch.unwrap_or_default();
            Ok(Self {
                docker: docker.with_timeout(TRANSFER),
                arch,
            })
        };
        let connected: Result<_, bollard::errors::Error> = connect.await;
        connected.map_err(|error| EngineError::Unreachable {
            host,
            cause: crate::error::causes(&error),
        })
    }

    /// Emulation in the engine would not do: the sampler has to be of the kernel's architecture.
    pub fn runs(&self, platform: Platform) -> Result<(), EngineError> {
        let other = || EngineError::OtherPlatform {
            has: self.arch.clone(),
            wanted: platform,
        };
        (self.arch == platform.to_string())
            .then_some(())
            .ok_or_else(other)
    }

    /// Makes the claim's image of a tar file.
    pub async fn import(&self, claim: &Claim, tar: File) -> Result<(), EngineError> {
        let options = CreateImageOptions {
            from_src: Some("-".into()),
            repo: Some(claim.name()),
            changes: claim
                .labels()
                .iter()
                .map(|(key, value)| format!("LABEL {key}={value}"))
                .collect(),
            ..CreateImageOptions::default()
        };
        let body = bollard::body_try_stream(ReaderStream::with_capacity(
            tokio::fs::File::from_std(tar),
            1 << 20,
        ));
        let progress = self.docker.create_image(Some(options), Some(body), None);
        progress
            .try_collect::<Vec<_>>()
            .await
            .map(drop)
            .map_err(refused("import the root filesystem"))
    }
}

pub fn refused(task: impl Into<String>) -> impl FnOnce(bollard::errors::Error) -> EngineError {
    |error| EngineError::Refused {
        task: task.into(),
        cause: crate::error::causes(&error),
    }
}

/// For callers that have no runtime, or that must not use theirs.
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
