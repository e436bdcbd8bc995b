//! Labels each container and image with its owner, so that none is left behind.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use bollard::query_parameters::{
    CreateImageOptions, ListContainersOptions, ListImagesOptions, RemoveContainerOptions,
    RemoveImageOptions,
};
use futures_util::TryStreamExt;
use tokio_util::io::ReaderStream;

use super::client::{Engine, block_on};
use super::error::{EngineError, refused};
use crate::digest;
use crate::ending::Unfinished;

const LABEL: &str = "stackproof.owner";
const REMOVAL: Duration = Duration::from_secs(15);
const MAX_SWEEPS: u32 = 5;
/// Whether a process of another machine lives cannot be known, and no cell takes this long.
const FOREIGN_AGE: Duration = Duration::from_hours(24);

/// One container and its image. Both are removed when this is dropped.
#[derive(Debug)]
pub struct Claim {
    engine: Engine,
    /// `MACHINE-PID-START-NUMBER`
    owner: String,
    /// `None` once it is released.
    unfinished: Option<Unfinished>,
}

impl Claim {
    pub fn new(engine: &Engine) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let (pid, number) = (std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let owner = format!(
            "{}-{pid}-{}-{number}",
            machine(),
            start_time(&pid.to_string()).unwrap_or_default()
        );
        let twin = Self {
            engine: engine.clone(),
            owner: owner.clone(),
            unfinished: None,
        };
        Self {
            engine: engine.clone(),
            owner,
            unfinished: Some(Unfinished::new(move || block_on(twin.remove()))),
        }
    }

    /// Of the image, and of the container.
    pub fn name(&self) -> String {
        format!("stackproof-{}", self.owner)
    }

    pub fn labels(&self) -> HashMap<String, String> {
        [(LABEL.into(), self.owner.clone())].into()
    }

    /// As dropping does, but lets other tasks run.
    pub async fn release(mut self) {
        self.remove().await;
        self.unfinished = None;
    }

    async fn remove(&self) {
        let removal = self.engine.remove(|owner, _| owner == self.owner);
        if !matches!(tokio::time::timeout(REMOVAL, removal).await, Ok(Ok(_))) {
            tracing::warn!(
                "{} may be left in the Docker engine; `stackproof cache` removes it",
                self.name()
            );
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.unfinished.is_some() {
            block_on(self.remove());
        }
    }
}

impl Engine {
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

    /// Removes what processes that have died left behind, and tells how many things that was.
    pub async fn prune(&self) -> Result<usize, EngineError> {
        let (ours, now) = (
            machine(),
            SystemTime::UNIX_EPOCH
                .elapsed()
                .unwrap_or_default()
                .as_secs(),
        );
        self.remove(
            |owner, created| match owner.split('-').collect::<Vec<_>>()[..] {
                [machine, pid, start, _] if machine == ours => {
                    start_time(pid).as_deref() != Some(start)
                }
                _ => now.saturating_sub(created.cast_unsigned()) > FOREIGN_AGE.as_secs(),
            },
        )
        .await
    }

    /// Another run may be pruning too. Of what that one has just taken, Docker 20.10 says no more than
    /// "internal error", so only a fault that a further sweep meets again counts.
    async fn remove(&self, is_wanted: impl Fn(&str, i64) -> bool) -> Result<usize, EngineError> {
        let (mut removed, mut sweeps) = (0, 0);
        loop {
            let outcomes = self
                .sweep(&is_wanted)
                .await
                .unwrap_or_else(|error| vec![Err(error)]);
            removed += outcomes.iter().flatten().sum::<usize>();
            sweeps += 1;
            match outcomes.into_iter().find_map(Result::err) {
                None => return Ok(removed),
                Some(error) if sweeps == MAX_SWEEPS => return Err(error),
                Some(_) => {}
            }
        }
    }

    /// Tries each container and image once.
    async fn sweep(
        &self,
        is_wanted: &impl Fn(&str, i64) -> bool,
    ) -> Result<Vec<Removal>, EngineError> {
        let filters = Some(HashMap::from([(
            "label".to_owned(),
            vec![LABEL.to_owned()],
        )]));
        let matches = |labels: &HashMap<String, String>, created| {
            labels
                .get(LABEL)
                .is_some_and(|owner| is_wanted(owner, created))
        };
        let mut outcomes = Vec::new();
        let options = ListContainersOptions {
            all: true,
            filters: filters.clone(),
            ..Default::default()
        };
        for container in self
            .docker
            .list_containers(Some(options))
            .await
            .map_err(refused("list containers"))?
        {
            if let (Some(id), Some(labels)) = (&container.id, &container.labels)
                && matches(labels, container.created.unwrap_or(0))
            {
                let options = RemoveContainerOptions {
                    force: true,
                    v: true,
                    link: false,
                };
                outcomes.push(unless_gone(
                    self.docker.remove_container(id, Some(options)).await,
                ));
            }
        }
        let options = ListImagesOptions {
            filters,
            ..Default::default()
        };
        for image in self
            .docker
            .list_images(Some(options))
            .await
            .map_err(refused("list images"))?
        {
            if matches(&image.labels, image.created) {
                let options = RemoveImageOptions {
                    force: true,
                    ..Default::default()
                };
                outcomes.push(unless_gone(
                    self.docker
                        .remove_image(&image.id, Some(options), None)
                        .await,
                ));
            }
        }
        Ok(outcomes)
    }
}

/// 1, or 0 for what was gone or on its way.
type Removal = Result<usize, EngineError>;

fn unless_gone<T>(answer: Result<T, bollard::errors::Error>) -> Removal {
    match answer {
        Err(bollard::errors::Error::DockerResponseServerError {
            status_code: 404 | 409,
            ..
        }) => Ok(0),
        other => other
            .map(|_| 1)
            .map_err(refused("remove what stackproof made")),
    }
}

/// Where a pid means the same: one boot, and one pid namespace.
fn machine() -> String {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let namespace = fs::metadata("/proc/self/ns/pid").map_or(0, |namespace| namespace.ino());
    digest::key([boot, namespace.to_string()])[..12].to_owned()
}

/// Tells a process from a later one with its pid. A zombie has none.
fn start_time(pid: &str) -> Option<String> {
    const AFTER_STATE: usize = 18;
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.parse::<u32>().ok()?)).ok()?;
    let mut fields = stat.rsplit(')').next()?.split_whitespace();
    fields
        .next()
        .filter(|&state| state != "Z")
        .and_then(|_| fields.nth(AFTER_STATE))
        .map(String::from)
}
