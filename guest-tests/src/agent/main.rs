//! Runs inside a guest: takes a job, profiles its workloads and reports what it saw.

mod process;
mod profile;
mod vm;

use std::{
    env,
    fmt::Display,
    fs,
    io::{self, Read, Write},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use stackproof_guest::{
    Guest, Job, Outcome, Run, Sampled, Workload,
    wire::{self, Message},
};
use stackproof_profiler::{kernel, sampler};

use crate::{
    process::{Process, Readiness},
    profile::Profiler,
};

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    note(format_args!("{error:#}"));
    ExitCode::FAILURE
}

fn run() -> Result<()> {
    ensure!(std::process::id() == 1, "this is a guest's init, which only `stackproof` should start");
    if env::args().nth(1).as_deref() == Some(wire::IN_CONTAINER) {
        let hello = if sampler::perf_needs_admin() { Message::NeedsAdmin } else { Message::Ready };
        return converse(&mut io::stdin().lock(), &mut io::stdout().lock(), &hello, || {
            Ok(fs::create_dir_all("/tmp")?)
        });
    }
    let port = vm::boot()?;
    converse(&mut &port, &mut &port, &Message::Ready, vm::enter_root)
}

fn converse(
    input: &mut impl Read,
    output: &mut impl Write,
    hello: &Message,
    enter_root: fn() -> Result<()>,
) -> Result<()> {
    note("waiting for a job");
    wire::send(output, hello)?;
    let job = wire::receive(input).context("cannot read the job");
    if let Err(error) = job.and_then(|job| serve(&job, output, enter_root)) {
        wire::send(output, &Message::Failed(format!("{error:#}")))?;
    }
    // The guest ends with this process, and would take what is not yet delivered with it.
    io::copy(input, &mut io::sink())?;
    Ok(())
}

fn serve(job: &Job, port: &mut impl Write, enter_root: fn() -> Result<()>) -> Result<()> {
    let tpbase = job.tpbase.map_or_else(kernel::running_tpbase, Ok)?;
    enter_root()?;
    install(job)?;
    note("entered the root filesystem");
    wire::send(port, &Message::Guest(describe(job)))?;

    let mut profiler = Profiler::new(job, tpbase);
    for workload in &job.workloads {
        let outcome = profile(job, workload, &mut profiler);
        let outcome = outcome.unwrap_or_else(|error| Outcome::Failed(format!("{error:#}")));
        wire::send(port, &Message::Run(Run { workload: workload.name.clone(), outcome }))?;
    }
    Ok(())
}

fn install(job: &Job) -> Result<()> {
    fs::create_dir_all(Workload::FOLDER).context(Workload::FOLDER)?;
    for workload in job.workloads.iter().cloned().chain(Workload::support(job.runtime)) {
        let path = workload.path(job.runtime);
        fs::write(&path, &workload.source).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn describe(job: &Job) -> Guest {
    let uname = rustix::system::uname();
    let os_release = ["/etc/os-release", "/usr/lib/os-release"].iter().find_map(|path| fs::read(path).ok());
    Guest {
        machine: uname.machine().to_string_lossy().into(),
        kernel_release: uname.release().to_string_lossy().into(),
        os_release: os_release.map(|text| String::from_utf8_lossy(&text).into()),
        module_hash: fs::read(&job.module).ok().map(|module| stackproof_guest::hash(&module)),
    }
}

fn profile(job: &Job, workload: &Workload, profiler: &mut Profiler) -> Result<Outcome> {
    note(format_args!("starting {}", workload.name));
    let mut process = Process::start(job, workload)?;
    let truth = match process.wait_until_ready(job.patience)? {
        Readiness::Ready(truth) => truth,
        Readiness::Unsupported(reason) => return Ok(Outcome::Unsupported(reason)),
    };
    note("ready");
    let ways = job.blueprint.ways.iter().take(workload.ways_to_try(job.blueprint.ways.len()));
    let profiles = ways.map(|way| profiler.profile(&truth, way)).collect();
    process.ensure_running()?;
    Ok(Outcome::Sampled(Sampled { truth, profiles }))
}

/// Leaves a trail on the console, with the guest's uptime, for when a guest is slow or hangs.
fn note(text: impl Display) {
    let uptime = fs::read_to_string("/proc/uptime").unwrap_or_default();
    let line = format!("[{:>8}] stackproof-agent: {text}\n", uptime.split(' ').next().unwrap_or_default());
    // A kernel may have no console.
    let _ = io::stderr().write_all(line.as_bytes());
}
