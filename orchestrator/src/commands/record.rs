//! `stackproof record`: a profile of a process on this host.

use std::{ffi::OsString, path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail, ensure};

use crate::{
    formats::Format,
    interrupts::{Hangup, Interrupts},
    output::{count, warn},
    recording::{Command, Recorded, Recording, Settings, output, process},
    verdict::{Exit, Untested},
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// The process to sample
    #[arg(
        short,
        long,
        required_unless_present = "command",
        conflicts_with = "command"
    )]
    pid: Option<u32>,
    /// How long to sample [default: until the process ends, or Ctrl-C]
    #[arg(short, long, value_name = "SECONDS", value_parser = seconds)]
    duration: Option<Duration>,
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// [default: by FILE's ending: .svg, .json, .pprof or .pb.gz, else collapsed]
    #[arg(short, long, ignore_case = true)]
    format: Option<Format>,
    /// Samples for each second of processor time
    #[arg(long, default_value_t = 99, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    hertz: u32,
    /// Also unwind the native frames, and put the interpreter's among them
    #[arg(long)]
    native: bool,
    /// Also sample the processes that it starts, into the same profile
    #[arg(short, long)]
    subprocesses: bool,
    /// A program to start and sample. It is ended with the recording
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<Exit> {
    let path = &args.output;
    let unwritable = || format!("cannot write {}", path.display());
    output::check_is_no_input(path, &args.command, args.pid)?;
    output::check_writable(path).with_context(unwritable)?;

    let mut recording = Recording::new(Settings {
        hertz: args.hertz,
        is_native: args.native,
        duration: args.duration,
        follows_children: args.subprocesses,
    });
    let ended = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(record(args, &mut recording));
    let Recorded { profile, losses } = recording.into_recorded();
    losses.lines().into_iter().for_each(warn);
    if profile.samples() == 0 {
        ended?;
        let why = if losses.lines().is_empty() {
            "no sample was taken: the process used too little processor time while it was watched"
        } else {
            "no sample has frames: either the busy threads were outside the interpreter, \
             or the profiler cannot reach their state"
        };
        bail!(Untested(why.into()));
    }
    let format = args.format.unwrap_or_else(|| Format::of_name(path));
    output::write(path, &format.write(&profile)?).with_context(unwritable)?;
    let samples = count(profile.samples() as usize, "sample");
    warn(format!("wrote {samples} to {}", path.display()));
    ended.map(|()| Exit::Success)
}

async fn record(args: &Args, recording: &mut Recording) -> Result<()> {
    let mut interrupts = Interrupts::listen()?;
    let mut hangup = Hangup::listen()?;
    let mut command = None;
    if let [program, arguments @ ..] = args.command.as_slice() {
        command = Some(Command::start(program, arguments, args.subprocesses)?);
    }
    let pid = args
        .pid
        .or(command.as_ref().map(Command::pid))
        .context("there is no process to sample")?;
    ensure!(
        command.is_some() || process::is_alive(pid),
        "there is no process {pid}"
    );
    let ended = tokio::select! {
        ended = recording.run(pid, command.as_mut()) => ended,
        () = interrupts.next() => Ok(()),
        () = hangup.next() => Ok(()),
    };
    recording.finish();
    if let Some(command) = command {
        command.end().await;
    }
    ended
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a number of seconds above 0")
}
