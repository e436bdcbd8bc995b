//! Mixed stacks of a process of this host.

use std::{
    fs::File,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
};

use anyhow::Result;
use stackproof_profiler::{
    Frame, Stack,
    inspect::read_file,
    native::{Mixed, Recording, Unwinder},
    sampler::{EbpfSampler, Target, process_folder},
};

type Load = Box<dyn FnMut(&Path) -> Option<Vec<u8>>>;

#[derive(Debug)]
pub(super) struct MixedStacks {
    unwinder: Unwinder<Load>,
    /// The process as it was last seen, with no samples. It serves once the process has ended.
    last_seen: Recording,
}

impl MixedStacks {
    pub(super) fn new(target: &Target) -> Result<Self> {
        let link = process_folder(target.pid()).join("root");
        // The maps of a process in a chroot have paths that start at our own root.
        let prefix = link.read_link()?;
        // The open folder outlasts the process.
        let root = File::open(link)?;
        let load = move |path: &Path| {
            let root = PathBuf::from(format!("/proc/self/fd/{}", root.as_raw_fd()));
            read_file(&root.join(path.strip_prefix(&prefix).ok()?)).ok()
        };
        Ok(Self {
            unwinder: Unwinder::new(Box::new(load)),
            last_seen: Recording::of(target.pid(), Some(target))?,
        })
    }

    /// Gives the stacks since the last call. One with no interpreted frame is empty. The file of
    /// a native frame is its module.
    pub(super) fn drain(&mut self, ebpf: &mut EbpfSampler, target: &Target) -> Vec<Stack> {
        if let Ok(now) = Recording::of(target.pid(), Some(target))
            && target.is_intact()
        {
            self.last_seen = now;
        }
        let mut recording = self.last_seen.clone();
        ebpf.drain_native(Some(target), &mut recording);
        self.unwinder.follow(&recording);
        let shown = |frame| match frame {
            Mixed::Interpreted(frame) => frame,
            Mixed::Native(frame) => Frame {
                file: frame
                    .module
                    .and_then(|path| Some(path.file_name()?.to_string_lossy().into())),
                function: frame.function,
                line: 0,
            },
        };
        let stacks = recording.samples.iter().map(|sample| {
            let mut stack = Stack::default();
            if !sample.interpreted.frames.is_empty() {
                let unwound = self.unwinder.unwind(&recording, sample, |_| false);
                let mixed = recording.splice(unwound, sample);
                stack.frames = mixed.into_iter().map(shown).collect();
            }
            stack
        });
        stacks.collect()
    }
}
