//! Values as the evaluator knows them: a constant plus multiples of things it cannot know.

use std::{fmt, rc::Rc};

/// How a file reaches one of its thread-locals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TlsModel {
    InitialExec,
    Descriptor,
    Dtv,
}

/// A value that the evaluator cannot reduce to a number.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Atom {
    /// A register's value. This occurs only in a lowered instruction.
    Register(u8),
    Argument(u8),
    ThreadPointer,
    Stack,
    Load {
        address: Rc<Expr>,
        size: u8,
    },
    /// `of >> shift & mask`
    Bits {
        of: Rc<Expr>,
        shift: u32,
        mask: u64,
    },
    /// The address of something that another file defines.
    Import(Rc<str>),
    /// The function in the TLS descriptor at this address.
    Resolver(u64),
    /// The distance from the thread pointer to the file's TLS block, as the GOT entry at `slot`
    /// gives it.
    TlsDistance {
        model: TlsModel,
        slot: u64,
    },
    Unknown(u32),
}

/// A sum of terms and a constant. An address in the file is a constant: the one that it was linked
/// for.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Expr {
    /// Each term is an atom and its factor. They are sorted and no factor is 0, so that equal sums
    /// compare equal.
    pub terms: Vec<(Atom, i64)>,
    pub constant: i64,
}

impl Expr {
    pub fn register(number: u8) -> Self {
        Atom::Register(number).into()
    }

    pub fn first_argument() -> Self {
        Atom::Argument(0).into()
    }

    pub fn plus(mut self, other: impl Into<Self>) -> Self {
        let other = other.into();
        self.constant = self.constant.wrapping_add(other.constant);
        for (atom, factor) in other.terms {
            match self.terms.binary_search_by(|(known, _)| known.cmp(&atom)) {
                Ok(index) => self.terms[index].1 = self.terms[index].1.wrapping_add(factor),
                Err(index) => self.terms.insert(index, (atom, factor)),
            }
        }
        self.terms.retain(|&(_, factor)| factor != 0);
        self
    }

    pub fn times(mut self, by: i64) -> Self {
        self.constant = self.constant.wrapping_mul(by);
        for (_, factor) in &mut self.terms {
            *factor = factor.wrapping_mul(by);
        }
        self.terms.retain(|&(_, factor)| factor != 0);
        self
    }

    pub fn shifted_left(self, by: u32) -> Self {
        self.times(1_i64.wrapping_shl(by))
    }

    pub fn load(self, size: u8) -> Self {
        Atom::Load {
            address: Rc::new(self),
            size,
        }
        .into()
    }

    pub fn bits(self, shift: u32, mask: u64) -> Self {
        let shifted = |value: u64| value.checked_shr(shift).unwrap_or(0);
        if let Some(value) = self.as_constant() {
            return (shifted(value) & mask).into();
        }
        match self.as_atom() {
            Some(Atom::Bits {
                of,
                shift: inner,
                mask: kept,
            }) => Atom::Bits {
                of: of.clone(),
                shift: inner.saturating_add(shift),
                mask: shifted(*kept) & mask,
            }
            .into(),
            _ => Atom::Bits {
                of: Rc::new(self),
                shift,
                mask,
            }
            .into(),
        }
    }

    pub fn as_constant(&self) -> Option<u64> {
        self.terms
            .is_empty()
            .then_some(self.constant.cast_unsigned())
    }

    pub fn as_atom(&self) -> Option<&Atom> {
        if self.constant == 0 {
            self.base()
        } else {
            None
        }
    }

    /// The atom in `atom + constant`.
    pub fn base(&self) -> Option<&Atom> {
        match self.terms.as_slice() {
            [(atom, 1)] => Some(atom),
            _ => None,
        }
    }

    pub fn as_load(&self) -> Option<&Self> {
        match self.as_atom()? {
            Atom::Load { address, .. } => Some(address),
            _ => None,
        }
    }

    /// For a value reached by following pointers: the address of the first load,
    /// and the offsets of the later ones. `p->a->b` gives `&p` and `[a, b]`.
    pub fn as_chain(&self) -> Option<(&Self, Vec<i64>)> {
        let mut address = self.as_load()?;
        let mut offsets = Vec::new();
        while let Some(Atom::Load {
            address: earlier, ..
        }) = address.base()
        {
            offsets.insert(0, address.constant);
            address = earlier;
        }
        Some((address, offsets))
    }

    /// The field's offset, if this is the address `object + offset`.
    pub fn offset_from(&self, object: &Self) -> Option<i64> {
        (self.terms == object.terms).then(|| self.constant.wrapping_sub(object.constant))
    }

    /// Takes the first term that `wanted` accepts out of the sum, and gives its factor.
    pub fn without(&self, wanted: impl Fn(&Atom) -> bool) -> Option<(Self, i64)> {
        let mut rest = self.clone();
        let (_, factor) = rest
            .terms
            .remove(self.terms.iter().position(|(atom, _)| wanted(atom))?);
        Some((rest, factor))
    }

    /// Whether the sum has at most `budget` atoms. Each atom is subtracted from `budget`.
    pub fn fits(&self, budget: &mut u32) -> bool {
        self.terms.iter().all(|(atom, _)| {
            let Some(left) = budget.checked_sub(1) else {
                return false;
            };
            *budget = left;
            match atom {
                Atom::Load { address: inner, .. } | Atom::Bits { of: inner, .. } => {
                    inner.fits(budget)
                }
                _ => true,
            }
        })
    }
}

impl From<Atom> for Expr {
    fn from(atom: Atom) -> Self {
        Self {
            terms: vec![(atom, 1)],
            constant: 0,
        }
    }
}

impl From<i64> for Expr {
    fn from(constant: i64) -> Self {
        Self {
            terms: Vec::new(),
            constant,
        }
    }
}

impl From<u64> for Expr {
    fn from(constant: u64) -> Self {
        constant.cast_signed().into()
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for (atom, factor) in &self.terms {
            match factor {
                1 => write!(f, "{separator}{atom}")?,
                _ => write!(f, "{separator}{factor}*{atom}")?,
            }
            separator = " + ";
        }
        match self.constant {
            0 if !self.terms.is_empty() => Ok(()),
            ..0 if !self.terms.is_empty() => write!(f, " - {:#x}", self.constant.unsigned_abs()),
            _ => write!(f, "{separator}{:#x}", self.constant),
        }
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(number) => write!(f, "r{number}"),
            Self::Argument(number) => write!(f, "arg{number}"),
            Self::ThreadPointer => f.write_str("tp"),
            Self::Stack => f.write_str("sp"),
            Self::Load { address, size } => write!(f, "load{}({address})", u32::from(*size) * 8),
            Self::Bits { of, shift, mask } => write!(f, "(({of}) >> {shift} & {mask:#x})"),
            Self::Import(name) => f.write_str(name),
            Self::Resolver(slot) => write!(f, "resolver({slot:#x})"),
            Self::TlsDistance { slot, .. } => write!(f, "tls_block({slot:#x})"),
            Self::Unknown(_) => f.write_str("unknown"),
        }
    }
}
