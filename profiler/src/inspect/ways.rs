//! The ways to a thread state: as the interpreter's file shows them, and completed by its libc.

use super::{
    InspectError,
    findings::{Findings, Probe},
    libc::Libc,
};
use crate::{
    Arch, Blueprint, Fact, Source, Value, Way,
    eval::{Atom, Expr, Image, Slot, TlsModel},
    plan::Entry,
};

/// A blueprint that lacks only its ways, which need the libc.
pub(crate) struct Draft {
    pub version: String,
    /// The preferred one first.
    pub leads: Vec<Lead>,
    pub blueprint: Blueprint,
}

pub(crate) struct Lead {
    pub start: Start,
    /// Pointer fields to follow from there.
    pub then: Vec<i64>,
    pub facts: Vec<&'static str>,
    pub prefix: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    ThreadLocal(ThreadLocal),
    /// The address of a pthread key.
    Key(u64),
    Global(u64),
    MainRactor(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ThreadLocal {
    /// Absent where the linker fixed the distance from the thread pointer.
    through: Option<(TlsModel, u64)>,
    /// From the thread pointer if that is fixed, else from the start of the file's TLS block.
    offset: i64,
}

impl ThreadLocal {
    pub fn at(address: &Expr) -> Option<Self> {
        let (rest, 1) = address.without(|atom| *atom == Atom::ThreadPointer)? else {
            return None;
        };
        let through = match rest.base() {
            Some(&Atom::TlsDistance { model, slot }) => Some((model, slot)),
            _ => rest.as_constant().map(|_| None)?,
        };
        Some(Self {
            through,
            offset: rest.constant,
        })
    }

    /// Records the probe's fact, which is the offset, and `model_fact`.
    pub fn record(
        self,
        findings: &mut Findings<'_>,
        probe: &Probe,
        model_fact: &'static str,
    ) -> Result<Lead, InspectError> {
        let (model, source) = match self.through {
            None => ("static", Source::Code),
            Some((TlsModel::InitialExec, _)) => ("initial-exec", Source::Reloc),
            Some((TlsModel::Descriptor, _)) => ("tlsdesc", Source::Reloc),
            Some((TlsModel::Dtv, _)) => ("dtv", Source::Reloc),
        };
        let offset = self
            .in_block(findings)
            .ok_or_else(|| InspectError::Implausible {
                fact: probe.fact,
                why: format!("{} reads outside the file's TLS block", probe.function),
            })?;
        findings.decoded(probe, offset);
        let fact = Fact {
            value: Value::Word(model.into()),
            source,
            from: probe.function.into(),
        };
        findings.facts.insert(model_fact.into(), fact);
        Ok(Lead::new(
            Start::ThreadLocal(self),
            &[],
            &[model_fact, probe.fact],
        ))
    }

    fn in_block(self, findings: &Findings<'_>) -> Option<i64> {
        const AARCH64_CONTROL_BLOCK: u64 = 16;
        let (size, align) = findings.binary.tls_block()?;
        let offset = match (self.through, findings.binary.arch()) {
            (Some(_), _) => self.offset,
            // An executable's block ends at the thread pointer on x86_64, and follows it on aarch64.
            (None, Arch::X86_64) => self
                .offset
                .checked_add_unsigned(size.checked_next_multiple_of(align)?)?,
            (None, Arch::Aarch64) => self
                .offset
                .checked_sub_unsigned(align.max(AARCH64_CONTROL_BLOCK))?,
        };
        (u64::try_from(offset).ok()? < size).then_some(offset)
    }

    fn entries(
        self,
        findings: &mut Findings<'_>,
        libc: &Libc<'_>,
    ) -> Result<Vec<Entry>, InspectError> {
        let Some((model, slot)) = self.through else {
            let offset = self.in_block(findings).unwrap_or_default();
            let through_dtv = libc.dtv(findings).ok().map(|dtv| Entry::Dtv {
                module_slot: None,
                offset,
                dtv,
            });
            return Ok([Entry::StaticTls {
                offset: self.offset,
            }]
            .into_iter()
            .chain(through_dtv)
            .collect());
        };
        let beyond_slot = match findings.binary.slot(slot) {
            Some(Slot::Tls { offset, .. }) => self.offset.wrapping_sub(offset),
            _ => self.offset,
        };
        Ok(vec![match model {
            TlsModel::InitialExec => Entry::InitialExec {
                slot,
                offset: beyond_slot,
            },
            TlsModel::Descriptor => Entry::Descriptor {
                slot,
                offset: beyond_slot,
                dtv: libc.dtv(findings).ok(),
            },
            TlsModel::Dtv => Entry::Dtv {
                module_slot: Some(slot),
                offset: self.offset,
                dtv: libc.dtv(findings)?,
            },
        }])
    }
}

impl Lead {
    pub fn new(start: Start, then: &[i64], facts: &[&'static str]) -> Self {
        Self {
            start,
            then: then.into(),
            facts: facts.into(),
            prefix: "",
        }
    }

    /// The libc's facts that these ways use join `findings`.
    pub(super) fn ways(
        &self,
        findings: &mut Findings<'_>,
        libc: &Libc<'_>,
    ) -> Result<Vec<Way>, InspectError> {
        let entries = match self.start {
            Start::ThreadLocal(variable) => variable.entries(findings, libc)?,
            Start::Key(key) => vec![Entry::PthreadKey {
                key,
                tsd: libc.tsd(findings)?,
            }],
            Start::Global(address) => vec![Entry::Global { address }],
            Start::MainRactor(address) => vec![Entry::MainRactor { address }],
        };
        let way = |entry: Entry| {
            let uses = |fact: &&str| match entry {
                Entry::Dtv { .. } | Entry::Descriptor { .. } => fact.starts_with("libc.dtv."),
                Entry::PthreadKey { .. } => fact.starts_with("libc.tsd."),
                _ => false,
            };
            let of_libc = findings.facts.keys().map(String::as_str).filter(uses);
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
                entry,
                then: self.then.clone(),
            }
        };
        Ok(entries.into_iter().map(way).collect())
    }
}
