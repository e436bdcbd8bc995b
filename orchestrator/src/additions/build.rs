//! A build, as something that wheels and packages are chosen for.

use std::path::Path;

use anyhow::Result;
use stackproof_images::{
    Cache, Debian, Package, Platform, Rootfs, Source, Suite, Tree,
    pip::{self, Requirements},
};

use crate::{
    survey::{Setup, loaded_files},
    values::Refusal,
};

/// A wheel for glibc may link these libraries without bringing them, and a small tree lacks them.
const EXPECTED_BY_WHEELS: [&str; 2] = ["libstdc++6", "zlib1g"];

#[derive(Clone, Debug)]
pub struct Build {
    pub rootfs: Rootfs,
    pub setup: Setup,
    pub platform: Platform,
}

impl Build {
    /// Gives the wheels that fit the interpreter, and the packages of `suite` that they may need.
    pub fn fetch_wheels(
        &self,
        cache: &Cache,
        wanted: &Requirements,
        suite: Option<&Suite>,
    ) -> Result<(Vec<Package>, Vec<String>)> {
        let files = loaded_files(&self.rootfs, &self.setup)?;
        let contents: Vec<_> = files.iter().map(|file| file.bytes.as_slice()).collect();
        let target = pip::Target::of(&contents, self.platform)?;
        let mut libraries = Vec::new();
        if target.has_glibc() && suite.is_some() {
            libraries.extend(EXPECTED_BY_WHEELS.map(String::from));
        }
        Ok((pip::fetch(cache, &target, wanted)?, libraries))
    }

    /// `tree` lies on top of the packages, so that its interpreter and its libc stay the ones under
    /// test.
    pub fn with_packages_beneath(
        &self,
        cache: &Cache,
        tree: &Tree,
        packages: Debian,
    ) -> Result<Tree> {
        let packages = stackproof_images::rootfs(cache, &Source::Debian(packages), self.platform)?;
        Ok(packages.tree.overlaid(cache, tree, Path::new("/"))?)
    }
}

/// Refuses an item under `pip` that pip would take for an option.
pub fn check_requirements(listed: &[String]) -> Result<(), Refusal> {
    let is_a_name = |text: &&String| text.starts_with(|c: char| c.is_ascii_alphanumeric());
    match listed.iter().find(|text| !is_a_name(text)) {
        Some(text) => Err(Refusal::of_key(
            "pip",
            format!("{text:?} is not a requirement; options go in a `requirements` file"),
        )),
        None => Ok(()),
    }
}
