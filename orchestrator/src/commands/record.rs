//! `stackproof record`: a profile of a process on this host.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File, Metadata},
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use stackproof_images::find_tool;
use tokio::{
    process::{Child, Command},
    time::{self, MissedTickBehavior},
};

use crate::{
    formats::{Format, Profile},
    interrupts::Interrupts,
    output::{count, warn},
    recording::{
        Recorder,
        process::{self, Interpreter, Search},
    },
    verdict::{Exit, Untested},
};

const LOOK_EVERY: Duration = Duration::from_millis(10);
/// The time that the loader has to map the libc after the interpreter, and that a command has to
/// end when it is asked to.
const GRACE: Duration = Duration::from_secs(2);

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
    /// A program to start and sample. It is ended with the recording
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<Exit> {
    check_output(args)?;
    let unwritable = || format!("cannot write {}", args.output.display());
    // An unwritable file is reported now, and not after an hour of sampling. An earlier profile
    // stays until there is a new one.
    let existed = args.output.exists();
    File::options()
        .append(true)
        .create(true)
        .open(&args.output)
        .with_context(unwritable)?;
    if !existed {
        fs::remove_file(&args.output).with_context(unwritable)?;
    }

    let mut profile = Profile {
        hertz: args.hertz,
        ..Profile::default()
    };
    let ended = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(record(args, &mut profile));
    if profile.stacks.is_empty() {
        ended?;
        bail!(Untested(
            "no sample was taken: the process ran no Python or Ruby while it was watched".into()
        ));
    }
    let bytes = args
        .format
        .unwrap_or_else(|| Format::of_name(&args.output))
        .write(&profile)?;
    fs::write(&args.output, bytes).with_context(unwritable)?;
    warn(format!(
        "wrote {} to {}",
        count(profile.samples() as usize, "sample"),
        args.output.display()
    ));
    ended.map(|()| Exit::Success)
}

/// The profile is written in place, so any name of the program's own files is refused, a hard link
/// included.
fn check_output(args: &Args) -> Result<()> {
    let Ok(output) = fs::metadata(&args.output) else {
        return Ok(());
    };
    let mut inputs: Vec<_> = args.command.iter().map(PathBuf::from).collect();
    if let Some(program) = args.command.first().and_then(|word| word.to_str()) {
        inputs.extend(find_tool(program));
    }
    if let Some(pid) = args.pid {
        let process = PathBuf::from(format!("/proc/{pid}"));
        let words = fs::read(process.join("cmdline")).unwrap_or_default();
        let words = words.split(|&byte| byte == 0).map(OsStr::from_bytes);
        inputs.extend(words.map(|word| process.join("cwd").join(word)));
        inputs.push(process.join("exe"));
    }
    let is_output = |input: Metadata| {
        input.is_file() && input.dev() == output.dev() && input.ino() == output.ino()
    };
    ensure!(
        !inputs
            .iter()
            .any(|input| fs::metadata(input).is_ok_and(is_output)),
        "writing {} would replace a file that the program is started with; give another --output",
        args.output.display()
    );
    Ok(())
}

async fn record(args: &Args, profile: &mut Profile) -> Result<()> {
    let mut interrupts = Interrupts::listen()?;
    let mut child = None;
    if let [program, arguments @ ..] = args.command.as_slice() {
        let started = Command::new(program)
            .args(arguments)
            .kill_on_drop(true)
            .spawn();
        child = Some(started.with_context(|| format!("cannot start {}", program.display()))?);
    }
    let pid = args
        .pid
        .or(child.as_ref().and_then(Child::id))
        .context("there is no process to sample")?;
    let ended = tokio::select! {
        ended = sample(args, pid, profile) => ended,
        () = interrupts.next() => Ok(()),
    };
    if let Some(child) = &mut child {
        let _ = Pid::from_raw(pid.cast_signed()).map(|pid| kill_process(pid, Signal::TERM));
        let _ = time::timeout(GRACE, child.wait()).await;
    }
    ended
}

async fn sample(args: &Args, pid: u32, profile: &mut Profile) -> Result<()> {
    let interpreter = find_interpreter(args, pid).await?;
    let found = &interpreter.program.inspection;
    profile.title = format!(
        "{} {}, process {pid}",
        found.kind,
        found.version.as_deref().unwrap_or_default()
    );
    warn(format!(
        "sampling {}, in {}",
        profile.title,
        interpreter.module.display()
    ));
    let mut recorder = match Recorder::start(pid, &interpreter, args.hertz, args.native) {
        Err(_) if !process::is_alive(pid) => {
            bail!(Untested(format!(
                "process {pid} ended before it could be sampled"
            )))
        }
        recorder => recorder?,
    };
    let start = time::Instant::now();
    let mut ticks = time::interval(recorder.interval());
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    while args
        .duration
        .is_none_or(|duration| start.elapsed() < duration)
    {
        ticks.tick().await;
        if !recorder.tick(profile)? {
            let how = if process::is_alive(pid) {
                "became another program"
            } else {
                "ended"
            };
            warn(format!(
                "process {pid} {how} after {:.1} s",
                start.elapsed().as_secs_f64()
            ));
            break;
        }
    }
    Ok(())
}

/// A command gets time to load its interpreter, or to replace itself with one.
async fn find_interpreter(args: &Args, pid: u32) -> Result<Interpreter> {
    ensure!(
        args.pid.is_none() || process::is_alive(pid),
        "there is no process {pid}"
    );
    let mut search = Search::default();
    let start = time::Instant::now();
    let mut failing_since = None;
    let patience = if args.pid.is_some() {
        Duration::ZERO
    } else {
        args.duration.unwrap_or(Duration::MAX)
    };
    loop {
        let name = process::name(pid);
        match search.look(pid) {
            Ok(Some(interpreter)) => return Ok(interpreter),
            Err(error)
                if args.pid.is_some()
                    || failing_since
                        .get_or_insert_with(time::Instant::now)
                        .elapsed()
                        > GRACE =>
            {
                return Err(error);
            }
            _ if !process::is_alive(pid) => {
                bail!("process {pid} ({name}) ended before it was seen to load CPython or Ruby")
            }
            Ok(None) if start.elapsed() >= patience => {
                bail!(
                    "process {pid} ({name}) has loaded neither CPython nor Ruby; \
                     if it starts one, give that one's pid"
                )
            }
            _ => time::sleep(LOOK_EVERY).await,
        }
    }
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
