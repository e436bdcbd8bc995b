//! Checks a build's keys, and resolves them to what its guest holds.

use stackproof_guest::{Reader, Sampling};
use stackproof_images::{Source, headers::Wanted};
use stackproof_profiler::Arch;

use super::listed::Listed;
use crate::{
    survey::Setup,
    values::{Refusal, check_env, check_flags},
};

const MAX_HOOKS: usize = 1000;

impl Listed<'_> {
    pub(super) fn setup(&self, arch: Arch) -> Result<Setup, Refusal> {
        self.check_start()?;
        self.check_against_language()?;
        let source = self.source(arch)?;
        let watch = [&self.matrix.watch[..], &self.build.watch].concat();
        Ok(Setup {
            headers: self.headers(&source, &watch)?,
            source,
            command: self.build.command.clone(),
            flags: self.build.flags.clone(),
            strip: self.build.strip,
            library: self.build.library.clone(),
            env: self.build.env.clone(),
            hooks: self.build.hooks.clone(),
            watch,
        })
    }

    fn headers(&self, source: &Source, watch: &[String]) -> Result<Wanted, Refusal> {
        let is_packaged = matches!(
            source,
            Source::Debian(_) | Source::Conda { .. } | Source::CondaOnGlibc { .. }
        );
        match self.build.headers {
            Some(true) if is_packaged => Ok(Wanted::Yes),
            Some(true) => Err(Refusal::of_key(
                "headers",
                "it is for a build that is made of `packages` or `conda` alone",
            )),
            None if !watch.is_empty() => Ok(Wanted::IfUseful),
            _ => Ok(Wanted::No),
        }
    }

    fn check_start(&self) -> Result<(), Refusal> {
        let build = self.build;
        let command = &build.command;
        if command.is_empty() || command.contains(|c: char| c.is_whitespace() || c.is_control()) {
            let advice = "give the interpreter's name or path, and put its arguments under `flags`";
            return Err(Refusal::of_key(
                "command",
                format!("{command:?} is not a command; {advice}"),
            ));
        }
        let has_range = build.conda.is_some()
            || build
                .image
                .as_ref()
                .is_some_and(|image| image.contains('*'));
        if build.each.is_some() && !has_range {
            let message = "it needs a range in `conda`, or a `*` in the tag of an `image`";
            return Err(Refusal::of_key("each", message));
        }
        check_flags(&build.flags)?;
        check_env(&build.env)
    }

    /// Refuses the keys that mean nothing for the build's language.
    fn check_against_language(&self) -> Result<(), Refusal> {
        let build = self.build;
        let language = self.language();
        if build.strip && language.reader == Some(Reader::Unwinder) {
            let message = "a native program's frames are named by its symbols; remove it";
            return Err(Refusal::of_key("strip", message));
        }
        let can_prove_hooks = language
            .sampling
            .values()
            .any(|&how| how == Sampling::Hooked);
        if !build.hooks.is_empty() && !can_prove_hooks {
            return Err(Refusal::of_key(
                "hooks",
                "hooks are proven in an interpreter; remove it",
            ));
        }
        if build.hooks.len() > MAX_HOOKS {
            return Err(Refusal::of_key(
                "hooks",
                format!("name at most {MAX_HOOKS} functions"),
            ));
        }
        match &build.workloads {
            Some(_) if language.ending.is_some() => Err(Refusal::of_key(
                "workloads",
                "it is for a native program; files go under `workloads` at the top",
            )),
            Some(names) if names.is_empty() => {
                Err(Refusal::of_key("workloads", "name at least one"))
            }
            _ => Ok(()),
        }
    }
}
