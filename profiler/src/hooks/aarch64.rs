//! Moves one aarch64 instruction aside for a `b`. x16 and x17 are free, because a linker's veneer
//! may use them too.

use super::{
    patch::{Code, FixupKind, FixupTarget},
    relocation::{Branch, Moved, Obstacle},
};

const B: u32 = 0x1400_0000;
const LINKS: u32 = 1 << 31;
const X16: u32 = 16;
/// These count a call: `ldr x17, [x16]`, `add x17, x17, #1`, `str x17, [x16]`.
const COUNT: [u32; 3] = [0xf940_0211, 0x9100_0631, 0xf900_0211];

pub(super) fn branches(code: &[u8], address: u64, found: &mut Vec<Branch>) {
    let direct = words(code).enumerate().filter_map(|(index, word)| {
        let from = address.wrapping_add(4 * index as u64);
        let (shift, bits) = branch_field(word)?;
        Some(Branch {
            from,
            to: relative(from, word, shift, bits),
            is_call: bits == 26 && word & LINKS != 0,
        })
    });
    found.extend(direct);
}

pub(super) fn relocate(function: &[u8], address: u64) -> Result<Moved, Obstacle> {
    // The landing pads are `bti`, `paciasp` and `pacibsp`.
    let is_pad = |word: &u32| word & !0xc0 == 0xd503_241f || word & !0x40 == 0xd503_233f;
    let pads = words(function).take_while(is_pad).count();
    let word = words(function).nth(pads).ok_or(Obstacle::TooShort)?;
    let here = address + 4 * pads as u64;
    let mut jump = Code::default();
    let mut trampoline = Code::default();
    load_address(&mut trampoline, X16, FixupTarget::Counter);
    emit(&mut trampoline, &COUNT);
    copy(word, here, &mut trampoline)?;
    branch(&mut trampoline, B, FixupTarget::Module(here + 4));
    branch(&mut jump, B, FixupTarget::Trampoline);
    Ok(Moved {
        replaced: here..here + 4,
        jump,
        trampoline,
    })
}

fn copy(word: u32, here: u64, to: &mut Code) -> Result<(), Obstacle> {
    let register = word & 0x1f;
    match branch_field(word) {
        Some((shift, 26)) => branch(
            to,
            word,
            FixupTarget::Module(relative(here, word, shift, 26)),
        ),
        // A conditional branch cannot reach that far, so it goes to a `b` that can. Another `b`
        // steps over that one when the condition is false.
        Some((shift, bits)) => {
            emit(
                to,
                &[word & !(((1 << bits) - 1) << shift) | 2 << shift, B | 2],
            );
            branch(
                to,
                B,
                FixupTarget::Module(relative(here, word, shift, bits)),
            );
        }
        // `adr` and `adrp`
        None if word & 0x1f00_0000 == 0x1000_0000 => {
            let distance = relative(0, word, 5, 19) | u64::from(word >> 29 & 3);
            let target = if word >> 31 == 0 {
                here.wrapping_add(distance)
            } else {
                (here & !0xfff).wrapping_add(distance << 12)
            };
            load_address(to, register, FixupTarget::Module(target));
        }
        // A load of a literal becomes one from x16: of w, x, a signed w or a prefetch; of s, d or
        // q.
        None if word & 0x3b00_0000 == 0x1800_0000 => {
            const LOADS: [u32; 7] = [
                0xb940_0000,
                0xf940_0000,
                0xb980_0000,
                0xf980_0000,
                0xbd40_0000,
                0xfd40_0000,
                0x3dc0_0000,
            ];
            let load = LOADS
                .get((word >> 30 | word >> 24 & 4) as usize)
                .ok_or(Obstacle::NotRelocatable)?;
            load_address(to, X16, FixupTarget::Module(relative(here, word, 5, 19)));
            emit(to, &[load | X16 << 5 | register]);
        }
        // An exclusive load has to stay near its store, and an undefined instruction cannot run.
        None if word & 0x3fc0_0000 == 0x0840_0000 || word >> 16 == 0 => {
            return Err(Obstacle::NotRelocatable);
        }
        None => emit(to, &[word]),
    }
    Ok(())
}

