//! The `stackproof` command: its command line, and how it ends.

mod additions;
mod backend;
mod commands;
mod files;
mod formats;
#[cfg(any(fuzzing, test))]
pub mod fuzz;
mod golden;
mod host_packages;
mod interrupts;
mod judge;
mod languages;
mod lock;
mod matrix;
mod nearest;
mod output;
mod pipeline;
mod program;
mod recording;
mod releases;
mod report;
mod results;
mod scheduler;
mod subject;
mod survey;
mod text;
mod values;
mod verdict;
mod yaml;

use std::io::{self, Write};

use clap::{CommandFactory, Parser, Subcommand, error::ErrorKind};
use commands::{
    Paths, bisect, bless, cache, check, decode, diff, doctor, hooks, init, inspect, list, record,
    replay, run, shell, sweep, update,
};
use survey::file::Uninspectable;
use verdict::{Exit, Untested};

const AFTER_HELP: &str = "\
Examples:
  stackproof                                 run the smoke profile
  stackproof --build 'ruby*' --arch aarch64  run a part of the matrix
  stackproof --backend static                compare facts and code layout, with no VM
  stackproof bless --build python3.13        accept a proven change
  stackproof --profiler py-spy=./py-spy      test another profiler on the smoke profile
  stackproof --profile nightly --shard 1/4   a quarter of the matrix, on today's packages
  stackproof sweep 'conda:python>=3.12'      which release moved which fact

Exit codes: 0 pass or new, 1 fail, 2 bad usage or matrix, 3 drift or rebuilt, 4 not tested";

/// Finds out first when an interpreter's build breaks profilers
#[derive(Debug, Parser)]
#[command(version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: run::Args,
    #[command(flatten)]
    paths: Paths,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Test the selected cells, or with no selector the smoke profile (the default command)
    Run(run::Args),
    /// Print the ids of the selected cells, or with no selector those of the whole matrix
    List(list::Args),
    /// Run the selected cells, and make goldens of those that agree with truth
    Bless(bless::Args),
    /// Pin what the archives have now, for the selected cells or the whole matrix
    Update(update::Args),
    /// Write the reports of a run, and join its shards
    Report(commands::report::Args),
    /// Walk and judge a cell's capture again, with no guest
    Replay(replay::Args),
    /// Print the timeline of a range of releases' facts, with no guest
    Sweep(sweep::Args),
    /// Find the first release that moved a fact, or that a profiler fails on
    Bisect(bisect::Args),
    /// Hold a table of offsets against real releases, with no guest
    Check(check::Args),
    /// Open a terminal in one cell's guest, with the workloads and the profilers in place
    Shell(shell::Args),
    /// Write a matrix and a CI workflow for your own repository
    Init,
    /// Print the matrix's JSON Schema
    Schema,
    /// Print a script that completes stackproof's command line
    Completions { shell: clap_complete::Shell },
    /// Say whether this machine has all that the matrix needs
    Doctor(doctor::Args),
    /// Show or prune the cache, and remove what crashed runs left in it and in Docker
    Cache(cache::Args),
    /// Print the facts of an interpreter, a libc or a kernel
    Inspect(inspect::Args),
    /// Show the facts and instructions that differ between two binaries
    Diff(diff::Args),
    /// Say which of a file's functions can have their prologue patched
    Hooks(hooks::Args),
    /// Profile a Python, Ruby, PHP, Perl or LuaJIT process on this host
    Record(record::Args),
    /// Show what the evaluator makes of some machine code
    Decode(decode::Args),
}

pub fn main() -> ! {
    let Cli {
        command,
        run,
        paths,
    } = Cli::parse();
    if command.is_some() && run != run::Args::default() {
        let message =
            "selectors and run options go after the command, as in `stackproof list --arch x86_64`";
        Cli::command()
            .error(ErrorKind::ArgumentConflict, message)
            .exit();
    }
    start_logging();
    give_back_large_buffers();
    interrupts::end_cleanly_by_default();
    let ended = languages::load_from_environment()
        .and_then(|()| dispatch(command.unwrap_or(Command::Run(run)), &paths));
    stackproof_images::ending::exit(ended.unwrap_or_else(|error| tell(&error)).code())
}

fn dispatch(command: Command, paths: &Paths) -> anyhow::Result<Exit> {
    match command {
        Command::Run(args) => run::run(args, paths),
        Command::List(args) => list::run(args, paths),
        Command::Bless(args) => bless::run(args, paths),
        Command::Doctor(args) => doctor::run(args, paths),
        Command::Cache(args) => cache::run(args, paths),
        Command::Update(args) => update::run(args, paths),
        Command::Report(args) => commands::report::run(&args, paths),
        Command::Replay(args) => replay::run(&args),
        Command::Sweep(args) => sweep::run(&args, paths),
        Command::Check(args) => check::run(&args),
        Command::Bisect(args) => bisect::run(&args, paths),
        Command::Shell(args) => shell::run(&args, paths),
        Command::Init => init::run(paths),
        Command::Schema => {
            print(format!("{:#}\n", schemars::schema_for!(matrix::Matrix).as_value()).as_bytes())
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "stackproof", &mut script);
            print(&script)
        }
        Command::Inspect(args) => inspect::run(&args, paths),
        Command::Diff(args) => diff::run(&args, paths),
        Command::Hooks(args) => hooks::run(&args),
        Command::Record(args) => record::run(&args),
        Command::Decode(args) => decode::run(&args),
    }
}

fn print(bytes: &[u8]) -> anyhow::Result<Exit> {
    io::stdout().write_all(bytes)?;
    Ok(Exit::Success)
}

/// Left to itself, glibc keeps a freed binary's worth of memory for each thread that once held one.
#[expect(
    unsafe_code,
    reason = "there is no other way to tune the allocator from inside"
)]
fn give_back_large_buffers() {
    // SAFETY: this sets a number, and no other thread has started.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20)
    };
}

fn start_logging() {
    let level = std::env::var("STACKPROOF_LOG")
        .ok()
        .and_then(|level| level.parse().ok());
    tracing_subscriber::fmt()
        .with_max_level(level.unwrap_or(tracing::Level::WARN))
        .with_writer(io::stderr)
        .init();
}

fn tell(error: &anyhow::Error) -> Exit {
    // The reader has all that it wanted, as in `stackproof list | head`.
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return Exit::Success;
    }
    let label = console::style("error:").for_stderr().red().bold();
    let _ = writeln!(
        io::stderr(),
        "{label} {}",
        output::printable(&format!("{error:#}"))
    );
    match error.downcast_ref::<Uninspectable>() {
        Some(file) if !file.error.is_wrong_file() => Exit::Failed,
        _ if error.is::<Untested>() => Exit::Untested,
        _ => Exit::Usage,
    }
}
