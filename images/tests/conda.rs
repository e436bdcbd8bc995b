//! Real packages from conda-forge, through the user's cache. Only the first run downloads them.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail as the test does")]

use std::fs;

use object::{Architecture, Object};
use stackproof_images::{Cache, Debian, Platform, Source, Tree, conda, rootfs};

fn cache() -> Cache {
    Cache::open(&Cache::default_root().unwrap(), false).unwrap()
}

fn read(tree: &Tree, path: &str) -> Vec<u8> {
    fs::read(tree.host_path(path.as_ref()).unwrap()).unwrap()
}

#[test]
fn installs_python_for_aarch64() {
    let base = Debian {
        suite: "trixie".into(),
        packages: vec!["libc6".into()],
        debug_packages: vec![],
    };
    let source = Source::Conda {
        base,
        specs: vec!["python=3.12.13=h91f4b29_0_cpython".into()],
    };
    let rootfs = rootfs(&cache(), &source, Platform::Arm64).unwrap();

    let version = |name| {
        rootfs
            .packages
            .iter()
            .find(|package| package.name == name)
            .map(|p| &*p.version)
    };
    assert_eq!(version("python"), Some("3.12.13=h91f4b29_0_cpython"));
    assert_eq!(
        [version("pip"), version("ld_impl_linux-aarch64")],
        [None, None]
    );
    let python = read(&rootfs.tree, "/opt/conda/bin/python");
    assert_eq!(
        object::File::parse(&*python).unwrap().architecture(),
        Architecture::Aarch64
    );
    assert!(memchr::memmem::find(&python, b"\0/opt/conda\0").is_some());
    assert!(
        read(&rootfs.tree, "/opt/conda/bin/pydoc3").starts_with(b"#!/opt/conda/bin/python3.12\n")
    );
}

#[test]
fn lists_releases_and_unpacks_one_alone() {
    let releases = conda::releases(
        &cache(),
        "python >=3.14.4,<=3.14.5 *_100_cp314",
        Platform::Amd64,
    )
    .unwrap();
    let builds = Vec::from_iter(
        releases
            .iter()
            .map(|release| (&*release.version, release.build_number)),
    );
    assert_eq!(builds, [("3.14.4", 100), ("3.14.5", 100)]);

    let tree = conda::alone(&cache(), &releases[1].package, Platform::Amd64).unwrap();
    let header = String::from_utf8(read(&tree, "/include/python3.14/patchlevel.h")).unwrap();
    assert!(header.contains("\"3.14.5\""));
    assert!(!tree.root().join("lib/libz.so.1").exists());
}
