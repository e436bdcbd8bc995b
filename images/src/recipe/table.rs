//! The built-in recipes: what each is made from.

/// A file of `images/recipes/`, by name and contents.
pub(super) type RecipeFile = (&'static str, &'static str);

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../recipes/", $name)))),*] };
    ($($shared:literal),*; native: $own:literal) => {
        files![$($shared,)* "native/stackproof.h", "native/workloads.c", "native/levels.sh", $own]
    };
}

#[derive(Debug)]
pub(super) struct Recipe {
    pub name: &'static str,
    /// One shell runs the `.sh` files, in this order.
    pub files: &'static [RecipeFile],
    /// The packages whose Debian tree the recipe adds to. With none, it starts from an empty
    /// folder.
    pub base: &'static [&'static str],
    /// The packages with the DWARF of `base`.
    pub debug: &'static [&'static str],
    /// The source packages whose upstream tarballs are unpacked.
    pub sources: &'static [&'static str],
    /// Headers and libraries to build against, without their dependencies.
    pub target: &'static [&'static str],
    /// Programs that the build runs, for the host's architecture and with their dependencies.
    pub host: &'static [&'static str],
    /// The compilers that it needs beside GCC.
    pub tools: &'static [Compiler],
}

#[derive(Debug)]
pub(super) struct Compiler {
    /// The host's own, for a lock of release 0.1.0. A later recipe has none, and is always pinned.
    pub command: Option<&'static str>,
    /// The package of the toolchain's suite that has it.
    pub package: &'static str,
}

const fn pinned(package: &'static str) -> Compiler {
    Compiler {
        command: None,
        package,
    }
}

const MUSL_RUBY: Recipe = Recipe {
    name: "musl-ruby",
    files: files!["sources.sh", "musl.sh", "ruby.sh", "musl-ruby.sh"],
    base: &[],
    debug: &[],
    sources: &["dash", "ruby3.3"],
    target: MUSL,
    host: &["ruby3.3"],
    tools: &[],
};
const MUSL: &[&str] = &["linux-libc-dev", "musl", "musl-dev"];

const NATIVE_GCC: Recipe = Recipe {
    name: "native-gcc",
    files: files![; native: "native/gcc.sh"],
    base: &["libc6"],
    debug: &[],
    sources: &[],
    target: &["libc6", "libc6-dev", "linux-libc-dev"],
    host: &[],
    tools: &[],
};

const STANDALONE_PYTHON: Recipe = Recipe {
    name: "standalone-python",
    files: files![
        "sources.sh",
        "cpython.sh",
        "standalone.sh",
        "standalone-python.sh"
    ],
    base: &["libc6"],
    debug: &[],
    sources: &["python3.13"],
    target: &[
        "libc6",
        "libc6-dev",
        "libffi-dev",
        "libgcc-14-dev",
        "libgcc-s1",
        "linux-libc-dev",
        "zlib1g-dev",
    ],
    host: &["python3.13-minimal"],
    tools: &[pinned("clang-19"), pinned("lld-19"), pinned("llvm-19")],
};

/// A build that runs the programs which it compiles takes the toolchain's libc, the oldest at hand.
const AGAINST_THE_TOOLCHAIN: Recipe = Recipe {
    target: &[],
    tools: &[pinned("libc6-dev")],
    ..NATIVE_GCC
};

/// This makes no guest, so it is not among the recipes that a matrix can name.
pub(super) static HEADERS: Recipe = Recipe {
    name: "headers",
    files: files![
        "headers-cpython.c",
        "headers-luajit.c",
        "headers-perl.c",
        "headers-php.c",
        "headers-ruby.c",
        "headers.sh"
    ],
    base: &[],
    ..NATIVE_GCC
};

pub(super) static RECIPES: [Recipe; 14] = [
    Recipe {
        name: "embed-python",
        files: files!["embed-python.sh", "embed.c", "embed-dlopen.c"],
        base: &["libpython3.13"],
        // libpython3.13-dbg holds another build, and not the DWARF of this one.
        debug: &["python3.13-dbg"],
        sources: &[],
        target: &["libc6", "libc6-dev", "libpython3.13"],
        host: &[],
        tools: &[],
    },
    Recipe {
        name: "musl-python",
        files: files![
            "sources.sh",
            "musl.sh",
            "libffi.sh",
            "cpython.sh",
            "musl-python.sh"
        ],
        base: &[],
        debug: &[],
        sources: &["dash", "libffi", "python3.13"],
        target: MUSL,
        host: &["python3.13-minimal"],
        tools: &[],
    },
    MUSL_RUBY,
    Recipe {
        name: "musl-ruby-static",
        files: files!["sources.sh", "musl.sh", "ruby.sh", "musl-ruby-static.sh"],
        ..MUSL_RUBY
    },
    Recipe {
        name: "musl-ruby-yjit",
        files: files![
            "sources.sh",
            "musl.sh",
            "ruby.sh",
            "glibc-names.c",
            "musl-ruby-yjit.sh"
        ],
        target: &["libstd-rust-dev", "linux-libc-dev", "musl", "musl-dev"],
        host: &["ruby3.3", "rustc"],
        ..MUSL_RUBY
    },
    NATIVE_GCC,
    Recipe {
        name: "native-clang",
        files: files![; native: "native/clang.sh"],
        tools: &[Compiler {
            command: Some("clang"),
            package: "clang-14",
        }],
        ..NATIVE_GCC
    },
    Recipe {
        name: "native-hardened",
        files: files![; native: "native/hardened.sh"],
        ..NATIVE_GCC
    },
    Recipe {
        name: "native-musl",
        files: files!["sources.sh", "musl.sh"; native: "native/musl-gcc.sh"],
        base: &[],
        sources: &["dash"],
        target: MUSL,
        ..NATIVE_GCC
    },
    Recipe {
        name: "native-wine",
        files: files![; native: "native/wine.sh"],
        base: &["libc6", "libunwind8"],
        target: &["libwine", "wine64"],
        tools: &[Compiler {
            command: Some("x86_64-w64-mingw32-gcc"),
            package: "gcc-mingw-w64-x86-64-win32",
        }],
        ..NATIVE_GCC
    },
    STANDALONE_PYTHON,
    Recipe {
        name: "standalone-python-bolt",
        files: files![
            "sources.sh",
            "cpython.sh",
            "standalone.sh",
            "training.py",
            "standalone-python-bolt.sh"
        ],
        tools: &[
            pinned("bolt-19"),
            pinned("clang-19"),
            pinned("libbolt-19-dev"),
            pinned("libclang-rt-19-dev"),
            pinned("lld-19"),
            pinned("llvm-19"),
        ],
        ..STANDALONE_PYTHON
    },
    Recipe {
        name: "php-zts",
        files: files!["sources.sh", "php-zts.sh"],
        sources: &["php8.4"],
        ..AGAINST_THE_TOOLCHAIN
    },
    Recipe {
        name: "perl-unthreaded",
        files: files!["sources.sh", "perl-unthreaded.sh"],
        sources: &["perl"],
        base: &["libc6", "libcrypt1"],
        ..AGAINST_THE_TOOLCHAIN
    },
];

pub fn names() -> impl Iterator<Item = &'static str> {
    RECIPES.iter().map(|recipe| recipe.name)
}
