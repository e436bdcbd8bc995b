//! The matrix file as people write it, well and badly.

mod sandbox;

use sandbox::{Ended, Sandbox};

const MATRIX: &str = include_str!("sandbox/matrix.yaml");
const CELLS: &str = "\
stable/python3.13/x86_64/qemu-6.12
stable/python3.13/aarch64/qemu-6.12
old/ruby2.7/aarch64/qemu-5.10
old/ruby2.7/aarch64/static
";

fn list(matrix: &str) -> Ended {
    Sandbox::with_matrix(matrix).run("list")
}

#[track_caller]
fn edited(from: &str, to: &str) -> String {
    assert!(MATRIX.contains(from), "{from}");
    MATRIX.replacen(from, to, 1)
}

#[track_caller]
fn refused(from: &str, to: &str, line: usize, words: &str) {
    list(&edited(from, to))
        .exits(2)
        .says(&format!("matrix.yaml:{line}: "))
        .says(words);
}

#[test]
fn a_build_overrides_its_distro_which_overrides_the_defaults() {
    assert_eq!(list(MATRIX).exits(0).text, CELLS);
}

#[test]
fn other_spellings_give_the_same_cells() {
    for matrix in [
        format!("\u{feff}{MATRIX}"),
        MATRIX.replace('\n', "\r\n"),
        MATRIX.replace('"', ""),
        MATRIX.replace(": ", ":\u{a0}"),
        edited("[x86_64, aarch64]", "[AMD64, arm64, x86_64]"),
        edited("runtime: cpython", "runtime: CPython # PGO"),
        edited("[python3.13]", "python3.13")
            .replace("[\"5.10\"]", "5.10")
            .replace("[aarch64]", "ARM64"),
        edited("packages: [ruby2.7]", "conda: ruby\n        strip: \"Yes\""),
        edited(
            "runtime: ruby",
            "<<: [{ runtime: ruby, arch: x86_64 }, { runtime: cpython }]",
        ),
        edited("kernels: [\"5.10\"]", "<<: *old")
            .replace("profiles:", "x-old: &old { kernels: 5.10 }\nprofiles:"),
    ] {
        assert_eq!(list(&matrix).exits(0).text, CELLS);
    }
}

#[test]
fn glibc_is_for_conda_alone() {
    let packages = "packages: [ruby2.7]";
    let with = |key: &str| format!("glibc: 2.17\n        {key}");
    assert_eq!(
        list(&edited(packages, &with("conda: ruby"))).exits(0).text,
        CELLS
    );
    refused(
        packages,
        &with(packages),
        26,
        "it cannot go with `packages`",
    );
    refused(
        packages,
        &with("image: ruby"),
        26,
        "it is for a build with `conda`",
    );
}

#[test]
fn a_kernel_has_one_source() {
    let debian = "{ debian: bullseye }";
    for kernel in [
        "{ image: fedora, run: dnf install kernel }",
        "{ archive: linux.tar }",
    ] {
        assert_eq!(list(&edited(debian, kernel)).exits(0).text, CELLS);
    }
    refused(
        debian,
        "{ debian: sid, image: fedora }",
        7,
        "a kernel has `debian`",
    );
    refused(
        debian,
        "{ debian: sid, run: [ls] }",
        7,
        "a kernel has `debian`",
    );
    refused(debian, "{ image: fedora, run: [] }", 7, "`run` is empty");
    refused(debian, "{ archive: 'ftp://a/b.tar' }", 7, "`https://`");
}

#[test]
fn a_misspelt_key_gets_the_nearest_one() {
    refused(
        "packages: [ruby",
        "pakages: [ruby",
        26,
        "unknown key `pakages`; did you mean `packages`?",
    );
    refused("defaults:", "default:", 9, "did you mean `defaults`?");
}

#[test]
fn a_wrong_type_says_what_was_expected() {
    refused("[python3.13]", "{ python: 3.13 }", 18, "expected one word");
    refused("runtime: ruby", "<<: ruby", 25, "`<<` takes a map");
    refused(
        "runtime: ruby",
        "<<:\n          strip: no\n          runtime: rubi",
        27,
        "did you mean `ruby`?",
    );
    refused("runtime: ruby", "runtime: [ruby]", 25, "expected one word");
    refused("{ debian: trixie }", "trixie", 8, "expected a kernel");
    refused(
        "defaults:",
        "timeouts: { boot: soon }\ndefaults:",
        9,
        "timeouts.boot",
    );
}

