//! The ways to a thread state: as the interpreter's file shows them, and completed by its libc.

use super::{
    error::ExtractError,
    extractor::{Extractor, Probe},
    libc::Libc,
    values::{Values, unusable},
};
use crate::{
    Arch, Fact, Source, Value, Way,
    elf::Binary,
    eval::{Atom, Expr, Image, Slot, TlsModel},
    route::Search,
    way::{Access, Dtv, Movable, Tsd},
};

const STATIC: &str = "static";
const INITIAL_EXEC: &str = "initial-exec";
const DESCRIPTOR: &str = "tlsdesc";
const DTV: &str = "dtv";
/// The values that the fact of a TLS model can have.
pub(crate) const TLS_MODELS: [&str; 4] = [STATIC, INITIAL_EXEC, DESCRIPTOR, DTV];

/// A variable of the interpreter that leads to the thread state. Each means of reading it is a way.
#[derive(Clone)]
pub(crate) struct StatePointer {
    pub storage: Storage,
    /// The offsets of the pointer fields to follow from the variable's value.
    pub then: Vec<i64>,
    pub facts: Vec<&'static str>,
    pub prefix: &'static str,
    pub home: Option<Movable>,
    /// [`Way`] describes this.
    pub distance: Option<u64>,
}

/// Where a variable is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    ThreadLocal(RecordedThreadLocal),
    /// The address of a pthread key.
    Key(u64),
    Global(u64),
    MainRactor(u64),
    /// The address of the thread state itself.
    Object(u64),
    Nowhere(Search),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ThreadLocal {
    /// The TLS model and its GOT slot. There is none where the linker fixed the distance from the
    /// thread pointer.
    through: Option<(TlsModel, u64)>,
    /// The offset counts from the thread pointer if the distance is fixed, and otherwise from the
    /// start of the file's TLS block.
    offset: i64,
}

/// A thread-local whose model and offset are facts. It holds only what those do not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RecordedThreadLocal {
    model_fact: &'static str,
    offset_fact: &'static str,
    /// Where the file's TLS block starts, from the thread pointer, if the linker fixed that.
    block: i64,
    /// The GOT slot, and how far the variable lies beyond the place that the loader puts there.
    slot: Option<(u64, i64)>,
}

impl ThreadLocal {
    /// Recognises the address of a thread-local.
    pub fn at(address: &Expr) -> Option<Self> {
        let (rest, 1) = address.without(|atom| *atom == Atom::ThreadPointer)? else {
            return None;
        };
        let through = match rest.base() {
            Some(&Atom::TlsDistance { model, slot }) => Some((model, slot)),
            _ if rest.as_constant().is_some() => None,
            _ => return None,
        };
        Some(Self {
            through,
            offset: rest.constant,
        })
    }

    /// Records the probe's fact, which is the offset, and `model_fact`.
    pub fn record(
        self,
        extractor: &mut Extractor<'_>,
        probe: &Probe,
        model_fact: &'static str,
    ) -> Result<RecordedThreadLocal, ExtractError> {
        let (model, source) = match self.through {
            None => (STATIC, Source::Code),
            Some((TlsModel::InitialExec, _)) => (INITIAL_EXEC, Source::Reloc),
            Some((TlsModel::Descriptor, _)) => (DESCRIPTOR, Source::Reloc),
            Some((TlsModel::Dtv, _)) => (DTV, Source::Reloc),
        };
        let offset = self
            .in_block(extractor)
            .ok_or_else(|| ExtractError::Implausible {
                fact: probe.fact,
                why: format!("{} reads outside the file's TLS block", probe.function),
            })?;
        extractor.decoded(probe, offset);
        let fact = Fact {
            value: Value::Word(model.into()),
            source,
            from: probe.function.into(),
        };
        extractor.facts.insert(model_fact.into(), fact);
        let beyond = |slot| match extractor.binary.slot(slot) {
            Some(Slot::Tls { offset, .. }) => self.offset.wrapping_sub(offset),
            _ => self.offset,
        };
        Ok(RecordedThreadLocal {
            model_fact,
            offset_fact: probe.fact,
            block: self.offset.wrapping_sub(offset),
            slot: self.through.map(|(_, slot)| (slot, beyond(slot))),
        })
    }

    fn in_block(self, extractor: &Extractor<'_>) -> Option<i64> {
        const AARCH64_CONTROL_BLOCK: u64 = 16;
        let (size, align) = extractor.binary.tls_block()?;
        let offset = match (self.through, extractor.binary.arch()) {
            (Some(_), _) => self.offset,
            // An executable's block ends at the thread pointer on x86_64, and follows it on
            // aarch64.
            (None, Arch::X86_64) => self
                .offset
                .checked_add_unsigned(size.checked_next_multiple_of(align)?)?,
            (None, Arch::Aarch64) => self
                .offset
                .checked_sub_unsigned(align.max(AARCH64_CONTROL_BLOCK))?,
        };
        (u64::try_from(offset).ok()? < size).then_some(offset)
    }
}

