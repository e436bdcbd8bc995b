//! Prints code: as it is, or as a code layout, with all that a relink moves masked.

use std::ops::Range;

use super::{aarch64, image::Image, lowering, x86_64};
use crate::Arch;

const MASK: &str = "<address>";

/// One line for each instruction of `range`: its address, its bytes and its text.
pub(crate) fn disassemble(image: &dyn Image, range: Range<u64>) -> Vec<String> {
    let mut printer = aarch64::Printer::default();
    let lines = addresses(image, range).into_iter().filter_map(|address| {
        let code = image.code(address)?;
        let bytes = &code[..lowering::lower(image.arch(), code, address)?.length];
        let bytes: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        let text = match image.arch() {
            Arch::X86_64 => x86_64::print(code, address, |_, _| None),
            Arch::Aarch64 => printer.print(code, address, |_| None),
        };
        Some(format!("{address:8x}:  {:30}  {}", bytes.join(" "), text?))
    });
    lines.collect()
}

/// All of `function`, then the instructions of `trace` that lie outside it.
/// A branch within the function names its target by its place in the listing.
pub(crate) fn layout(image: &dyn Image, function: Range<u64>, trace: &[u64]) -> Vec<String> {
    let mut listed = addresses(image, function.clone());
    let own = listed.len();
    listed.extend(trace.iter().filter(|address| !function.contains(address)));
    let name = |address: u64| match listed[..own].iter().position(|&listed| listed == address) {
        Some(index) if address != 0 => format!("@{}", index + 1),
        _ => image.name_of(address).unwrap_or_else(|| MASK.into()),
    };
    let mut printer = aarch64::Printer::default();
    let lines = listed.iter().filter_map(|&address| match image.arch() {
        Arch::X86_64 => x86_64::print(image.code(address)?, address, |number, is_address| {
            if is_address || image.is_absolute_address(number) {
                Some(name(number))
            } else {
                None
            }
        }),
        Arch::Aarch64 => printer.print(image.code(address)?, address, |target| Some(name(target))),
    });
    lines.collect()
}

fn addresses(image: &dyn Image, range: Range<u64>) -> Vec<u64> {
    let all = lowering::sweep(
        image.arch(),
        image.code(range.start).unwrap_or_default(),
        range.start,
    );
    all.map(|(address, _)| address)
        .take_while(|address| range.contains(address))
        .collect()
}
