//! Root filesystems that take an engine to make: its own images, and what steps leave in a container.

use std::env;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use bollard::models::ContainerCreateBody;
use bollard::query_parameters::{CreateContainerOptions, LogsOptions};
use futures_util::{Stream, StreamExt, TryStreamExt};

use super::claim::Claim;
use super::client::{Engine, block_on};
use super::error::{EngineError, Result, refused};
use crate::cache::Cache;
use crate::io_error::IoContext;
use crate::oci;
use crate::package::Package;
use crate::platform::Platform;
use crate::rootfs::Rootfs;
use crate::tree::Tree;

const STEPS_DEADLINE: Duration = Duration::from_mins(30);
/// Each step has a shell of its own, as in a Dockerfile.
const EACH_STEP: &str = r#"for step; do /bin/sh -ec "$step"; done"#;
const PROXY_VARIABLES: [&str; 6] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

/// The engine is always asked which image the name stands for, since a rebuild moves it.
pub(crate) fn image(cache: &Cache, name: &str, platform: Platform) -> Result<Rootfs> {
    const FILE: &str = "image.tar";
    let needed = |cause| EngineError::Needed {
        what: format!("docker-daemon:{name}"),
        platform,
        cause: Box::new(cause),
    };
    let engine = block_on(Engine::connect()).map_err(needed)?;
    let found = block_on(engine.docker.inspect_image(name))
        .map_err(refused(format!("find the image {name}")))?;
    let id = found.id.unwrap_or_default();
    let folder = cache.entry("saved", &id, |folder| {
        let path = folder.join(FILE);
        let mut file = File::create(&path).doing("create", &path)?;
        block_on(save(engine.docker.export_image(&id), &mut file, &path))
    })?;
    let sha256 = id.trim_start_matches("sha256:").to_owned();
    let package = Package {
        name: format!("docker-daemon:{name}"),
        version: sha256.chars().take(12).collect(),
        sha256,
    };
    Ok(Rootfs {
        packages: vec![package],
        ..oci::from_path(cache, &folder.join(FILE), platform)?
    })
}

/// Writes the files that the steps leave to `tar`.
pub(crate) fn run_steps(
    cache: &Cache,
    tree: &Tree,
    env: &[(String, String)],
    steps: &[String],
    platform: Platform,
    tar: &mut (dyn Write + Send),
) -> Result<()> {
    let engine = block_on(Engine::connect()).and_then(|engine| {
        engine.runs(platform)?;
        Ok(engine)
    });
    let engine = engine.map_err(|cause| EngineError::Needed {
        what: "without QEMU, `run:`".into(),
        platform,
        cause: Box::new(cause),
    })?;
    let env = env.iter().map(|(name, value)| format!("{name}={value}"));
    let claim = Claim::new(&engine);
    let base = tree.tar(cache, &[])?;
    block_on(async {
        engine.import(&claim, base).await?;
        run(&engine, &claim, steps, env.collect()).await?;
        let files = engine.docker.export_container(&claim.name());
        save(files, tar, cache.root()).await
    })
}

async fn run(
    engine: &Engine,
    claim: &Claim,
    steps: &[String],
    mut env: Vec<String>,
) -> Result<(), EngineError> {
    env.extend(
        PROXY_VARIABLES
            .iter()
            .filter_map(|name| Some(format!("{name}={}", env::var(name).ok()?))),
    );
    let docker = engine.docker.clone().with_timeout(STEPS_DEADLINE);
    let name = claim.name();
    let command = ["/bin/sh", "-ec", EACH_STEP, "sh"]
        .map(String::from)
        .into_iter()
        .chain(steps.iter().cloned());
    let body = ContainerCreateBody {
        image: Some(name.clone()),
        cmd: Some(command.collect()),
        env: Some(env),
        labels: Some(claim.labels()),
        ..Default::default()
    };
    let options = CreateContainerOptions {
        name: Some(name.clone()),
        ..Default::default()
    };
    docker
        .create_container(Some(options), body)
        .await
        .map_err(refused("make a container for `run:`"))?;
    docker
        .start_container(&name, None)
        .await
        .map_err(refused("start /bin/sh for `run:`"))?;
    let ended = tokio::time::timeout(
        STEPS_DEADLINE,
        docker.wait_container(&name, None).try_collect::<Vec<_>>(),
    )
    .await;
    match ended.unwrap_or(Err(bollard::errors::Error::RequestTimeoutError)) {
        Err(bollard::errors::Error::DockerContainerWaitError { code: status, .. }) => {
            let options = LogsOptions {
                stdout: true,
                stderr: true,
                tail: "12".into(),
                ..Default::default()
            };
            let lines = docker
                .logs(&name, Some(options))
                .filter_map(async |line| Some(format!("  {}", line.ok()?)));
            Err(EngineError::Step {
                status,
                output: lines.collect::<String>().await.trim_end().into(),
            })
        }
        other => other.map(drop).map_err(refused("finish the `run:` steps")),
    }
}

/// `path` is for a message.
async fn save(
    chunks: impl Stream<Item = Result<impl AsRef<[u8]>, bollard::errors::Error>>,
    file: &mut (dyn Write + Send),
    path: &Path,
) -> Result<()> {
    let mut chunks = std::pin::pin!(chunks);
    while let Some(chunk) = chunks
        .try_next()
        .await
        .map_err(refused("export the files"))?
    {
        file.write_all(chunk.as_ref()).doing("write", path)?;
    }
    Ok(())
}
