//! The command line and the environment with which an interpreter is started.

use std::collections::BTreeMap;

use stackproof_guest::Job;

#[derive(Clone)]
pub struct Invocation {
    /// The interpreter with its flags, or all the words of a profiler that starts it.
    pub command: Vec<String>,
    /// The words that select the workload.
    pub arguments: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl Invocation {
    pub fn new(job: &Job, arguments: Vec<String>, env: BTreeMap<String, String>) -> Self {
        let mut command = vec![job.command.display().to_string()];
        command.extend(job.flags.iter().cloned());
        Self {
            command,
            arguments,
            env,
        }
    }

    pub fn words(&self) -> Vec<String> {
        [&self.command[..], &self.arguments].concat()
    }
}
