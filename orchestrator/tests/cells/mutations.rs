//! Real binaries with bytes changed where the reader looks: an error or an answer, and never a panic.

use std::{
    cell::Cell,
    fs,
    ops::Range,
    path::{Path, PathBuf},
};

use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, read::elf::ElfFile64};
use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{RngSeed, TestRunner},
};
use stackproof_images::Platform::{Amd64, Arm64};
use stackproof_profiler::inspect::{self, FileTruth, Loaded, Program, Root};

use crate::builds::{in_trixie, python_3_14};

pub const TRIALS: &[(&str, fn())] = &[
    ("of_cpython_with_dwarf", || {
        survives(
            python_3_14(5),
            in_trixie(Amd64, "/lib/x86_64-linux-gnu/libc.so.6"),
            60,
        )
    }),
    ("of_ruby_for_aarch64", || {
        survives(
            in_trixie(Arm64, "/usr/lib/aarch64-linux-gnu/libruby-3.3.so.3.3"),
            in_trixie(Arm64, "/lib/aarch64-linux-gnu/libc.so.6"),
            300,
        )
    }),
    ("of_glibc", || {
        survives(
            in_trixie(Amd64, "/lib/x86_64-linux-gnu/libc.so.6"),
            in_trixie(Amd64, "/bin/dash"),
            1000,
        )
    }),
];

struct Empty;

impl Root for Empty {
    fn load(&self, _: &Path) -> Option<Loaded> {
        None
    }
}

/// The headers, the start of each section, and each function that a fact is decoded from.
fn regions(bytes: &[u8]) -> Vec<Range<usize>> {
    let elf = ElfFile64::<LittleEndian>::parse(bytes).expect("ELF");
    let decoded = inspect::inspect(bytes).expect("facts").code;
    let functions = elf
        .dynamic_symbols()
        .filter(|symbol| symbol.name().is_ok_and(|name| decoded.contains_key(name)));
    // In these files an address of code is also its offset.
    let functions = functions.map(|symbol| (symbol.address(), symbol.size()));
    let sections = elf
        .sections()
        .filter_map(|section| section.file_range())
        .map(|(start, size)| (start, size.min(4096)));
    let table = elf.elf_header().e_shoff.get(LittleEndian);
    let headers = [(0, 64), (64, 700), (table, bytes.len() as u64 - table)];
    let all = headers
        .into_iter()
        .cycle()
        .take(12)
        .chain(functions)
        .chain(sections);
    all.filter(|(_, size)| *size > 0)
        .map(|(start, size)| start as usize..(start + size) as usize)
        .collect()
}

fn survives(file: PathBuf, libc: PathBuf, cases: u32) {
    let [file, libc] = [file, libc].map(|path| Loaded {
        bytes: fs::read(&path).expect("a binary"),
        path,
    });
    let patch = prop_oneof![
        prop::collection::vec(any::<u8>(), 1..9),
        Just(vec![0xff; 8]),
        Just(vec![0; 8])
    ];
    let edits = prop::collection::vec((select(regions(&file.bytes)), any::<Index>(), patch), 1..12);
    let (answers, errors) = (Cell::new(0), Cell::new(0));
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases,
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let outcome = TestRunner::new(config).run(&edits, |edits| {
        let mut files = [file.clone(), libc.clone()];
        for (region, index, patch) in edits {
            let start = region.start + index.index(region.len());
            files[0].bytes[start..]
                .iter_mut()
                .zip(patch)
                .for_each(|(byte, new)| *byte = new);
        }
        let tally = if inspect::inspect(&files[0].bytes).is_ok() {
            &answers
        } else {
            &errors
        };
        tally.set(tally.get() + 1);
        let _ = (
            inspect::strip(&files[0].bytes),
            inspect::loaded_files(&Empty, files[0].clone(), None),
        );
        let _ = Program::of(&files).map(|program| FileTruth::of(&program, &files[0], &Empty));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(
        answers.get() > 0 && errors.get() > 0,
        "the edits have to reach the reader, and to get past it"
    );
}
