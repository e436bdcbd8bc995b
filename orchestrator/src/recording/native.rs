//! Mixed stacks of a process of this host.

use std::path::Path;

use anyhow::Result;
use stackproof_profiler::{
    Frame, Stack,
    inspect::read_file,
    native::{Mixed, Recording, Unwinder, splice},
    sampler::{EbpfSampler, Target},
};

type Load = Box<dyn FnMut(&Path) -> Option<Vec<u8>>>;

#[derive(Debug)]
pub(super) struct MixedStacks(Unwinder<Load>);

impl MixedStacks {
    pub(super) fn new(pid: u32) -> Self {
        let root = Path::new("/proc").join(pid.to_string()).join("root");
        Self(Unwinder::new(Box::new(move |path| {
            read_file(&root.join(path.strip_prefix("/").ok()?)).ok()
        })))
    }

    /// Gives the stacks since the last call. One with no interpreted frame is empty. The file of
    /// a native frame is its module.
    pub(super) fn drain(&mut self, ebpf: &mut EbpfSampler, target: &Target) -> Result<Vec<Stack>> {
        let mut recording = Recording::of(target.pid(), Some(target))?;
        ebpf.drain_native(Some(target), &mut recording);
        self.0.follow(&recording);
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
                let unwound = self.0.unwind(&recording, sample, |_| false);
                let mixed = splice(unwound, &sample.interpreted, &recording.eval_loop);
                stack.frames = mixed.into_iter().map(shown).collect();
            }
            stack
        });
        Ok(stacks.collect())
    }
}
