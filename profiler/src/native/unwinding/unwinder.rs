//! From a sample's registers and stack memory to its native frames.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    rc::Rc,
};

use super::{
    by_code,
    by_pdata::{Part, PdataUnwinder},
    module::Module,
    signal,
    state::{FrameState, ReadStack},
};
use crate::{
    Arch, MAX_FRAMES,
    eval::{Op, lower},
    maps::Mapping,
    native::recording::{Recording, Sample},
    place::Place,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NativeFrame {
    /// The address of the instruction that was running, or that made the call.
    pub address: u64,
    pub module: Option<Rc<Path>>,
    /// The function's symbol without a compiler's suffix such as `.cold`, or else its address in
    /// the file.
    pub function: String,
}

#[derive(Clone, Debug)]
pub struct Unwound {
    /// The frames, innermost first.
    pub frames: Vec<NativeFrame>,
    /// The tables say that the last frame has no caller.
    pub is_whole: bool,
    pub place: Place,
}

/// A module, and where the process has mapped it.
struct MappedModule {
    path: Rc<Path>,
    module: Module,
    /// Adding this turns an address of the file into one of the process.
    bias: u64,
    /// Only a PE file has this.
    pdata: Option<RefCell<PdataUnwinder>>,
}

/// Unwinds the samples of one process. `load` gives a file by its name in the process's mappings.
pub struct Unwinder<L> {
    load: L,
    starts: BTreeMap<u64, PathBuf>,
    mapped: BTreeMap<(u64, PathBuf), Option<Rc<MappedModule>>>,
}

impl<L: FnMut(&Path) -> Option<Vec<u8>>> Unwinder<L> {
    pub fn new(load: L) -> Self {
        Self {
            load,
            starts: BTreeMap::new(),
            mapped: BTreeMap::new(),
        }
    }

    /// Takes note of the recording's mappings. Call this before unwinding its samples.
    pub fn follow(&mut self, recording: &Recording) {
        // In a small file, several segments start on the first page.
        let files = recording
            .mappings
            .chunk_by(|a, b| a.path == b.path && a.file_offset == b.file_offset)
            .filter_map(<[Mapping]>::first);
        let starts = files
            .filter(|mapping| mapping.file_offset == 0 && !mapping.path.as_os_str().is_empty());
        self.starts = starts
            .map(|mapping| (mapping.range.start, mapping.path.clone()))
            .collect();
    }

    /// Unwinds one sample, and stops early after a frame that `is_last` accepts.
    pub fn unwind(
        &mut self,
        recording: &Recording,
        sample: &Sample,
        is_last: impl Fn(&NativeFrame) -> bool,
    ) -> Unwound {
        let arch = recording.arch;
        let stack = |address| recording.word(sample, address);
        let mut state = FrameState {
            pc: sample.pc,
            is_interrupted: true,
            ..FrameState::default()
        };
        for (register, &value) in state.registers.iter_mut().zip(&sample.registers) {
            *register = Some(value);
        }
        let mut unwound = Unwound {
            frames: Vec::new(),
            is_whole: false,
            place: self.place(recording, sample),
        };
        while unwound.frames.len() < MAX_FRAMES {
            let address = state.pc.wrapping_sub((!state.is_interrupted).into());
            let mapped = self.module_at(recording, address);
            let frame = mapped.as_ref().map_or_else(
                || NativeFrame {
                    address,
                    module: None,
                    function: "[unknown]".into(),
                },
                |mapped| mapped.frame(address),
            );
            let goes_on = !is_last(&frame);
            unwound.frames.push(frame);
            if !goes_on {
                break;
            }
            let caller = match mapped {
                Some(mapped) => self.caller(recording, &mapped, &state, &stack),
                None => self.caller_of_generated(recording, &state, &stack),
            };
            let depth = |state: &FrameState| state.registers[arch.stack_pointer()];
            match caller {
                Ok(Some(caller)) if caller.is_interrupted || depth(&caller) >= depth(&state) => {
                    state = caller.without_signature(arch)
                }
                ended => {
                    return Unwound {
                        is_whole: matches!(ended, Ok(None)),
                        ..unwound
                    };
                }
            }
        }
        unwound
    }

    /// The code itself is consulted only where no table covers it, and in a PE epilogue.
    fn caller(
        &mut self,
        recording: &Recording,
        mapped: &MappedModule,
        state: &FrameState,
        stack: ReadStack<'_>,
    ) -> Result<Option<FrameState>, ()> {
        let MappedModule {
            module,
            bias,
            pdata,
            ..
        } = mapped;
        let arch = module.arch;
        let pc = state.pc.wrapping_sub(*bias);
        if signal::is_trampoline(module, pc) {
            return state.registers[arch.stack_pointer()]
                .and_then(|sp| signal::interrupted(arch, sp, stack))
                .map(Some)
                .ok_or(());
        }
        let mut by_code = || {
            let code = |address: u64| module.code_at(address.wrapping_sub(*bias));
            by_code::caller(arch, state, stack, code, |address| {
                self.is_return_address(recording, address)
            })
            .map(Some)
            .ok_or(())
        };
        // A return address may lie beyond the function that made the call.
        let instruction = pc.wrapping_sub((!state.is_interrupted).into());
        let Some(pdata) = pdata else {
            return match module.eh_frame_entry(instruction) {
                Some(entry) => entry.caller(state, instruction, stack),
                None => by_code(),
            };
        };
        match module.pe_part(instruction) {
            None => by_code(),
            Some((_, Part::Epilogue)) if state.is_interrupted => by_code(),
            Some((_, part)) => pdata.borrow_mut().caller(state, pc, part, stack),
        }
    }

    /// A JIT's code and a perf trampoline have no table.
    fn caller_of_generated(
        &mut self,
        recording: &Recording,
        state: &FrameState,
        stack: ReadStack<'_>,
    ) -> Result<Option<FrameState>, ()> {
        let code = |address| recording.generated_at(address);
        let is_return_address = |address| self.is_return_address(recording, address);
        let caller = by_code::caller(recording.arch, state, stack, code, is_return_address);
        caller.map(Some).ok_or(())
    }

    fn is_return_address(&mut self, recording: &Recording, address: u64) -> bool {
        let Some(mapped) = self.module_at(recording, address) else {
            return follows_a_call(recording.arch, address, |at| recording.generated_at(at));
        };
        let module = &mapped.module;
        let in_file = address.wrapping_sub(mapped.bias);
        follows_a_call(module.arch, in_file, |at| module.code_at(at))
            || signal::is_trampoline(module, in_file)
    }

    fn place(&mut self, recording: &Recording, sample: &Sample) -> Place {
        let Some(mapped) = self.module_at(recording, sample.pc) else {
            return Place::Jit;
        };
        let address = sample.pc.wrapping_sub(mapped.bias);
        let part = mapped.module.is_pe.then(|| mapped.module.pe_part(address));
        match part.flatten() {
            _ if sample.in_kernel => Place::Kernel,
            _ if mapped.path.as_os_str() == "[vdso]" => Place::Vdso,
            _ if mapped.module.is_plt(address) => Place::Plt,
            // At a function's first instruction and at its last, there is no frame to get wrong.
            Some((start, Part::Prologue)) if start != address => Place::Prologue,
            Some((_, Part::Epilogue))
                if !mapped
                    .module
                    .code_at(address)
                    .is_some_and(|code| code.starts_with(&[0xc3])) =>
            {
                Place::Epilogue
            }
            _ => Place::Native,
        }
    }

    fn module_at(&mut self, recording: &Recording, address: u64) -> Option<Rc<MappedModule>> {
        let (&start, path) = self.starts.range(..=address).next_back()?;
        let mapped = self.mapped.entry((start, path.clone())).or_insert_with(|| {
            let bytes = recording
                .files
                .get(path)
                .map(|file| file.0.clone())
                .or_else(|| (self.load)(path))?;
            let module = Module::parse(bytes).filter(|module| module.arch == recording.arch)?;
            Some(Rc::new(MappedModule {
                path: path.as_path().into(),
                bias: start.wrapping_sub(module.range.start),
                pdata: module.is_pe.then(|| PdataUnwinder::new(&module).into()),
                module,
            }))
        });
        mapped.clone().filter(|mapped| {
            mapped
                .module
                .range
                .contains(&address.wrapping_sub(mapped.bias))
        })
    }
}

fn follows_a_call<'c>(arch: Arch, end: u64, code: impl Fn(u64) -> Option<&'c [u8]>) -> bool {
    (2..=8).any(|length: usize| {
        let start = end.wrapping_sub(length as u64);
        let instruction = code(start).and_then(|code| lower(arch, code, start));
        instruction
            .is_some_and(|call| call.length == length && matches!(call.ops[..], [Op::Call(_)]))
    })
}

impl MappedModule {
    fn frame(&self, address: u64) -> NativeFrame {
        let in_file = address.wrapping_sub(self.bias);
        let function = match self.module.function_at(in_file) {
            Some(symbol) => symbol.split('.').next().unwrap_or(symbol).to_owned(),
            None => format!(
                "{:#x}",
                self.module.start_in_table(in_file).unwrap_or(in_file)
            ),
        };
        NativeFrame {
            address,
            module: Some(self.path.clone()),
            function,
        }
    }
}

impl<L> fmt::Debug for Unwinder<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unwinder")
            .field("starts", &self.starts)
            .finish_non_exhaustive()
    }
}
