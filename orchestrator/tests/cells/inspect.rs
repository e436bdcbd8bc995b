//! `inspect` on Debian's real files, and on files that it has to refuse.

use std::{fs, process::Command};

use stackproof_images::Platform;

use crate::{
    builds::{in_trixie, python_3_11},
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[
    (
        "finds_the_library_of_a_thin_executable_of_either_architecture",
        thin_executable,
    ),
    ("says_what_a_wrong_file_is", wrong_files),
    (
        "says_what_a_static_or_debug_only_interpreter_is",
        unusable_interpreters,
    ),
    ("shows_the_code_that_it_cannot_decode", undecodable),
];

fn inspect(sandbox: &Sandbox, file: &std::path::Path) -> Ended {
    Ended::of(sandbox.command("inspect --json").arg(file))
}

fn thin_executable() {
    for (platform, arch, model) in [
        (Platform::Amd64, "x86_64", "dtv"),
        (Platform::Arm64, "aarch64", "tlsdesc"),
    ] {
        let ended = inspect(&Sandbox::new(), &in_trixie(platform, "/usr/bin/ruby3.3"));
        let found = ended.json();
        assert_eq!(
            (&found["schema"], &found["runtime"], &found["arch"]),
            (&1.into(), &"ruby".into(), &arch.into())
        );
        assert!(
            found["file"]
                .as_str()
                .is_some_and(|file| file.contains("libruby")),
            "{found:#}"
        );
        assert_eq!(found["facts"]["ruby.current_ec.tls_model"]["value"], model);
        assert_eq!(
            found["facts"]["ruby.current_ec.tls_model"]["source"],
            "reloc"
        );
    }
}

fn library() -> Vec<u8> {
    fs::read(in_trixie(
        Platform::Amd64,
        "/usr/lib/x86_64-linux-gnu/libruby-3.3.so.3.3",
    ))
    .expect("libruby")
}

fn wrong_files() {
    let (sandbox, library) = (Sandbox::new(), library());
    let mut riscv = library.clone();
    riscv[18] = 243;
    let shell = fs::read(in_trixie(Platform::Amd64, "/bin/dash")).expect("dash");
    let cases: [(&[u8], &str); 6] = [
        (&library[..library.len() / 2], "is a truncated ELF file"),
        (&library[..10], "is a truncated ELF file"),
        (&riscv, "is an ELF file for RISC-V"),
        (
            b"#!/usr/bin/env bash\nexec python3\n",
            "is a script for `/usr/bin/env bash`",
        ),
        (b"", "is empty"),
        (
            &shell,
            "holds no CPython, Ruby, PHP, Perl, LuaJIT, Node or libc",
        ),
    ];
    for (bytes, words) in cases {
        fs::write(sandbox.path("file"), bytes).expect("a file");
        sandbox.run("inspect file").exits(2).says(words);
    }
    sandbox.run("inspect .").exits(2).says("it is a folder");
    sandbox
        .run("inspect /dev/zero")
        .exits(2)
        .says("it is not a regular file");
}

/// No package has a static interpreter, so a program with two of CPython's messages stands for one.
fn unusable_interpreters() {
    let sandbox = Sandbox::new();
    let run = |program: &str, words: &[&str]| {
        Ended::of(
            Command::new(program)
                .args(words)
                .current_dir(sandbox.path(".")),
        )
        .exits(0);
    };
    let python = python_3_11("/bin/python3.11");
    let python = python.to_str().expect("a plain path");
    run("objcopy", &["--only-keep-debug", python, "debug"]);
    sandbox
        .run("inspect debug")
        .exits(2)
        .says("holds only the debug information of CPython");

    sandbox.write(
        "main.c",
        r#"#include <stdio.h>
        int main(void) { puts("Fatal Python error: PYTHONHASHSEED must be a number"); }"#,
    );
    run("cc", &["-static", "-s", "main.c", "-o", "static"]);
    run("cc", &["main.c", "-o", "unexported"]);
    sandbox
        .run("inspect static")
        .exits(2)
        .says("holds a statically linked CPython");
    for command in ["inspect unexported", "record -o out -- ./unexported"] {
        sandbox
            .run(command)
            .exits(2)
            .says("holds CPython, but does not export its C API");
    }
}

fn undecodable() {
    use object::{Object, ObjectSymbol};

    let (sandbox, mut library) = (Sandbox::new(), library());
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*library).expect("ELF");
    let symbol = file
        .dynamic_symbols()
        .find(|symbol| symbol.name() == Ok("rb_gc_count"))
        .expect("an export");
    // In this library an address of code is also its offset in the file.
    let start = symbol.address() as usize;
    library[start..start + 3].copy_from_slice(&[0x31, 0xc0, 0xc3]);
    fs::write(sandbox.path("file"), library).expect("a file");
    sandbox
        .run("inspect file")
        .exits(1)
        .says("ruby.vm.objspace")
        .says("31 c0")
        .says("xor eax, eax");
}
