//! Runs a function symbolically, along every path within a bound.

use std::collections::{BTreeMap, VecDeque};

use super::{
    expr::{Atom, Expr, TlsModel},
    image::{Image, Slot},
    lowering,
    op::{Convention, Op, REGISTERS},
};

const MAX_STEPS: usize = 20_000;
const MAX_PATH_STEPS: usize = 300;
const MAX_CALL_DEPTH: usize = 4;
const MAX_ATOMS: u32 = 48;

/// One path through a function, and through those that it calls in the same file.
#[derive(Clone, Debug, Default)]
pub(crate) struct CodePath {
    /// The address of each instruction that ran.
    pub trace: Vec<u64>,
    /// Each event comes with the length that the trace had when it happened.
    pub events: Vec<(Event, usize)>,
    /// If the path runs out of code, each register that it has given a known value, by its number.
    pub registers_at_end: Vec<(usize, Expr)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Event {
    /// A call or a jump, with the first arguments as they then were.
    Call {
        target: Expr,
        arguments: [Expr; 4],
        is_jump: bool,
    },
    Compare(Expr, Expr),
    /// The address of a load whose value is not known.
    Load(Expr),
    /// A store to anywhere but the stack.
    Store {
        address: Expr,
        value: Expr,
    },
    Return(Expr),
}

#[derive(Clone)]
struct MachineState {
    next: u64,
    registers: [Expr; REGISTERS],
    spills: BTreeMap<i64, Expr>,
    returns: Vec<u64>,
    /// Each branch taken or passed, with the call that it was in. Meeting one again is a loop.
    branches: Vec<(u64, Option<u64>)>,
    path: CodePath,
}

/// The paths from `entry`, those that branch least first.
pub(crate) struct Paths<'a> {
    image: &'a dyn Image,
    convention: &'static Convention,
    waiting: VecDeque<MachineState>,
    steps: usize,
    unknowns: u32,
}

impl<'a> Paths<'a> {
    pub(crate) fn new(image: &'a dyn Image, entry: u64) -> Self {
        let convention = lowering::convention(image.arch());
        let start = MachineState {
            next: entry,
            registers: registers_at_entry(convention),
            spills: BTreeMap::new(),
            returns: Vec::new(),
            branches: Vec::new(),
            path: CodePath::default(),
        };
        let waiting = VecDeque::from([start]);
        Self {
            image,
            convention,
            waiting,
            steps: 0,
            unknowns: REGISTERS as u32,
        }
    }

    /// Runs one instruction, and gives `None` if the path ends there.
    fn step(&mut self, state: &mut MachineState) -> Option<()> {
        let here = state.next;
        let lower = |code| lowering::lower(self.image.arch(), code, here);
        let Some(instruction) = self.image.code(here).and_then(lower) else {
            state.path.registers_at_end = self.changed_registers(state);
            return None;
        };
        state.path.trace.push(here);
        state.next = here.wrapping_add(instruction.length as u64);
        let mut writes = Vec::new();
        for op in &instruction.ops {
            match op {
                Op::Set {
                    register,
                    value,
                    narrow,
                } => {
                    let value = self.operand(state, value);
                    writes.push((*register, if *narrow { low_half(value) } else { value }));
                }
                Op::Forget(register) => writes.push((*register, self.unknown())),
                Op::Store { address, value } => {
                    let address = self.value(state, address);
                    let value = self.value(state, value);
                    match address.base() {
                        Some(Atom::Stack) => drop(state.spills.insert(address.constant, value)),
                        _ => state.note(Event::Store { address, value }),
                    }
                }
                Op::Compare(left, right) => {
                    let event =
                        Event::Compare(self.operand(state, left), self.operand(state, right));
                    state.note(event);
                }
                Op::Call(target) => {
                    let target = self.value(state, target);
                    state.returns.push(state.next);
                    self.move_stack(state, -1);
                    self.enter(state, target, false)?;
                }
                Op::Jump(target) => {
                    let target = self.value(state, target);
                    self.enter(state, target, true)?;
                }
                Op::Branch(target) => self.fork(state, here, *target)?,
                Op::Return => self.leave(state)?,
                Op::Trap => return None,
            }
        }
        for (register, value) in writes {
            state.registers[usize::from(register)] = value;
        }
        Some(())
    }

    fn changed_registers(&self, state: &MachineState) -> Vec<(usize, Expr)> {
        let before = registers_at_entry(self.convention);
        let mut registers: Vec<_> = state.registers.iter().cloned().enumerate().collect();
        registers.retain(|(number, value)| {
            *value != before[*number] && !matches!(value.as_atom(), Some(Atom::Unknown(_)))
        });
        registers
    }

    fn fork(&mut self, state: &mut MachineState, here: u64, target: u64) -> Option<()> {
        let branch = (here, state.returns.last().copied());
        if state.branches.contains(&branch) {
            return None;
        }
        state.branches.push(branch);
        self.waiting.push_back(MachineState {
            next: target,
            ..state.clone()
        });
        Some(())
    }

