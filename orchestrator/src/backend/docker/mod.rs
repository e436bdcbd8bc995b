//! Runs a job in a container, with the agent as its init.

mod capabilities;

use std::{fs::File, path::PathBuf, time::Duration};

use bollard::{
    container::{AttachContainerResults, LogOutput},
    models::{ContainerCreateBody, HostConfig},
    query_parameters::{AttachContainerOptions, CreateContainerOptions, RemoveContainerOptions},
};
use futures_util::StreamExt;
use stackproof_guest::wire;
use stackproof_images::engine::{Claim, Engine, EngineError, refused};
use tokio::{
    io::{self, AsyncWriteExt},
    time::timeout,
};

use self::capabilities::Capabilities;
use super::{
    console::{Console, create_log},
    error::GuestError,
    job::GuestJob,
    session::{GuestFailure, Session, SessionError},
};

/// The agent's file at the top of the root filesystem.
pub const AGENT: &str = ".stackproof-agent";

#[derive(Debug)]
pub struct Container {
    pub engine: Engine,
    pub console_log: PathBuf,
}

impl From<EngineError> for GuestError {
    fn from(error: EngineError) -> Self {
        Self::before_start(error.to_string())
    }
}

impl Container {
    /// Runs the job on `tar`, the root filesystem with the agent, and gives the capabilities that
    /// the container had.
    /// Nothing is left in the engine when this returns, or is dropped.
    pub async fn run(
        &self,
        tar: File,
        guest_job: &mut GuestJob<'_>,
    ) -> Result<Vec<&'static str>, GuestError> {
        let claim = Claim::new(&self.engine);
        let mut ended = self.run_claimed(&claim, tar, guest_job).await;
        if let Err(error) = &mut ended
            && let Err(gone) = Engine::connect().await
        {
            error.reason += &format!("; {gone}");
        }
        claim.release().await;
        ended
    }

    async fn run_claimed(
        &self,
        claim: &Claim,
        tar: File,
        guest_job: &mut GuestJob<'_>,
    ) -> Result<Vec<&'static str>, GuestError> {
        (guest_job.progress)("importing the root filesystem");
        self.engine.prune().await?;
        self.engine.import(claim, tar).await?;
        let mut console = Console::new(create_log(&self.console_log)?);
        let mut capabilities = Capabilities::least();
        let reason = loop {
            let (reason, next) = match self
                .start(claim, &capabilities, guest_job.deadlines.boot)
                .await
            {
                Err(error) => (
                    error.to_string(),
                    capabilities.after_refusal(&error.to_string()),
                ),
                Ok(attached) => match self.talk(attached, &mut console, guest_job).await {
                    Ok(()) => {
                        console.finish();
                        return Ok(capabilities.0);
                    }
                    // Only the container can tell, because the engine may be on another machine.
                    Err(
                        error @ SessionError {
                            failure: GuestFailure::NeedsAdmin,
                            ..
                        },
                    ) => (error.to_string(), capabilities.with_admin()),
                    Err(error) => (error.to_string(), None),
                },
            };
            let Some(next) = next else { break reason };
            capabilities = next;
            // There is no container if the engine refused to create it.
            let options = RemoveContainerOptions {
                force: true,
                ..Default::default()
            };
            let _ = self
                .engine
                .docker
                .remove_container(&claim.name(), Some(options))
                .await;
        };
        Err(GuestError {
            reason,
            console: console.finish(),
        })
    }

    async fn start(
        &self,
        claim: &Claim,
        capabilities: &Capabilities,
        deadline: Duration,
    ) -> Result<AttachContainerResults, EngineError> {
        let (docker, name) = (&self.engine.docker, claim.name());
        let host = HostConfig {
            network_mode: Some("none".into()),
            cap_drop: Some(vec!["ALL".into()]),
            cap_add: Some(capabilities.0.iter().map(ToString::to_string).collect()),
            security_opt: Some(vec!["no-new-privileges".into()]),
            ..HostConfig::default()
        };
        let body = ContainerCreateBody {
            image: Some(name.clone()),
            cmd: Some(vec![format!("/{AGENT}"), wire::IN_CONTAINER.into()]),
            labels: Some(claim.labels()),
            // The agent ends when its input does, which it will even if this process is killed.
            attach_stdin: Some(true),
            open_stdin: Some(true),
            stdin_once: Some(true),
            host_config: Some(host),
            ..ContainerCreateBody::default()
        };
        let start = async {
            docker
                .create_container(
                    Some(CreateContainerOptions {
                        name: Some(name.clone()),
                        ..Default::default()
                    }),
                    body,
                )
                .await?;
            let streams = AttachContainerOptions {
                stream: true,
                stdin: true,
                stdout: true,
                stderr: true,
                ..Default::default()
            };
            let attached = docker.attach_container(&name, Some(streams)).await?;
            docker.start_container(&name, None).await.map(|()| attached)
        };
        let started = timeout(deadline, start)
            .await
            .unwrap_or(Err(bollard::errors::Error::RequestTimeoutError));
        started.map_err(refused("start the container"))
    }

    async fn talk(
        &self,
        attached: AttachContainerResults,
        console: &mut Console<File>,
        guest_job: &mut GuestJob<'_>,
    ) -> Result<(), SessionError> {
        let AttachContainerResults { mut output, input } = attached;
        let (mut messages, from_agent) = io::duplex(1 << 16);
        let split = async move {
            while let Some(Ok(chunk)) = output.next().await {
                match chunk {
                    LogOutput::StdOut { message } => messages.write_all(&message).await?,
                    other => console.follow(&mut other.as_ref()).await,
                }
            }
            io::Result::Ok(())
        };
        let mut session = Session {
            from_agent,
            to_agent: input,
        };
        let mut talk = std::pin::pin!(async {
            session.ready(guest_job.deadlines.boot).await?;
            session.run(guest_job).await
        });
        tokio::select! {
            ended = &mut talk => ended,
            _ = split => talk.await,
        }
    }
}
