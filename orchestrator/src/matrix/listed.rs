//! A build of the matrix, with all that it inherits from its distro and from the defaults.

use std::path::Path;

use stackproof_guest::{Language, Sampling, Workload};
use stackproof_profiler::Arch;

use super::{
    backend_choice::BackendChoice,
    build::BuildEntry,
    file::{DistroEntry, Matrix},
};
use crate::{
    golden,
    values::{Name, unwrapped},
};

#[derive(Clone, Copy)]
pub(super) struct Listed<'a> {
    pub matrix: &'a Matrix,
    /// Where the build's paths start.
    pub folder: &'a Path,
    pub distro_name: &'a Name,
    pub distro: &'a DistroEntry,
    pub name: &'a Name,
    pub build: &'a BuildEntry,
}

impl Matrix {
    pub(super) fn builds(&self) -> impl Iterator<Item = Listed<'_>> {
        self.distros.iter().flat_map(move |(distro_name, distro)| {
            distro.builds.iter().map(move |(name, build)| Listed {
                matrix: self,
                folder: &self.folder,
                distro_name,
                distro,
                name,
                build,
            })
        })
    }

    /// A language's built-in workloads, and then the user's.
    pub(super) fn workloads(&self, language: &Language) -> Vec<Workload> {
        let of_user = self
            .own_workloads
            .get(&language.name)
            .map_or(&[][..], Vec::as_slice);
        let mut workloads = language.built_in_workloads();
        workloads.retain(|built_in| of_user.iter().all(|own| own.name != built_in.name));
        workloads.extend_from_slice(of_user);
        workloads
    }

    /// Whether some cell would be compared with the golden `DISTRO/BUILD/ARCH.yaml`.
    pub fn uses_golden(&self, distro: &str, build: &str, arch: Arch) -> bool {
        if distro == golden::KERNELS {
            let kernel = self.kernels.get(build);
            return kernel.is_some_and(|kernel| kernel.source(&self.folder, arch).is_some());
        }
        self.builds().any(|listed| {
            **listed.distro_name == *distro
                && listed.arch().contains(&arch)
                && listed.is_named(build)
        })
    }
}

impl Listed<'_> {
    pub fn language(&self) -> &'static Language {
        self.build.runtime.0.0
    }

    pub fn arch(&self) -> Vec<Arch> {
        let nearest = [
            &self.build.arch,
            &self.distro.arch,
            &self.matrix.defaults.arch,
        ];
        let listed = nearest.into_iter().flatten().next();
        listed.map_or(Arch::ALL.to_vec(), |listed| unwrapped(listed))
    }

    pub fn backends(&self) -> Vec<BackendChoice> {
        let nearest = [
            &self.build.backends,
            &self.distro.backends,
            &self.matrix.defaults.backends,
        ];
        let listed = nearest.into_iter().flatten().next();
        listed.map_or(vec![BackendChoice::Qemu], |listed| unwrapped(listed))
    }

    pub fn kernels(&self) -> Option<&[Name]> {
        let nearest = [
            &self.build.kernels,
            &self.distro.kernels,
            &self.matrix.defaults.kernels,
        ];
        nearest.into_iter().find_map(|kernels| kernels.as_deref())
    }

    /// The workloads that the build names, or else all of its language's. Only stackproof's own
    /// profiler hooks functions, and only those that the build names.
    pub fn workloads(&self, runs_own_profiler: bool) -> Vec<Workload> {
        let language = self.language();
        if let Some(names) = &self.build.workloads {
            return names.iter().map(|name| language.workload(name)).collect();
        }
        let mut workloads = self.matrix.workloads(language);
        if !runs_own_profiler || self.build.hooks.is_empty() {
            workloads.retain(|workload| workload.sampling != Sampling::Hooked);
        }
        workloads
    }

    /// With `each: minor`, the build's name is followed by a version.
    pub fn is_named(&self, name: &str) -> bool {
        let is_number = |part: &str| part.parse::<u32>().is_ok();
        let is_version = |rest: &str| {
            rest.split_once('.')
                .is_some_and(|(major, minor)| is_number(major) && is_number(minor))
        };
        name.strip_prefix(&**self.name)
            .is_some_and(|rest| rest.is_empty() || self.build.each.is_some() && is_version(rest))
    }
}
