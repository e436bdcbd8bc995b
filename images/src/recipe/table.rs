//! The built-in recipes: what each is made from.

/// A file of `images/recipes/`, by name and contents.
pub(super) type File = (&'static str, &'static str);

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../recipes/", $name)))),*] };
}

#[derive(Debug)]
pub(super) struct Recipe {
    pub name: &'static str,
    /// One shell runs the `.sh` files, in this order.
    pub files: &'static [File],
    /// The packages whose Debian tree the recipe adds to. With none, it starts from an empty folder.
    pub base: &'static [&'static str],
    /// The packages with the DWARF of `base`.
    pub debug: &'static [&'static str],
    /// Source packages.
    pub sources: &'static [&'static str],
    /// Headers and libraries to build against, without their dependencies.
    pub target: &'static [&'static str],
    /// Programs that the build runs, for the host's architecture and with their dependencies.
    pub host: &'static [&'static str],
}

const MUSL_RUBY: Recipe = Recipe {
    name: "musl-ruby",
    files: files!["musl.sh", "ruby.sh", "musl-ruby.sh"],
    base: &[],
    debug: &[],
    sources: &["dash", "ruby3.3"],
    target: MUSL,
    host: &["ruby3.3"],
};
const MUSL: &[&str] = &["linux-libc-dev", "musl", "musl-dev"];

pub(super) static RECIPES: [Recipe; 4] = [
    Recipe {
        name: "embed-python",
        files: files!["embed-python.sh", "embed.c", "embed-dlopen.c"],
        base: &["libpython3.13"],
        // libpython3.13-dbg holds another build, and not the DWARF of this one.
        debug: &["python3.13-dbg"],
        sources: &[],
        target: &["libc6", "libc6-dev", "libpython3.13"],
        host: &[],
    },
    Recipe {
        name: "musl-python",
        files: files!["musl.sh", "libffi.sh", "musl-python.sh"],
        base: &[],
        debug: &[],
        sources: &["dash", "libffi", "python3.13"],
        target: MUSL,
        host: &["python3.13-minimal"],
    },
    MUSL_RUBY,
    Recipe {
        name: "musl-ruby-static",
        files: files!["musl.sh", "ruby.sh", "musl-ruby-static.sh"],
        ..MUSL_RUBY
    },
];
