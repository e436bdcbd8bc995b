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
const REMOVAL_DEADLINE: Duration = Duration::from_secs(15);
const MAX_PASSES: u32 = 5;
/// Whether a process of another machine lives cannot be known, and no cell takes this long.
const FOREIGN_AGE: Duration = Duration::from_hours(24);

/// One container and its image. Both are removed when this is dropped.
#[derive(Debug)]
pub struct Claim {
    engine: Engine,
    /// The owner has the form `MACHINE-PID-START-NUMBER`.
    owner: String,
    /// This is `None` once the claim is released.
    unfinished: Option<Unfinished>,
}

impl Claim {
    pub fn new(engine: &Engine) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let pid = std::process::id();
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        let owner = format!(
            "{}-{pid}-{}-{number}",
            machine(),
            start_time(&pid.to_string()).unwrap_or_default()
        );
        let for_exit = Self {
            engine: engine.clone(),
            owner: owner.clone(),
            unfinished: None,
        };
        Self {
            engine: engine.clone(),
            owner,
            unfinished: Some(Unfinished::new(move || block_on(for_exit.remove()))),
        }
    }

    /// The image and the container both have this name.
    pub fn name(&self) -> String {
        format!("stackproof-{}", self.owner)
    }

    pub fn labels(&self) -> HashMap<String, String> {
        [(LABEL.into(), self.owner.clone())].into()
    }

    /// Removes the container and the image as dropping does, but lets other tasks run.
    pub async fn release(mut self) {
        self.remove().await;
        self.unfinished = None;
    }

    async fn remove(&self) {
        let removal = self.engine.remove(|owner, _| owner == self.owner);
        if !matches!(
            tokio::time::timeout(REMOVAL_DEADLINE, removal).await,
            Ok(Ok(_))
        ) {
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
        let ours = machine();
        let now = SystemTime::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_secs();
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

    /// Another run may be pruning too. Docker 20.10 answers only "internal error" for what that run
    /// has just removed, so a fault counts only if every pass meets one.
    async fn remove(&self, is_wanted: impl Fn(&str, i64) -> bool) -> Result<usize, EngineError> {
        let mut removed = 0;
        let mut passes = 0;
        loop {
            let outcomes = self
                .remove_once(&is_wanted)
                .await
                .unwrap_or_else(|error| vec![Err(error)]);
            removed += outcomes.iter().flatten().sum::<usize>();
            passes += 1;
            match outcomes.into_iter().find_map(Result::err) {
                None => return Ok(removed),
                Some(error) if passes == MAX_PASSES => return Err(error),
                Some(_) => {}
            }
        }
    }

    /// Tries once to remove each container and image that `is_wanted` selects.
    async fn remove_once(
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

/// How many things one request removed: 1, or 0 if the thing was gone or was being removed.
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

/// Names the scope in which a pid means one process: one boot, and one pid namespace.
fn machine() -> String {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let namespace = fs::metadata("/proc/self/ns/pid").map_or(0, |namespace| namespace.ino());
    digest::key([boot, namespace.to_string()])[..12].to_owned()
}

/// The start time tells a process from a later one with its pid. A zombie has none.
fn start_time(pid: &str) -> Option<String> {
    const AFTER_STATE: usize = 18;
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.parse::<u32>().ok()?)).ok()?;
    let mut fields = stat.rsplit(')').next()?.split_whitespace();
    if fields.next()? == "Z" {
        return None;
    }
    fields.nth(AFTER_STATE).map(String::from)
}