impl RecordedThreadLocal {
    pub fn pointer(self) -> StatePointer {
        let facts = [self.model_fact, self.offset_fact];
        StatePointer::new(Storage::ThreadLocal(self), &[], &facts)
    }

    fn model(self, values: Values<'_>) -> &str {
        match values.get(self.model_fact) {
            Some(Value::Word(model)) => model,
            _ => "",
        }
    }

    /// Where the loader fills a slot with the variable's place, the fact of its offset is not used.
    fn accesses(self, values: Values<'_>) -> Result<Vec<Access>, ExtractError> {
        let offset = values.required(self.offset_fact)?;
        let dtv = Dtv::of(values);
        let fixed = Access::StaticTls {
            offset: self.block.wrapping_add(offset),
        };
        let through_dtv = |module_slot, dtv| Access::Dtv {
            module_slot,
            offset,
            dtv,
        };
        Ok(match (self.model(values), self.slot) {
            (STATIC, None) if dtv.is_ok() => vec![fixed, through_dtv(None, dtv?)],
            (STATIC, _) => vec![fixed],
            (INITIAL_EXEC, Some((slot, offset))) => vec![Access::InitialExec { slot, offset }],
            (DESCRIPTOR, Some((slot, offset))) => vec![Access::Descriptor {
                slot,
                offset,
                dtv: dtv.ok(),
            }],
            (DTV, Some((slot, _))) => vec![through_dtv(Some(slot), dtv?)],
            _ => return Err(unusable(self.model_fact)),
        })
    }
}

impl StatePointer {
    pub fn new(storage: Storage, then: &[i64], facts: &[&'static str]) -> Self {
        Self {
            storage,
            then: then.into(),
            facts: facts.into(),
            prefix: "",
            home: None,
            distance: None,
        }
    }

    /// For a variable that the file exports, which the loader may move into the executable.
    pub fn exported(binary: &Binary<'_>, address: u64, storage: fn(u64) -> Storage) -> Self {
        let slot = binary.got_slot_of(address);
        Self {
            home: slot.map(|slot| Movable { address, slot }),
            ..Self::new(storage(address), &[], &[])
        }
    }

    /// Records the libc's facts that the ways from this variable use.
    pub fn record_libc(
        &self,
        extractor: &mut Extractor<'_>,
        libc: &Libc<'_>,
    ) -> Result<(), ExtractError> {
        match self.storage {
            Storage::ThreadLocal(variable) => match variable.model(Values::of(&extractor.facts)) {
                INITIAL_EXEC => Ok(()),
                DTV => libc.record_dtv(extractor),
                // These models have a way that does without the DTV.
                _ => libc.record_dtv(extractor).or(Ok(())),
            },
            Storage::Key(_) => libc.record_tsd(extractor),
            Storage::Global(_)
            | Storage::MainRactor(_)
            | Storage::Object(_)
            | Storage::Nowhere(_) => Ok(()),
        }
    }

    /// Lists the ways that start at this variable.
    pub fn ways(&self, values: Values<'_>) -> Result<Vec<Way>, ExtractError> {
        let accesses = match self.storage {
            Storage::ThreadLocal(variable) => variable.accesses(values)?,
            Storage::Key(key) => vec![Access::PthreadKey {
                key,
                tsd: Tsd::of(values)?,
            }],
            Storage::Global(address) => vec![Access::Global { address }],
            Storage::MainRactor(address) => vec![Access::MainRactor { address }],
            Storage::Object(address) => vec![Access::Object { address }],
            Storage::Nowhere(search) => vec![Access::Searched(search)],
        };
        let way = |access: Access| {
            let uses = |fact: &&str| match access {
                Access::Dtv { .. } | Access::Descriptor { .. } => fact.starts_with("libc.dtv."),
                Access::PthreadKey { .. } => fact.starts_with("libc.tsd."),
                _ => false,
            };
            let of_libc = values.names().filter(uses);
            let facts = self
                .facts
                .iter()
                .copied()
                .chain(of_libc)
                .map(String::from)
                .collect();
            Way {
                facts,
                prefix: self.prefix.into(),
                access,
                then: self.then.clone(),
                home: self.home,
                distance: self.distance,
            }
        };
        Ok(accesses.into_iter().map(way).collect())
    }
}
