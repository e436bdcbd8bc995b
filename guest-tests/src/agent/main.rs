//! The program that runs inside a guest: it takes a job, profiles the workloads and reports what
//! it saw.

mod child;
mod console;
mod cores;
mod deadline;
mod gzip;
mod hooks;
mod invocation;
mod machine_fault;
mod network;
mod own_profiler;
mod process;
mod procfs;
mod program;
mod steps;
mod stopwatch;
mod subject;
mod terminal;
mod vm;
mod workloads;

use std::{
    env,
    fs::{self, File},
    io::{self, Read},
    os::fd::AsFd,
    process::ExitCode,
};

use anyhow::{Context, Result, bail, ensure};
use stackproof_guest::{
    BRIDGE, GUEST_FOLDER, GuestIdentity, Job, Outcome, SubjectOutput, WorkloadRun,
    wire::{self, Message, Request},
};
use stackproof_profiler::{kernel, sampler};

use crate::{
    console::note,
    machine_fault::MachineFault,
    own_profiler::OwnProfiler,
    subject::{EarlyDaemon, Subject},
    workloads::Profilers,
};

/// The kind of guest whose init the agent is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum GuestKind {
    Vm,
    Container,
}

fn main() -> ExitCode {
    let Err(error) = run() else {
        return ExitCode::SUCCESS;
    };
    note(format_args!("{error:#}"));
    ExitCode::FAILURE
}

fn run() -> Result<()> {
    ensure!(
        std::process::id() == 1,
        "this is a guest's init, which only `stackproof` should start"
    );
    if env::args().nth(1).as_deref() == Some(wire::IN_CONTAINER) {
        let input = io::stdin().as_fd().try_clone_to_owned()?;
        let output = io::stdout().as_fd().try_clone_to_owned()?;
        return converse(GuestKind::Container, input.into(), output.into());
    }
    let port = vm::boot()?;
    converse(GuestKind::Vm, port.try_clone()?, port)
}

fn converse(kind: GuestKind, mut input: File, mut output: File) -> Result<()> {
    if let Err(error) = take_a_job(kind, &mut input, &mut output) {
        wire::send(&mut output, &Message::Failed(format!("{error:#}")))?;
    }
    // The guest ends with this process, and would take what is not yet delivered with it.
    io::copy(&mut input, &mut io::sink())?;
    Ok(())
}

fn take_a_job(kind: GuestKind, input: &mut File, output: &mut File) -> Result<()> {
    let hello = if kind == GuestKind::Container && sampler::perf_needs_admin() {
        Message::NeedsAdmin
    } else {
        Message::Ready
    };
    note("waiting for a job");
    let mut early = None;
    loop {
        wire::send(output, &hello)?;
        match wire::receive(input).context("cannot read the job")? {
            // A daemon that is running has noted how the two clocks differ.
            Request::Wake(_) if early.is_some() => {}
            Request::Wake(now) => vm::set_clock(now)?,
            Request::Daemon { job, program_bytes } => {
                ensure!(
                    kind == GuestKind::Vm,
                    "a container gets no whole-system profiler"
                );
                let daemon = early.insert(EarlyDaemon::start(&job, input.take(program_bytes))?);
                wire::send(output, &Message::DaemonStarted(daemon.is_ready()))?;
            }
            Request::Job(job) => return serve(kind, &job, early, input, output),
            Request::Steps(job) => return steps::run(&job, output),
        }
    }
}

fn serve(
    kind: GuestKind,
    job: &Job,
    mut early: Option<EarlyDaemon>,
    input: &File,
    output: &mut File,
) -> Result<()> {
    ensure!(
        kind == GuestKind::Vm || !(job.dumps_cores || job.has_a_system_subject()),
        "a container shares the host's kernel, so it gets no cores and no whole-system profiler"
    );
    match kind {
        GuestKind::Vm => vm::enter_root(job)?,
        GuestKind::Container => fs::create_dir_all("/tmp")?,
    }
    let tpbase = match (job.tpbase, &job.blueprint) {
        (Some(tpbase), _) => tpbase,
        (None, Some(_)) => kernel::running_tpbase()?,
        // Nothing will follow the thread pointer.
        (None, None) => 0,
    };
    install(job)?;
    note("entered the root filesystem");
    if !job.subjects.is_empty() {
        subject::skip_small_pids();
    }
    let subjects = job.subjects.iter();
    let mut subjects: Vec<_> = subjects
        .map(|commands| Subject::new(job, commands))
        .collect();
    for subject in &mut subjects {
        subject.early = early.take_if(|daemon| daemon.name == subject.described.name);
    }
    let versions = subjects.iter_mut().filter_map(Subject::version).collect();
    wire::send(output, &Message::Guest(identity(job, versions)))?;
    if let Some(size) = job.terminal {
        return terminal::run(job, size, input, output);
    }

    let mut profilers = Profilers::new(job, OwnProfiler::new(job, tpbase), subjects);
    for (index, workload) in job.workloads.iter().enumerate() {
        let killed_before = vm::killed_for_memory();
        let outcome = match profilers.run(workload, job.workloads.get(index + 1)) {
            Ok(outcome) => outcome,
            // In a container, that count is the whole host's.
            Err(_) if kind == GuestKind::Vm && vm::killed_for_memory() > killed_before => {
                bail!("it ran out of memory; raise `memory` in the matrix")
            }
            Err(error) if error.is::<MachineFault>() => return Err(error),
            Err(error) => Outcome::Failed(format!("{error:#}")),
        };
        let run = WorkloadRun {
            workload: workload.name.clone(),
            outcome,
        };
        wire::send(output, &Message::Run(run))?;
    }
    if job.has_a_system_subject() {
        wire::send(output, &Message::Recordings(profilers.recordings()))?;
    }
    Ok(())
}

fn install(job: &Job) -> Result<()> {
    fs::create_dir_all(GUEST_FOLDER).context(GUEST_FOLDER)?;
    job.library.iter().try_for_each(process::install)?;
    // Otherwise each workload is there only while it runs, so that it can shadow no other's imports.
    if job.terminal.is_some() {
        let mut scripts = job.workloads.iter().flat_map(|workload| &workload.script);
        scripts.try_for_each(process::install)?;
    }
    fs::write(BRIDGE, &job.bridge.0).context(BRIDGE)
}

fn identity(job: &Job, versions: Vec<SubjectOutput>) -> GuestIdentity {
    let uname = rustix::system::uname();
    let os_release = fs::read("/etc/os-release").or_else(|_| fs::read("/usr/lib/os-release"));
    let module = fs::read(&job.module);
    GuestIdentity {
        machine: uname.machine().to_string_lossy().into(),
        kernel_release: uname.release().to_string_lossy().into(),
        os_release: os_release
            .ok()
            .map(|text| String::from_utf8_lossy(&text).into()),
        module_hash: module.ok().map(|bytes| stackproof_guest::hash(&bytes)),
        versions,
    }
}
