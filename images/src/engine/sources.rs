//! Root filesystems that take an engine to make: its own images, and the result of `run:` steps.

use std::env;
use std::fs::{self, File};
use std::io::{BufReader, Write};
use std::path::Path;
use std::time::Duration;

use bollard::models::ContainerCreateBody;
use bollard::query_parameters::{CreateContainerOptions, LogsOptions};
use futures_util::{Stream, StreamExt, TryStreamExt};

use super::claim::Claim;
use super::client::{Engine, block_on};
use super::error::{EngineError, Result, refused};
use crate::cache::{Cache, CacheError};
use crate::io_error::IoContext;
use crate::package::Package;
use crate::platform::Platform;
use crate::rootfs::Rootfs;
use crate::tree::{Tree, unpack_tar};
use crate::{digest, oci};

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
        block_on(save(engine.docker.export_image(&id), &folder.join(FILE)))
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

pub(crate) fn after_steps(
    cache: &Cache,
    base: Rootfs,
    steps: &[String],
    platform: Platform,
) -> Result<Rootfs> {
    let env: Vec<_> = base
        .env
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    let key = digest::key([
        "run",
        base.tree.key(),
        &digest::key(&env),
        &digest::key(steps),
    ]);
    let tree = Tree::cached(cache, key, |root| -> Result<()> {
        if cache.is_offline() {
            return Err(CacheError::Offline {
                what: "the result of the `run:` steps".into(),
            }
            .into());
        }
        let engine = block_on(Engine::connect()).and_then(|engine| {
            engine.runs(platform)?;
            Ok(engine)
        });
        let engine = engine.map_err(|cause| EngineError::Needed {
            what: "`run:`".into(),
            platform,
            cause: Box::new(cause),
        })?;
        let claim = Claim::new(&engine);
        let tar = base.tree.tar(cache, &[])?;
        let exported = root.with_extension("tar");
        block_on(async {
            engine.import(&claim, tar).await?;
            run(&engine, &claim, steps, env).await?;
            save(engine.docker.export_container(&claim.name()), &exported).await
        })?;
        let unpacked =
            File::open(&exported).and_then(|file| unpack_tar(BufReader::new(file), root));
        unpacked
            .and_then(|()| fs::remove_file(&exported))
            .map_err(|cause| CacheError::Unpack {
                path: exported,
                cause,
            })?;
        Ok(())
    })?;
    Ok(Rootfs { tree, ..base })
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

async fn save(
    chunks: impl Stream<Item = Result<impl AsRef<[u8]>, bollard::errors::Error>>,
    path: &Path,
) -> Result<()> {
    let mut file = File::create(path).doing("create", path)?;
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
