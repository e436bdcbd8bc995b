//! Real builds as files on the host, from the cache that the cells use.

use std::path::PathBuf;

use stackproof_images::{Cache, Debian, Platform, Source, conda};

pub fn cache() -> Cache {
    Cache::open(&Cache::default_root().expect("a home"), false).expect("a cache")
}

pub fn in_trixie(platform: Platform, path: &str) -> PathBuf {
    let package = Debian::of(
        "trixie",
        &[if path.contains("python") {
            "python3.13"
        } else {
            "ruby3.3"
        }],
    );
    let rootfs = stackproof_images::rootfs(&cache(), &Source::Debian(package), platform)
        .expect("its packages");
    rootfs
        .tree
        .host_path(path.as_ref())
        .expect("a file of the package")
}

/// `spec` names one build for x86_64.
pub fn in_conda(spec: &str, path: &str) -> PathBuf {
    in_conda_for(Platform::Amd64, spec, path)
}

pub fn in_conda_for(platform: Platform, spec: &str, path: &str) -> PathBuf {
    let releases = conda::releases(&cache(), spec, platform).expect("a release");
    let tree = conda::alone(&cache(), &releases[0].package, platform).expect("its package");
    tree.host_path(path.as_ref())
        .expect("a file of the package")
}

/// The last release whose only way to the thread state is a pthread key.
pub fn python_3_11(path: &str) -> PathBuf {
    in_conda("python=3.11.17=h5f976f7_2_cpython", path)
}

/// The folder of that release's shared library, which is a package of its own.
pub fn libpython_3_11_folder() -> PathBuf {
    in_conda("libpython=3.11.17=ha57cdbe_2_cpython", "/lib")
}

pub fn python_3_14(patch: u32) -> PathBuf {
    in_conda(
        &format!("python=3.14.{patch}=habeac84_100_cp314"),
        "/bin/python3.14",
    )
}
