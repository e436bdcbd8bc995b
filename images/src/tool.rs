//! Finds and runs the host's programs, with a deadline, so that none outlives us.

use std::env;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use wait_timeout::ChildExt;

use crate::ending::Unfinished;
use crate::io_error::{IoContext, IoError};

const QUOTED_LINES: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("{0} is not installed; run `./dev setup --all`, or install it")]
    Missing(&'static str),

    #[error("{}", failure_message(.tool, .task, .advice, .outcome, .output))]
    Failed {
        tool: &'static str,
        task: String,
        advice: &'static str,
        outcome: String,
        output: String,
    },

    #[error("{tool} gave an answer that stackproof cannot read: {answer:?}; please report this")]
    Answer { tool: &'static str, answer: String },

    #[error(transparent)]
    Io(#[from] IoError),
}

pub(crate) fn failure_message(
    tool: &str,
    task: &str,
    advice: &str,
    outcome: &str,
    output: &str,
) -> String {
    format!("{tool} could not {task}; {advice}. It ended with {outcome}:\n{output}")
}

/// Looks in `PATH`, then in the sbin folders, which Debian leaves out of a user's `PATH`.
pub fn find_tool(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .chain(["/usr/local/sbin", "/usr/sbin", "/sbin"].map(PathBuf::from))
        .filter_map(|folder| std::path::absolute(folder.join(name)).ok())
        .find(|path| {
            path.metadata()
                .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        })
}

/// One run of a program. `task` completes "could not …", and `advice` is the user's next step.
#[derive(Debug)]
pub(crate) struct Job {
    pub tool: &'static str,
    pub task: String,
    pub advice: &'static str,
    pub deadline: Duration,
}

impl Job {
    /// Runs the program, and returns its standard output.
    pub(crate) fn run(
        self,
        configure: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<String, ToolError> {
        let program = find_tool(self.tool).ok_or(ToolError::Missing(self.tool))?;
        let mut command = Command::new(&program);
        configure(command.env("LC_ALL", "C"));
        let (status, stdout, stderr) = capture(command, self.deadline).doing("run", &program)?;
        let outcome = match status {
            Some(status) if status.success() => return Ok(stdout),
            Some(status) => status.to_string(),
            None => format!("a timeout after {:?}", self.deadline),
        };
        let lines: Vec<_> = stdout
            .lines()
            .chain(stderr.lines())
            .map(|line| format!("  {line}"))
            .collect();
        let output = lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n");
        Err(ToolError::Failed {
            tool: self.tool,
            task: self.task,
            advice: self.advice,
            outcome,
            output,
        })
    }
}

/// Output goes to files, which unlike pipes neither fill up nor wait for a grandchild to close
/// them.
fn capture(
    mut command: Command,
    deadline: Duration,
) -> io::Result<(Option<ExitStatus>, String, String)> {
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    let group = Group::new()?;
    let leader = Pid::from_child(&group.0);
    command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let mut child = command.process_group(group.0.id().cast_signed()).spawn()?;
    let unfinished = Unfinished::new(move || _ = kill_process_group(leader, Signal::KILL));
    let status = child.wait_timeout(deadline);
    drop(unfinished);
    drop(group);
    child.kill()?;
    child.wait()?;
    Ok((status?, text(stdout)?, text(stderr)?))
}

fn text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A new process group, whose leader kills it once our end of a pipe closes. That happens even
/// after SIGKILL and, unlike a parent-death signal, reaches grandchildren such as apt's fetchers.
struct Group(Child);

impl Group {
    fn new() -> io::Result<Self> {
        let mut leader = Command::new("/bin/sh");
        leader
            .args(["-c", "read -r _; kill -s KILL 0"])
            .process_group(0);
        leader
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(Self)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // `wait` closes the pipe first. It fails only when the leader is already gone.
        let _ = self.0.wait();
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;
    use std::{fs, thread};

    use super::*;

    fn shell(script: &str, deadline: Duration) -> Result<String, ToolError> {
        let job = Job {
            tool: "sh",
            task: "work".into(),
            advice: "try again",
            deadline,
        };
        job.run(|command| command.args(["-c", script]))
    }

    #[test]
    fn a_failure_quotes_the_tool() {
        assert_eq!(
            shell("echo broken >&2; exit 7", Duration::from_mins(1))
                .unwrap_err()
                .to_string(),
            "sh could not work; try again. It ended with exit status: 7:\n  broken"
        );
    }

    #[test]
    fn the_deadline_ends_grandchildren_too() {
        let Err(ToolError::Failed {
            outcome, output, ..
        }) = shell("sleep 60 & echo $!; wait", Duration::from_secs(1))
        else {
            panic!("the job did not time out");
        };
        assert_eq!(outcome, "a timeout after 1s");
        let status = format!("/proc/{}/status", output.trim().parse::<u32>().unwrap());
        let start = Instant::now();
        while fs::read_to_string(&status).is_ok_and(|status| !status.contains("zombie")) {
            assert!(
                start.elapsed() < Duration::from_secs(10),
                "sleep is still running"
            );
            thread::sleep(Duration::from_millis(10));
        }
    }
}