    fn enter(&mut self, state: &mut MachineState, target: Expr, is_jump: bool) -> Option<()> {
        let arguments = self
            .convention
            .arguments
            .map(|register| state.registers[usize::from(register)].clone());
        let tls = match target.as_atom() {
            Some(&Atom::Resolver(slot)) => self.tls_distance(slot),
            Some(Atom::Import(name)) if &**name == "__tls_get_addr" => {
                let distance = arguments[0]
                    .as_constant()
                    .and_then(|slot| self.tls_distance(slot));
                distance.map(|distance| distance.plus(Atom::ThreadPointer))
            }
            _ => None,
        };
        let local = target
            .as_constant()
            .filter(|&address| self.image.code(address).is_some());
        state.note(Event::Call {
            target,
            arguments,
            is_jump,
        });
        if let Some(address) = local
            && state.returns.len() <= MAX_CALL_DEPTH
        {
            state.next = address;
            return Some(());
        }
        if tls.is_none() {
            for &register in self.convention.clobbered {
                state.registers[usize::from(register)] = self.unknown();
            }
        }
        state.registers[usize::from(self.convention.result)] =
            tls.unwrap_or_else(|| self.unknown());
        self.leave(state)
    }

    fn leave(&self, state: &mut MachineState) -> Option<()> {
        if state.returns.is_empty() {
            state.note(Event::Return(
                state.registers[usize::from(self.convention.result)].clone(),
            ));
        }
        state.next = state.returns.pop()?;
        self.move_stack(state, 1);
        Some(())
    }

    fn move_stack(&self, state: &mut MachineState, return_addresses: i64) {
        let stack = &mut state.registers[usize::from(self.convention.stack)];
        stack.constant = stack
            .constant
            .wrapping_add(return_addresses * self.convention.return_address_size);
    }

    fn tls_distance(&self, slot: u64) -> Option<Expr> {
        let Slot::Tls { model, offset } = self.image.slot(slot)? else {
            return None;
        };
        Some(Expr::from(Atom::TlsDistance { model, slot }).plus(offset))
    }

    /// Like [`Self::value`], and notes it if the instruction loads the operand.
    fn operand(&mut self, state: &mut MachineState, lowered: &Expr) -> Expr {
        let value = self.value(state, lowered);
        if let (Some(_), Some(address)) = (lowered.as_load(), value.as_load()) {
            state.note(Event::Load(address.clone()));
        }
        value
    }

    fn value(&mut self, state: &MachineState, lowered: &Expr) -> Expr {
        let value = self.substitute(state, lowered);
        let mut budget = MAX_ATOMS;
        if value.fits(&mut budget) {
            value
        } else {
            self.unknown()
        }
    }

    fn substitute(&self, state: &MachineState, lowered: &Expr) -> Expr {
        lowered
            .terms
            .iter()
            .fold(lowered.constant.into(), |sum: Expr, (atom, factor)| {
                let value = match atom {
                    Atom::Register(register) => state.registers[usize::from(*register)].clone(),
                    Atom::Load { address, size } => {
                        self.load(state, self.substitute(state, address), *size)
                    }
                    Atom::Bits {
                        of,
                        shift: 0,
                        mask: 0xffff_ffff,
                    } => low_half(self.substitute(state, of)),
                    Atom::Bits { of, shift, mask } => {
                        self.substitute(state, of).bits(*shift, *mask)
                    }
                    other => other.clone().into(),
                };
                sum.plus(value.times(*factor))
            })
    }

    fn load(&self, state: &MachineState, address: Expr, size: u8) -> Expr {
        let slot = if size == 8 {
            address.as_constant()
        } else {
            None
        };
        let known = match (address.base(), slot) {
            (Some(Atom::Stack), _) => state.spills.get(&address.constant).cloned(),
            (Some(Atom::ThreadPointer), _)
                if address.constant == 0 && self.convention.thread_pointer_loads_itself =>
            {
                Some(address.clone())
            }
            (_, Some(slot)) => match self.image.slot(slot) {
                Some(Slot::Word(word)) => Some(word.into()),
                Some(Slot::Import(name)) => Some(Atom::Import(name).into()),
                Some(Slot::Tls {
                    model: TlsModel::Descriptor,
                    ..
                }) => Some(Atom::Resolver(slot).into()),
                Some(Slot::Tls {
                    model: TlsModel::InitialExec,
                    ..
                }) => self.tls_distance(slot),
                _ => None,
            },
            _ => None,
        };
        known.unwrap_or_else(|| address.load(size))
    }

    fn unknown(&mut self) -> Expr {
        self.unknowns += 1;
        Atom::Unknown(self.unknowns).into()
    }
}

impl Iterator for Paths<'_> {
    type Item = CodePath;

    fn next(&mut self) -> Option<CodePath> {
        if self.steps >= MAX_STEPS {
            return None;
        }
        let mut state = self.waiting.pop_front()?;
        while state.path.trace.len() < MAX_PATH_STEPS {
            self.steps += 1;
            if self.step(&mut state).is_none() {
                break;
            }
        }
        Some(state.path)
    }
}

impl MachineState {
    fn note(&mut self, event: Event) {
        self.path.events.push((event, self.path.trace.len()));
    }
}

fn registers_at_entry(convention: &Convention) -> [Expr; REGISTERS] {
    let mut registers = std::array::from_fn(|number| Atom::Unknown(number as u32).into());
    for (index, &register) in (0..).zip(&convention.arguments) {
        registers[usize::from(register)] = Atom::Argument(index).into();
    }
    registers[usize::from(convention.stack)] = Atom::Stack.into();
    registers
}

/// Keys, indexes and an executable's addresses fit in 32 bits, so only a constant is cut.
fn low_half(value: Expr) -> Expr {
    value
        .as_constant()
        .map_or(value, |constant| (constant & 0xffff_ffff).into())
}
