//! The ways to a thread state: as the interpreter's file shows them, and completed by its libc.

use super::{
    error::ExtractError,
    extractor::{Extractor, Probe},
    libc::Libc,
};
use crate::{
    Arch, Fact, Source, Value, Way,
    eval::{Atom, Expr, Image, Slot, TlsModel},
    way::Access,
};

/// A variable of the interpreter that leads to the thread state. Each means of reading it is a way.
pub(crate) struct StatePointer {
    pub storage: Storage,
    /// The offsets of the pointer fields to follow from the variable's value.
    pub then: Vec<i64>,
    pub facts: Vec<&'static str>,
    pub prefix: &'static str,
}

/// Where a variable is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    ThreadLocal(ThreadLocal),
    /// The address of a pthread key.
    Key(u64),
    Global(u64),
    MainRactor(u64),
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
    ) -> Result<StatePointer, ExtractError> {
        let (model, source) = match self.through {
            None => ("static", Source::Code),
            Some((TlsModel::InitialExec, _)) => ("initial-exec", Source::Reloc),
            Some((TlsModel::Descriptor, _)) => ("tlsdesc", Source::Reloc),
            Some((TlsModel::Dtv, _)) => ("dtv", Source::Reloc),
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
        Ok(StatePointer::new(
            Storage::ThreadLocal(self),
            &[],
            &[model_fact, probe.fact],
        ))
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

    fn accesses(
        self,
        extractor: &mut Extractor<'_>,
        libc: &Libc<'_>,
    ) -> Result<Vec<Access>, ExtractError> {
        let Some((model, slot)) = self.through else {
            let offset = self.in_block(extractor).unwrap_or_default();
            let mut accesses = vec![Access::StaticTls {
                offset: self.offset,
            }];
            if let Ok(dtv) = libc.dtv(extractor) {
                accesses.push(Access::Dtv {
                    module_slot: None,
                    offset,
                    dtv,
                });
            }
            return Ok(accesses);
        };
        let beyond_slot = match extractor.binary.slot(slot) {
            Some(Slot::Tls { offset, .. }) => self.offset.wrapping_sub(offset),
            _ => self.offset,
        };
        Ok(vec![match model {
            TlsModel::InitialExec => Access::InitialExec {
                slot,
                offset: beyond_slot,
            },
            TlsModel::Descriptor => Access::Descriptor {
                slot,
                offset: beyond_slot,
                dtv: libc.dtv(extractor).ok(),
            },
            TlsModel::Dtv => Access::Dtv {
                module_slot: Some(slot),
                offset: self.offset,
                dtv: libc.dtv(extractor)?,
            },
        }])
    }
}

impl StatePointer {
    pub fn new(storage: Storage, then: &[i64], facts: &[&'static str]) -> Self {
        Self {
            storage,
            then: then.into(),
            facts: facts.into(),
            prefix: "",
        }
    }

    /// Lists the ways that start at this variable, and records the libc's facts that they use.
    pub fn ways(
        &self,
        extractor: &mut Extractor<'_>,
        libc: &Libc<'_>,
    ) -> Result<Vec<Way>, ExtractError> {
        let accesses = match self.storage {
            Storage::ThreadLocal(variable) => variable.accesses(extractor, libc)?,
            Storage::Key(key) => vec![Access::PthreadKey {
                key,
                tsd: libc.tsd(extractor)?,
            }],
            Storage::Global(address) => vec![Access::Global { address }],
            Storage::MainRactor(address) => vec![Access::MainRactor { address }],
        };
        let way = |access: Access| {
            let uses = |fact: &&str| match access {
                Access::Dtv { .. } | Access::Descriptor { .. } => fact.starts_with("libc.dtv."),
                Access::PthreadKey { .. } => fact.starts_with("libc.tsd."),
                _ => false,
            };
            let of_libc = extractor.facts.keys().map(String::as_str).filter(uses);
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
            }
        };
        Ok(accesses.into_iter().map(way).collect())
    }
}
