//! Where glibc and musl keep a thread's pthread values and its TLS blocks.

use super::{
    InspectError, Loaded,
    findings::{Findings, Probe, Question},
};
use crate::{
    Source,
    elf::Binary,
    eval::{Atom, Expr},
    plan::{Dtv, Tsd},
};

const TSD: Probe = Probe {
    fact: "libc.tsd.offset",
    function: "pthread_getspecific",
    question: Question::Result,
    expected: "returns an element of an array that the thread pointer leads to",
};

const DTV: Probe = Probe {
    fact: "libc.dtv.pointer",
    function: "__tls_get_addr",
    question: Question::Result,
    expected: "adds an offset to an element of an array that the thread pointer leads to",
};

/// The files of a program, some of which are its libc: glibc comes in up to three.
pub(super) struct Libc<'a> {
    pub files: &'a [Loaded],
}

impl Libc<'_> {
    pub fn includes(binary: &Binary<'_>) -> bool {
        [TSD, DTV]
            .iter()
            .any(|probe| binary.export(probe.function).is_some())
    }

    pub fn tsd(&self, findings: &mut Findings<'_>) -> Result<Tsd, InspectError> {
        self.decode(findings, &TSD, tsd)
    }

    pub fn dtv(&self, findings: &mut Findings<'_>) -> Result<Dtv, InspectError> {
        self.decode(findings, &DTV, dtv)
    }

    fn decode<T>(
        &self,
        into: &mut Findings<'_>,
        probe: &Probe,
        decode: fn(&mut Findings<'_>) -> Result<T, InspectError>,
    ) -> Result<T, InspectError> {
        let binaries = self
            .files
            .iter()
            .filter_map(|file| Some((file, Binary::parse(&file.bytes).ok()?)));
        let Some((file, binary)) =
            { binaries }.find(|(_, binary)| binary.export(probe.function).is_some())
        else {
            let why = format!("no library that it loads defines {}", probe.function);
            return Err(InspectError::Implausible {
                fact: probe.fact,
                why,
            });
        };
        let mut findings = Findings::new(&binary);
        let found = decode(&mut findings).map_err(|error| InspectError::Libc {
            libc: file.path.display().to_string(),
            source: error.into(),
        })?;
        into.facts.extend(findings.facts);
        into.code.extend(findings.code);
        Ok(found)
    }
}

/// Records what this one file shows, and says which libc it is.
pub(super) fn inspect(
    findings: &mut Findings<'_>,
) -> Result<(&'static str, Option<String>), InspectError> {
    let binary = findings.binary;
    let has = |name| binary.export(name).is_some();
    if has(TSD.function) {
        tsd(findings)?;
    }
    if has(DTV.function) {
        dtv(findings)?;
    }
    if !has(TSD.function) && !has(DTV.function) && !has(GLIBC_VERSION.function) {
        return Err(InspectError::NoInterpreter);
    }
    let version = super::findings::ask(binary, &GLIBC_VERSION, |text| {
        binary.string(text.as_constant()?)
    });
    // Only musl has the loader and the threads in one file.
    let is_musl = has(TSD.function) && has(DTV.function);
    Ok((
        if is_musl { "musl" } else { "glibc" },
        version.ok().map(|(text, _)| text.into()),
    ))
}

const GLIBC_VERSION: Probe = Probe {
    fact: "the version",
    function: "gnu_get_libc_version",
    question: Question::Result,
    expected: "returns a string",
};

fn tsd(findings: &mut Findings<'_>) -> Result<Tsd, InspectError> {
    let tsd = findings.ask(&TSD, |value| {
        let (array, stride) = value
            .as_load()?
            .without(|atom| *atom == Atom::Argument(0))?;
        let pointer = match array.base()? {
            Atom::ThreadPointer => None,
            _ => Some(thread_field(&array)?),
        };
        Some(Tsd {
            pointer,
            offset: array.constant,
            stride,
        })
    })?;
    findings.decoded(&TSD, tsd.offset);
    findings.record("libc.tsd.stride", tsd.stride, Source::Code, TSD.function);
    if let Some(pointer) = tsd.pointer {
        findings.record("libc.tsd.pointer", pointer, Source::Code, TSD.function);
    }
    Ok(tsd)
}

fn dtv(findings: &mut Findings<'_>) -> Result<Dtv, InspectError> {
    let argument = |offset: i64| Expr::from(Atom::Argument(0)).plus(offset).load(8);
    let dtv = findings.ask(&DTV, |value| {
        let block = value.clone().plus(argument(8).times(-1));
        let (array, stride) = block
            .as_load()?
            .without(|atom| Some(atom) == argument(0).as_atom())?;
        (array.constant == 0).then_some(Dtv {
            pointer: thread_field(&array)?,
            stride,
        })
    })?;
    findings.decoded(&DTV, dtv.pointer);
    findings.record("libc.dtv.stride", dtv.stride, Source::Code, DTV.function);
    Ok(dtv)
}

/// Where, from the thread pointer, the pointer that `address` is based on lies.
fn thread_field(address: &Expr) -> Option<i64> {
    let Atom::Load { address: field, .. } = address.base()? else {
        return None;
    };
    (field.base()? == &Atom::ThreadPointer).then_some(field.constant)
}
