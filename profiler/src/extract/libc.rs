//! Where glibc and musl keep a thread's pthread values and its TLS blocks.

use super::{
    error::ExtractError,
    extractor::{Extractor, Probe, Question, ask},
    values::Values,
};
use crate::{
    Source,
    elf::{Binary, Loaded},
    eval::{Atom, Expr},
    way::{Dtv, Tsd},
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

const TSD_POINTER: &str = "libc.tsd.pointer";
const TSD_STRIDE: &str = "libc.tsd.stride";
const DTV_STRIDE: &str = "libc.dtv.stride";
pub(crate) const FACTS: [&str; 5] = [TSD_POINTER, TSD.fact, TSD_STRIDE, DTV.fact, DTV_STRIDE];

impl Tsd {
    pub(super) fn of(values: Values<'_>) -> Result<Self, ExtractError> {
        Ok(Self {
            pointer: values.number(TSD_POINTER),
            offset: values.required(TSD.fact)?,
            stride: values.required(TSD_STRIDE)?,
        })
    }
}

impl Dtv {
    pub(super) fn of(values: Values<'_>) -> Result<Self, ExtractError> {
        Ok(Self {
            pointer: values.required(DTV.fact)?,
            stride: values.required(DTV_STRIDE)?,
        })
    }
}

/// The files of a program, some of which are its libc: glibc comes in up to three.
pub(crate) struct Libc<'a> {
    pub files: &'a [Loaded],
}

impl Libc<'_> {
    /// Whether this file has one of the functions that show the libc's layout.
    pub fn includes(binary: &Binary<'_>) -> bool {
        [TSD, DTV]
            .iter()
            .any(|probe| binary.export(probe.function).is_some())
    }

    pub fn record_tsd(&self, extractor: &mut Extractor<'_>) -> Result<(), ExtractError> {
        self.decode(extractor, &TSD, tsd)
    }

    pub fn record_dtv(&self, extractor: &mut Extractor<'_>) -> Result<(), ExtractError> {
        self.decode(extractor, &DTV, dtv)
    }

    fn decode(
        &self,
        into: &mut Extractor<'_>,
        probe: &Probe,
        decode: fn(&mut Extractor<'_>) -> Result<(), ExtractError>,
    ) -> Result<(), ExtractError> {
        let mut binaries = self
            .files
            .iter()
            .filter_map(|file| Some((file, Binary::parse(&file.bytes).ok()?)));
        let Some((file, binary)) =
            binaries.find(|(_, binary)| binary.export(probe.function).is_some())
        else {
            let why = format!("no library that it loads defines {}", probe.function);
            return Err(ExtractError::Implausible {
                fact: probe.fact,
                why,
            });
        };
        let mut extractor = Extractor::new(&binary);
        decode(&mut extractor).map_err(|error| ExtractError::Libc {
            libc: file.path.display().to_string(),
            source: error.into(),
        })?;
        into.facts.extend(extractor.facts);
        into.code.extend(extractor.code);
        Ok(())
    }
}

/// Which libc a file is a part of.
pub(crate) struct LibcRelease {
    pub name: &'static str,
    pub version: Option<String>,
}

/// Records the facts of this one file. Gives `None` if it is no part of a libc.
pub(crate) fn extract(extractor: &mut Extractor<'_>) -> Result<Option<LibcRelease>, ExtractError> {
    let binary = extractor.binary;
    let has = |name| binary.export(name).is_some();
    if has(TSD.function) {
        tsd(extractor)?;
    }
    if has(DTV.function) {
        dtv(extractor)?;
    }
    if !has(TSD.function) && !has(DTV.function) && !has(GLIBC_VERSION.function) {
        return Ok(None);
    }
    let version = ask(binary, &GLIBC_VERSION, |text| {
        binary.string(text.as_constant()?)
    });
    // Only musl has the loader and the threads in one file.
    let is_musl = has(TSD.function) && has(DTV.function);
    Ok(Some(LibcRelease {
        name: if is_musl { "musl" } else { "glibc" },
        version: version.ok().map(|answer| answer.value.into()),
    }))
}

const GLIBC_VERSION: Probe = Probe {
    fact: "the version",
    function: "gnu_get_libc_version",
    question: Question::Result,
    expected: "returns a string",
};

fn tsd(extractor: &mut Extractor<'_>) -> Result<(), ExtractError> {
    let tsd = extractor.ask(&TSD, |value| {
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
    extractor.decoded(&TSD, tsd.offset);
    extractor.record(TSD_STRIDE, tsd.stride, Source::Code, TSD.function);
    if let Some(pointer) = tsd.pointer {
        extractor.record(TSD_POINTER, pointer, Source::Code, TSD.function);
    }
    Ok(())
}

fn dtv(extractor: &mut Extractor<'_>) -> Result<(), ExtractError> {
    let argument = |offset: i64| Expr::from(Atom::Argument(0)).plus(offset).load(8);
    let dtv = extractor.ask(&DTV, |value| {
        let block = value.clone().plus(argument(8).times(-1));
        let (array, stride) = block
            .as_load()?
            .without(|atom| Some(atom) == argument(0).as_atom())?;
        if array.constant != 0 {
            return None;
        }
        Some(Dtv {
            pointer: thread_field(&array)?,
            stride,
        })
    })?;
    extractor.decoded(&DTV, dtv.pointer);
    extractor.record(DTV_STRIDE, dtv.stride, Source::Code, DTV.function);
    Ok(())
}

/// Matches `*(tp + field) + anything`, and gives `field`.
fn thread_field(address: &Expr) -> Option<i64> {
    let Atom::Load { address: field, .. } = address.base()? else {
        return None;
    };
    (field.base()? == &Atom::ThreadPointer).then_some(field.constant)
}