/// Where a direct branch has its distance: the lowest bit, and how many.
fn branch_field(word: u32) -> Option<(u32, u32)> {
    match word >> 24 {
        top if top & 0x7c == 0x14 => Some((0, 26)),
        top if top == 0x54 || top & 0x7e == 0x34 => Some((5, 19)),
        top if top & 0x7e == 0x36 => Some((5, 14)),
        _ => None,
    }
}

fn relative(from: u64, word: u32, shift: u32, bits: u32) -> u64 {
    let instructions = (word << (32 - shift - bits)).cast_signed() >> (32 - bits);
    from.wrapping_add_signed(4 * i64::from(instructions))
}

fn words(code: &[u8]) -> impl Iterator<Item = u32> {
    code.as_chunks().0.iter().copied().map(u32::from_le_bytes)
}

fn emit(code: &mut Code, words: &[u32]) {
    code.bytes
        .extend(words.iter().flat_map(|word| word.to_le_bytes()));
}

fn branch(code: &mut Code, word: u32, target: FixupTarget) {
    code.refer(&word.to_le_bytes(), 0, FixupKind::Branch26, target);
}

/// Emits an `ldr` of the address as a literal, and a `b` that steps over the literal.
fn load_address(code: &mut Code, register: u32, target: FixupTarget) {
    emit(code, &[0x5800_0040 | register, B | 3]);
    code.refer(&[0; 8], 0, FixupKind::Absolute64, target);
}

#[cfg(test)]
mod tests {
    use super::{super::Places, *};

    /// The function is at 0x1000, and its trampoline at 0x8000. Gives what follows the count, at
    /// 0x801c.
    fn moved(function: &[u32]) -> Result<(u64, Vec<u32>), Obstacle> {
        let bytes: Vec<_> = function
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .collect();
        let Moved {
            replaced,
            trampoline,
            ..
        } = relocate(&bytes, 0x1000)?;
        let linked = trampoline
            .link(
                0x8000,
                Places {
                    module: 0,
                    trampoline: 0x8000,
                    counter: 0x9000,
                },
            )
            .unwrap();
        Ok((replaced.start, words(&linked).skip(7).collect()))
    }

    #[test]
    fn bti_stays_and_a_page_keeps_its_address() {
        let function = [
            0xd503_245f, // bti c
            0xd000_0001, // adrp x1, 0x3000
        ];
        let expected = [
            0x5800_0041, // ldr x1, 0x8024
            0x1400_0003, // b 0x802c
            0x3000,
            0,           // the page
            0x17ff_e3f7, // b 0x1008
        ];
        assert_eq!(moved(&function), Ok((0x1004, expected.into())));
    }

    #[test]
    fn a_condition_and_a_literal_reach_as_far_as_before() {
        // cbz x0, 0x1020 becomes: cbz x0, 0x8024; b 0x8028; b 0x1020
        assert_eq!(
            moved(&[0xb400_0100]).unwrap().1[..3],
            [0xb400_0040, 0x1400_0002, 0x17ff_e3ff]
        );
        // ldr d2, 0xff8 becomes: ldr x16, 0x8024; b 0x802c; the address; ldr d2, [x16]
        assert_eq!(
            moved(&[0x5cff_ffc2]).unwrap().1[..5],
            [0x5800_0050, 0x1400_0003, 0xff8, 0, 0xfd40_0202]
        );
    }

    #[test]
    fn each_obstacle_is_named() {
        assert_eq!(moved(&[0xd503_233f]), Err(Obstacle::TooShort)); // paciasp
        assert_eq!(moved(&[0xc85f_7c01]), Err(Obstacle::NotRelocatable)); // ldxr x1, [x0]
    }
}
