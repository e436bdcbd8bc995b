//! Fills in the words of a subject's commands, and says how it changes an interpreter's start.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use stackproof_guest::{Job, Mode, SubjectCommands};

use crate::invocation::Invocation;

/// With this variable, a workload's library and a program's hook end cleanly at SIGTERM.
const ENDS: &str = "STACKPROOF_ENDS";

pub struct Placeholders<'a> {
    job: &'a Job,
    subject: &'a SubjectCommands,
    /// The words that each placeholder stands for at the moment.
    values: BTreeMap<&'static str, Vec<String>>,
}

impl<'a> Placeholders<'a> {
    pub fn new(job: &'a Job, subject: &'a SubjectCommands) -> Self {
        let interpreter = Invocation::new(job, Vec::new(), BTreeMap::new());
        let mut placeholders = Self {
            job,
            subject,
            values: BTreeMap::from([
                ("profiler", subject.program.clone()),
                ("interpreter", interpreter.command),
            ]),
        };
        placeholders.set("module", job.module.display());
        for name in ["output", "files", "packages"] {
            placeholders.set(name, placeholders.file(name).display());
        }
        placeholders
    }

    /// A file in the subject's own folder.
    pub fn file(&self, name: &str) -> PathBuf {
        Path::new(SubjectCommands::FOLDER)
            .join(&self.subject.name)
            .join(name)
    }

    pub fn set(&mut self, placeholder: &'static str, value: impl ToString) {
        self.values.insert(placeholder, vec![value.to_string()]);
    }

    pub fn set_sampling(&mut self, seconds: u32, hertz: u32) {
        self.set("seconds", seconds);
        self.set("hertz", hertz);
        self.set("microseconds", 1_000_000 / hertz);
    }

    /// How one of the subject's own commands starts.
    pub fn command(&self, words: &[String]) -> Invocation {
        let mut env = self.job.env.clone();
        self.add_variables(&mut env, &self.subject.own_env);
        with_leading_variables(fill(&self.values, words), env)
    }

    /// How a workload starts under the subject. `plain` is how it would start without.
    pub fn workload(&self, mut plain: Invocation) -> Invocation {
        plain
            .command
            .extend(fill(&self.values, &self.subject.flags));
        self.add_variables(&mut plain.env, &self.subject.env);
        if self.subject.mode != Mode::Launch {
            return plain;
        }
        self.add_variables(&mut plain.env, &self.subject.own_env);
        plain.env.insert(ENDS.into(), "1".into());
        let mut values = self.values.clone();
        values.insert("interpreter", plain.command);
        values.insert("workload", plain.arguments);
        with_leading_variables(fill(&values, &self.subject.command), plain.env)
    }

    fn add_variables(&self, env: &mut BTreeMap<String, String>, more: &BTreeMap<String, String>) {
        for (name, value) in more {
            let mut value = fill_within(&self.values, value);
            if let (Some(earlier), Some(separator)) =
                (env.get(name), self.subject.separators.get(name))
            {
                value = format!("{earlier}{separator}{value}");
            }
            env.insert(name.clone(), value);
        }
    }
}

/// A placeholder that is a whole word may stand for several.
fn fill(values: &BTreeMap<&str, Vec<String>>, words: &[String]) -> Vec<String> {
    let mut filled = Vec::new();
    for word in words {
        let name = word
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'));
        match name.and_then(|name| values.get(name)) {
            Some(value) => filled.extend(value.iter().cloned()),
            None => filled.push(fill_within(values, word)),
        }
    }
    filled
}

fn fill_within(values: &BTreeMap<&str, Vec<String>>, word: &str) -> String {
    values.iter().fold(word.into(), |word, (name, value)| {
        word.replace(&format!("{{{name}}}"), &value.join(" "))
    })
}

fn with_leading_variables(mut words: Vec<String>, mut env: BTreeMap<String, String>) -> Invocation {
    let is_in_a_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    while let Some((name, value)) = words.first().and_then(|word| word.split_once('='))
        && name.chars().all(is_in_a_name)
    {
        env.insert(name.into(), value.into());
        words.remove(0);
    }
    Invocation {
        command: words,
        arguments: Vec::new(),
        env,
    }
}
