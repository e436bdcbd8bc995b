//! The `run` source: what shell commands leave of another source.
//!
//! Steps cannot be told which versions to install. So they run first, and the packages that they
//! installed are then held against the lock. Their result is kept for as long as it has those.

mod database;
mod error;
mod results;
mod runner;

use std::path::PathBuf;

use self::error::Result;
pub use self::error::StepsError;
pub(crate) use self::results::{KIND, digest_in_name};
pub use self::runner::{StepRunner, Steps};
use crate::cache::{Cache, CacheError, Policy, changes};
use crate::package::Package;
use crate::platform::Platform;
use crate::rootfs::Rootfs;
use crate::{digest, engine};

const REQUEST_PREFIX: &str = "steps ";

/// A root filesystem, and the commands that are to change it.
pub(crate) struct Order<'a> {
    pub base: Rootfs,
    /// What the base is called in a lock.
    pub base_name: String,
    pub commands: &'a [String],
    pub platform: Platform,
    /// Without one, the Docker engine runs the commands.
    pub runner: Option<&'a dyn StepRunner>,
}

impl Order<'_> {
    /// `cache` has to build trees, even for a caller that only fetches.
    pub(crate) fn fulfil(self, cache: &Cache) -> Result<Rootfs> {
        let request = self.request();
        let _one_run_at_a_time = cache.lock(KIND, &request)?;
        let packages = if predates_pinned_steps(cache) {
            cache.note(
                "the lock does not pin what the `run:` steps install; run `stackproof update`"
                    .into(),
            );
            self.resolve(&cache.for_tools(), &request)?
        } else {
            self.resolve(cache, &request)?
        };
        let file = self.kept(cache, &packages).ok_or(StepsError::Lost)?;
        let tree = results::unpacked(cache, &file)?;
        cache.note_built_file(request, file);
        let mut rootfs = Rootfs { tree, ..self.base };
        rootfs.packages.extend(packages);
        Ok(rootfs)
    }

    /// The commands may name a host or hold a secret, so only their digest shows.
    fn request(&self) -> String {
        format!(
            "{REQUEST_PREFIX}{} on {}: {:.12}",
            self.platform,
            self.base_name,
            digest::key(self.commands)
        )
    }

    fn resolve(&self, cache: &Cache, request: &str) -> Result<Vec<Package>> {
        let of_today = || cache.once_in_a_run(request, || self.run(cache));
        let obtain = |wanted: &[Package]| {
            if self.kept(cache, wanted).is_some() {
                return Ok(());
            }
            let installed = of_today()?;
            if installed == wanted {
                Ok(())
            } else {
                Err(StepsError::Moved(changes(wanted, &installed)))
            }
        };
        cache.resolved(request, of_today, obtain)
    }

    /// Runs the commands, keeps the files that they leave, and gives the packages that they
    /// installed.
    fn run(&self, cache: &Cache) -> Result<Vec<Package>> {
        if cache.is_offline() {
            let what = "the result of the `run:` steps".into();
            return Err(CacheError::Offline { what }.into());
        }
        let steps = Steps {
            tree: &self.base.tree,
            env: &self.base.env,
            commands: &database::between_listings(self.commands),
            platform: self.platform,
        };
        let run = |tar: &mut (dyn std::io::Write + Send)| match self.runner {
            Some(runner) => runner.run(cache, &steps, tar).map_err(StepsError::Runner),
            None => Ok(engine::sources::run_steps(
                cache,
                steps.tree,
                steps.env,
                steps.commands,
                steps.platform,
                tar,
            )?),
        };
        results::with_draft(cache, &self.request(), run, |draft| {
            let tree = results::unpacked(cache, draft)?;
            let packages = database::installed_since(&self.base.tree, &tree)?;
            results::keep(cache, &self.key(&packages), draft)?;
            Ok(packages)
        })
    }

    fn kept(&self, cache: &Cache, packages: &[Package]) -> Option<PathBuf> {
        results::find(cache, &self.key(packages))
    }

    fn key(&self, packages: &[Package]) -> String {
        let env = self.base.env.iter().flat_map(|(name, value)| [name, value]);
        let versions = packages.iter().flat_map(|it| [&it.name, &it.version]);
        digest::key([
            self.base.tree.key(),
            &digest::key(env),
            &digest::key(self.commands),
            &digest::key(versions),
        ])
    }
}

/// A lock of release 0.1.0 pins no steps, and has to go on working with `--locked`.
fn predates_pinned_steps(cache: &Cache) -> bool {
    let mut requests = cache.locked_requests();
    cache.policy() == Policy::Locked && !requests.any(|it| it.starts_with(REQUEST_PREFIX))
}