#[test]
fn an_unknown_name_gets_the_nearest_one() {
    refused(
        "runtime: cpython",
        "runtime: python",
        17,
        "did you mean `cpython`?",
    );
    refused(
        "[qemu, static]",
        "[qemu, statik]",
        29,
        "did you mean `static`?",
    );
    refused(
        "arch: [aarch64]",
        "arch: [arch64]",
        28,
        "did you mean `aarch64`?",
    );
    refused(
        "[stable]",
        "[stabel]",
        4,
        "unknown distro `stabel`; did you mean `stable`?",
    );
    refused(
        "[chain]",
        "\n      - chain\n      - thread",
        7,
        "did you mean `threads`?",
    );
    refused(
        "[\"5.10\"]",
        "[5.1]",
        22,
        "unknown kernel `5.1`; did you mean `5.10`?",
    );
}

#[test]
fn a_doubled_key_is_refused_at_its_second_line() {
    refused("  old:", "  stable:", 20, "`stable` is there twice");
    refused(
        "        arch: [aarch64]",
        "        command: ruby",
        28,
        "`command` is there twice",
    );
}

#[test]
fn a_name_cannot_leave_its_folder_or_pass_for_an_option() {
    refused("  old:", "  ../old:", 20, "cannot be a name");
    refused("ruby2.7:", "ruby/2.7:", 24, "cannot be a name");
    refused("[ruby2.7]", "[--help]", 26, "cannot be a name");
    refused("  old:", "  kernels:", 20, "choose another");
}

#[test]
fn nothing_to_test_is_refused() {
    refused("arch: [aarch64]", "arch: []", 28, "the list is empty");
    refused("  kernels: [\"6.12\"]\n", "", 15, "a VM needs a kernel");
    refused(
        "defaults:",
        "timeouts: { boot: 0 }\ndefaults:",
        9,
        "at least 1 second",
    );
    list("")
        .exits(2)
        .says("matrix.yaml:1: missing field `version`");
}

#[test]
fn a_newer_format_says_so_before_its_keys_are_refused() {
    refused(
        "version: 1",
        "shards: 4\nversion: 2",
        2,
        "format version 2 is newer",
    );
}

#[test]
fn a_tab_is_named() {
    refused(
        "    debian: bullseye",
        "\tdebian: bullseye",
        21,
        "indent with spaces",
    );
}

#[test]
fn a_file_that_is_no_matrix_is_refused_quickly() {
    list(&"[".repeat(1_000_000))
        .exits(2)
        .says("brackets are open");
    let many = |word: &str| vec![word; 1000].join(",");
    let bomb = format!(
        "a: &a [{}]\nb: &b [{}]\nc: [{}]",
        many("x"),
        many("*a"),
        many("*b")
    );
    list(&bomb).exits(2).says("once its aliases are expanded");
    let sandbox = Sandbox::new();
    sandbox
        .run("list --matrix /dev/zero")
        .exits(2)
        .says("larger than 4 MiB");
    sandbox
        .run("list --matrix absent.yaml")
        .exits(2)
        .says("cannot read absent.yaml")
        .says("--matrix FILE");
}

#[test]
fn a_build_has_one_source() {
    let ruby = "packages: [ruby2.7]";
    refused(ruby, "strip: true", 24, "a build needs `packages`");
    refused(ruby, "recipe: musl-rubi", 26, "did you mean `musl-ruby`?");
    refused(
        ruby,
        "recipe: musl-ruby\n        conda: [ruby]",
        26,
        "remove the other source",
    );
    refused(
        ruby,
        "conda: { x86_64: [ruby] }",
        26,
        "there is nothing for aarch64",
    );
    assert_eq!(
        list(&edited(ruby, "conda: { arm64: [ruby] }"))
            .exits(0)
            .text,
        CELLS
    );
}

#[test]
fn a_workload_of_the_user_needs_its_file_and_a_name_of_its_own() {
    let listing = |files: &str| {
        let sandbox = Sandbox::with_matrix(&format!("{MATRIX}workloads: [{files}]"));
        ["shop.py", "shop.txt", "chain.py", "stackproof.rb"]
            .iter()
            .for_each(|name| sandbox.write(name, ""));
        sandbox.run("list --workload shop")
    };
    assert!(
        listing("shop.py")
            .exits(0)
            .text
            .lines()
            .all(|id| id.contains("python"))
    );
    listing("shop.py, absent.rb")
        .exits(2)
        .says("matrix.yaml:30: workloads: absent.rb: No such file");
    listing("shop.txt").exits(2).says("ends in `.py` or `.rb`");
    for taken in ["chain.py", "stackproof.rb", "shop.py, shop.py"] {
        listing(taken).exits(2).says("is taken; rename the file");
    }
}
