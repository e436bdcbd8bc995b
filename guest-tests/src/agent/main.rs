//! Runs inside a guest: takes a job, profiles its workloads and reports what it saw.

mod child;
mod external;
mod hooks;
mod native;
mod patience;
mod process;
mod profile;
mod terminal;
mod vm;

use std::{
    env,
    fmt::Display,
    fs::{self, File},
    io::{self, Write},
    os::fd::AsFd,
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use stackproof_guest::{
    Guest, Job, Outcome, Run, Sampled, Workload,
    wire::{self, Message, Request},
};
use stackproof_profiler::{kernel, sampler};

use crate::{
    external::Runner,
    process::{Process, Readiness},
    profile::Profiler,
};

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
        let hello = if sampler::perf_needs_admin() {
            Message::NeedsAdmin
        } else {
            Message::Ready
        };
        let (input, output) = (
            io::stdin().as_fd().try_clone_to_owned()?,
            io::stdout().as_fd().try_clone_to_owned()?,
        );
        return converse(input.into(), output.into(), &hello, |_| {
            Ok(fs::create_dir_all("/tmp")?)
        });
    }
    let port = vm::boot()?;
    converse(port.try_clone()?, port, &Message::Ready, vm::enter_root)
}

fn converse(
    mut input: File,
    mut output: File,
    hello: &Message,
    enter_root: fn(&Job) -> Result<()>,
) -> Result<()> {
    note("waiting for a job");
    wire::send(&mut output, hello)?;
    let job = loop {
        match wire::receive(&mut input).context("cannot read the job") {
            Ok(Request::Wake(now)) => {
                vm::set_clock(now).and_then(|()| Ok(wire::send(&mut output, hello)?))?
            }
            Ok(Request::Job(job)) => break Ok(job),
            Err(error) => break Err(error),
        }
    };
    if let Err(error) =
        job.and_then(|job| enter_root(&job).and_then(|()| serve(&job, &input, &mut output)))
    {
        wire::send(&mut output, &Message::Failed(format!("{error:#}")))?;
    }
    // The guest ends with this process, and would take what is not yet delivered with it.
    io::copy(&mut input, &mut io::sink())?;
    Ok(())
}

fn serve(job: &Job, input: &File, port: &mut File) -> Result<()> {
    let tpbase = job
        .tpbase
        .or(job.blueprint.is_none().then_some(0))
        .map_or_else(kernel::running_tpbase, Ok)?;
    install(job)?;
    note("entered the root filesystem");
    if !job.externals.is_empty() {
        external::skip_small_pids();
    }
    let mut externals: Vec<_> = job
        .externals
        .iter()
        .map(|external| Runner::new(job, external))
        .collect();
    wire::send(port, &Message::Guest(describe(job, &mut externals)))?;
    if let Some(size) = job.terminal {
        return terminal::run(job, size, input, port);
    }

    let mut profiler = Profiler::new(job, tpbase);
    let mut asks_offsets = true;
    for workload in &job.workloads {
        let killed_before = vm::killed_for_memory();
        let outcome = profile(
            job,
            workload,
            &mut profiler,
            &mut externals,
            &mut asks_offsets,
        );
        // A container counts the whole host's.
        let was_starved =
            outcome.is_err() && job.tpbase.is_some() && vm::killed_for_memory() > killed_before;
        ensure!(
            !was_starved,
            "it ran out of memory; raise `memory` in the matrix"
        );
        let outcome = outcome.unwrap_or_else(|error| Outcome::Failed(format!("{error:#}")));
        wire::send(
            port,
            &Message::Run(Run {
                workload: workload.name.clone(),
                outcome,
            }),
        )?;
    }
    Ok(())
}

fn install(job: &Job) -> Result<()> {
    fs::create_dir_all(Workload::FOLDER).context(Workload::FOLDER)?;
    for workload in job
        .workloads
        .iter()
        .cloned()
        .chain(Workload::support(job.runtime))
    {
        let path = workload.path(job.runtime);
        fs::write(&path, &workload.source)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    fs::write(Workload::BRIDGE, &job.bridge.0).context(Workload::BRIDGE)
}

fn describe(job: &Job, externals: &mut [Runner]) -> Guest {
    let uname = rustix::system::uname();
    let os_release = ["/etc/os-release", "/usr/lib/os-release"]
        .iter()
        .find_map(|path| fs::read(path).ok());
    Guest {
        machine: uname.machine().to_string_lossy().into(),
        kernel_release: uname.release().to_string_lossy().into(),
        os_release: os_release.map(|text| String::from_utf8_lossy(&text).into()),
        module_hash: fs::read(&job.module)
            .ok()
            .map(|module| stackproof_guest::hash(&module)),
        versions: externals.iter_mut().map(Runner::version).collect(),
    }
}

fn profile(
    job: &Job,
    workload: &Workload,
    profiler: &mut Profiler,
    externals: &mut [Runner],
    asks_offsets: &mut bool,
) -> Result<Outcome> {
    note(format_args!("starting {}", workload.name));
    if workload.name == Workload::HOOKS {
        return hooks::compare(job, workload);
    }
    let start = || {
        Process::start(job, workload)
            .and_then(|mut process| Ok((process.wait_until_ready(job.patience)?, process)))
    };
    let (mut live, mut process) = match start()? {
        (Readiness::Ready(truth), process) => (truth, process),
        (Readiness::Unsupported(reason), _) => return Ok(Outcome::Unsupported(reason)),
    };
    note("ready");
    let mut run = Sampled {
        truth: live.clone(),
        ..Sampled::default()
    };
    if let Some(blueprint) = &job.blueprint {
        let ways = blueprint
            .ways
            .iter()
            .take(workload.ways_to_try(blueprint.ways.len()));
        run.profiles
            .extend(ways.map(|way| profiler.profile(&live, blueprint, way)));
    }
    if job.unwinds && workload.is_unwound(job.runtime) {
        run.native = Some(
            profiler
                .record(&live)
                .map(Box::new)
                .map_err(|error| error.to_string()),
        );
    }
    process.ensure_running()?;
    let with_offsets = std::mem::take(asks_offsets);
    for external in externals {
        run.offsets.extend(
            with_offsets
                .then(|| external.offsets(live.threads[0].pid))
                .flatten(),
        );
        run.outputs.extend(
            live.pids()
                .into_iter()
                .map(|pid| external.profile(&live, pid)),
        );
        // The profiler is to blame, and the next one gets a workload of its own.
        if let (Err(death), Some(output)) = (process.ensure_running(), run.outputs.last_mut()) {
            output.failure = Some(format!("under it {death}"));
            if let (Readiness::Ready(truth), restarted) = start()? {
                (live, process) = (truth, restarted);
            }
        }
    }
    Ok(Outcome::Sampled(run))
}

/// Leaves a trail on the console, with the guest's uptime, for when a guest is slow or hangs.
fn note(text: impl Display) {
    let uptime = fs::read_to_string("/proc/uptime").unwrap_or_default();
    let line = format!(
        "[{:>8}] stackproof-agent: {text}\n",
        uptime.split(' ').next().unwrap_or_default()
    );
    // A kernel may have no console.
    let _ = io::stderr().write_all(line.as_bytes());
}
