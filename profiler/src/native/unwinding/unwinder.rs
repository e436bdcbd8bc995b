//! From a sample's registers and stack memory to its native frames.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    rc::Rc,
};

use super::{Module, Recording, Sample, hop::Hop, run_ahead, signal, table::Rule};
use crate::{
    Arch, MAX_FRAMES,
    eval::op::{Op, lower},
    sampler::{Mapping, Place},
};

/// The aligned word at an address of the stack.
pub(super) type Stack<'a> = &'a dyn Fn(u64) -> Option<u64>;

/// What is known of a thread in one of its frames.
#[derive(Clone, Debug, Default)]
pub(super) struct State {
    pub pc: u64,
    /// By their numbers in instructions.
    pub registers: [Option<u64>; 32],
    /// `pc` is where it was stopped, and no return address.
    pub is_interrupted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NativeFrame {
    /// Of the instruction that ran or called.
    pub address: u64,
    pub module: Option<Rc<Path>>,
    /// Its symbol without a compiler's suffix such as `.cold`, or else its address in the file.
    pub function: String,
}

#[derive(Clone, Debug)]
pub struct Unwound {
    /// Innermost first.
    pub frames: Vec<NativeFrame>,
    /// The tables say that the last frame has no caller.
    pub is_whole: bool,
    pub place: Place,
}

struct Placed {
    path: Rc<Path>,
    module: Module,
    /// From the file's addresses to the process's.
    bias: u64,
    hop: std::cell::RefCell<Hop>,
}

/// Unwinds the samples of one process. `load` gives a file by its name in the process's mappings.
pub struct Unwinder<L> {
    load: L,
    starts: BTreeMap<u64, PathBuf>,
    placed: BTreeMap<(u64, PathBuf), Option<Rc<Placed>>>,
}

impl<L: FnMut(&Path) -> Option<Vec<u8>>> Unwinder<L> {
    pub fn new(load: L) -> Self {
        Self {
            load,
            starts: BTreeMap::new(),
            placed: BTreeMap::new(),
        }
    }

    /// Has to come before the recording's samples.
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

