//! Makes a cell's root filesystem and kernel, and chooses what runs the steps in them.

use stackproof_images::{
    Cache, Kernel, KernelSource, Platform, Result, Rootfs, Source, Supplier, headers::Wanted,
    steps::StepRunner,
};

use crate::{
    backend::{
        host,
        qemu::{AcceleratorChoice, StepsVm},
    },
    matrix::{Backend, Cell},
};

#[derive(Clone, Copy, Debug)]
pub struct Supply {
    platform: Platform,
    /// Without this, the Docker engine runs steps.
    vm: Option<StepsVm>,
    headers: Wanted,
}

impl Supply {
    /// A cell in a container is sure to have an engine, which is quicker than an emulated VM.
    pub fn of(cell: &Cell, accelerator: AcceleratorChoice) -> Self {
        let arch = cell.arch;
        let takes_a_vm = !matches!(cell.backend, Backend::Docker) && host::prefers_qemu(arch);
        Self {
            platform: host::platform(arch),
            vm: takes_a_vm.then_some(StepsVm { arch, accelerator }),
            headers: cell.setup.headers,
        }
    }

    pub fn rootfs(self, cache: &Cache, source: &Source) -> Result<Rootfs> {
        self.supplier(cache).rootfs(source, self.platform)
    }

    pub fn fetch(self, cache: &Cache, source: &Source) -> Result<()> {
        self.supplier(cache).fetch(source, self.platform)
    }

    pub fn kernel(self, cache: &Cache, source: &KernelSource) -> Result<Kernel> {
        self.supplier(cache).kernel(source, self.platform)
    }

    fn supplier<'a>(&'a self, cache: &'a Cache) -> Supplier<'a> {
        let runner = self.vm.as_ref().map(|vm| -> &dyn StepRunner { vm });
        Supplier {
            cache,
            runner,
            headers: self.headers,
        }
    }
}