    /// Stops after a frame that `is_last` accepts.
    pub fn unwind(
        &mut self,
        recording: &Recording,
        sample: &Sample,
        is_last: impl Fn(&NativeFrame) -> bool,
    ) -> Unwound {
        let (arch, stack) = (recording.arch, |address| recording.word(sample, address));
        let mut state = State {
            pc: sample.pc,
            is_interrupted: true,
            ..State::default()
        };
        state
            .registers
            .iter_mut()
            .zip(&sample.registers)
            .for_each(|(register, &value)| *register = Some(value));
        let mut unwound = Unwound {
            frames: Vec::new(),
            is_whole: false,
            place: self.place(recording, sample),
        };
        while unwound.frames.len() < MAX_FRAMES {
            let address = state.pc.wrapping_sub((!state.is_interrupted).into());
            let placed = self.module_at(recording, address);
            let frame = placed.as_ref().map_or_else(
                || NativeFrame {
                    address,
                    module: None,
                    function: "[unknown]".into(),
                },
                |placed| placed.frame(address),
            );
            let goes_on = !is_last(&frame);
            unwound.frames.push(frame);
            let Some(placed) = placed.filter(|_| goes_on) else {
                break;
            };
            let depth = |state: &State| state.registers[arch.stack_pointer()];
            match self.caller(recording, &placed, &state, &stack) {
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

    /// The code itself is consulted only where framehop cannot use the table.
    fn caller(
        &mut self,
        recording: &Recording,
        placed: &Placed,
        state: &State,
        stack: Stack<'_>,
    ) -> Result<Option<State>, ()> {
        let Placed {
            module, bias, hop, ..
        } = placed;
        let (arch, pc) = (module.arch, state.pc.wrapping_sub(*bias));
        if signal::is_trampoline(module, pc) {
            return state.registers[arch.stack_pointer()]
                .and_then(|sp| signal::interrupted(arch, sp, stack))
                .map(Some)
                .ok_or(());
        }
        let by_table = || hop.borrow_mut().step(state, pc, module.is_pe, stack);
        let mut by_code = || {
            let code = |address: u64| module.code_at(address.wrapping_sub(*bias));
            run_ahead::caller(arch, state, stack, code, |address| {
                self.is_return_address(recording, address)
            })
            .map(Some)
            .ok_or(())
        };
        match module
            .rule(pc.wrapping_sub((!state.is_interrupted).into()))
            .map(|(_, rule)| rule)
        {
            None | Some(Rule::Other) => by_code(),
            Some(Rule::Unreadable) => Err(()),
            Some(Rule::Epilogue) if state.is_interrupted => by_code(),
            Some(Rule::Jump) if state.is_interrupted => hop.borrow_mut().step(
                &State {
                    is_interrupted: false,
                    ..state.clone()
                },
                pc + 1,
                module.is_pe,
                stack,
            ),
            // framehop gives up if the caller used x29 for anything but a frame pointer.
            Some(Rule::FramePointer) if arch == Arch::Aarch64 => by_table()
                .ok()
                .flatten()
                .map_or_else(by_code, |caller| Ok(Some(caller))),
            Some(_) => by_table(),
        }
    }

    fn is_return_address(&mut self, recording: &Recording, address: u64) -> bool {
        let Some(placed) = self.module_at(recording, address) else {
            return false;
        };
        let (module, end) = (&placed.module, address.wrapping_sub(placed.bias));
        let is_call = |length: usize| {
            let start = end.wrapping_sub(length as u64);
            let instruction = module
                .code_at(start)
                .and_then(|code| lower(module.arch, code, start));
            instruction
                .is_some_and(|call| call.length == length && matches!(call.ops[..], [Op::Call(_)]))
        };
        (2..=8).any(is_call) || signal::is_trampoline(module, end)
    }

    fn place(&mut self, recording: &Recording, sample: &Sample) -> Place {
        let Some(placed) = self.module_at(recording, sample.pc) else {
            return Place::Jit;
        };
        let address = sample.pc.wrapping_sub(placed.bias);
        match placed.module.rule(address) {
            _ if sample.in_kernel => Place::Kernel,
            _ if placed.path.as_os_str() == "[vdso]" => Place::Vdso,
            _ if placed.module.is_plt(address) => Place::Plt,
            // At a function's first instruction and at its last, there is no frame to get wrong.
            Some((start, Rule::Prologue)) if start != address => Place::Prologue,
            Some((_, Rule::Epilogue))
                if !placed
                    .module
                    .code_at(address)
                    .is_some_and(|code| code.starts_with(&[0xc3])) =>
            {
                Place::Epilogue
            }
            _ => Place::Native,
        }
    }

    fn module_at(&mut self, recording: &Recording, address: u64) -> Option<Rc<Placed>> {
        let (&start, path) = self.starts.range(..=address).next_back()?;
        let placed = self.placed.entry((start, path.clone())).or_insert_with(|| {
            let bytes = recording
                .files
                .get(path)
                .map(|file| file.0.clone())
                .or_else(|| (self.load)(path))?;
            let module = Module::parse(bytes).filter(|module| module.arch == recording.arch)?;
            Some(Rc::new(Placed {
                path: path.as_path().into(),
                bias: start.wrapping_sub(module.range.start),
                hop: Hop::new(&module).into(),
                module,
            }))
        });
        placed.clone().filter(|placed| {
            placed
                .module
                .range
                .contains(&address.wrapping_sub(placed.bias))
        })
    }
}

impl Placed {
    fn frame(&self, address: u64) -> NativeFrame {
        let in_file = address.wrapping_sub(self.bias);
        let function = match self.module.function_at(in_file) {
            Some(symbol) => symbol.split('.').next().unwrap_or(symbol).to_owned(),
            None => format!(
                "{:#x}",
                self.module
                    .rule(in_file)
                    .map_or(in_file, |(start, _)| start)
            ),
        };
        NativeFrame {
            address,
            module: Some(self.path.clone()),
            function,
        }
    }
}

impl State {
    /// Pointer authentication keeps its code in the top bits of a return address.
    pub(super) fn without_signature(self, arch: Arch) -> Self {
        Self {
            pc: if arch == Arch::Aarch64 {
                self.pc & ((1 << 48) - 1)
            } else {
                self.pc
            },
            ..self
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
