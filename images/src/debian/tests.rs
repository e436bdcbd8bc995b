//! The Debian source, offline, over a cache that the tests fill themselves.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::archive::check_name;
use super::{Archive, DebianError, Selection, deb, snapshot, unpack};
use crate::oci::tests::mock::{reply, serve};
use crate::{
    Cache, CacheError, Debian, Error, KernelSource, Package, Platform, Source, digest, kernel,
    rootfs,
};

fn offline_cache() -> (TempDir, Cache) {
    let root = tempfile::Builder::new()
        .prefix("a cache, with")
        .tempdir()
        .unwrap();
    let cache = Cache::open(root.path(), true).unwrap();
    (root, cache)
}

fn source(suite: &str, package: &str) -> Source {
    Source::Debian(Debian {
        suite: suite.into(),
        packages: vec![package.into()],
        debug_packages: vec![],
    })
}

/// Writes a `.deb` with one entry into `folder`: a link to `contents`, or a file that holds it.
fn download(
    folder: &Path,
    name: &str,
    kind: tar::EntryType,
    path: &str,
    contents: &str,
) -> Package {
    let mut data = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(0o644);
    if kind.is_symlink() {
        header.set_size(0);
        data.append_link(&mut header, path, contents).unwrap();
    } else {
        header.set_size(contents.len() as u64);
        data.append_data(&mut header, path, contents.as_bytes())
            .unwrap();
    }
    let data = zstd::encode_all(&data.into_inner().unwrap()[..], 1).unwrap();
    let file = folder.join(name);
    let mut deb = ar::Builder::new(fs::File::create(&file).unwrap());
    deb.append(&ar::Header::new(b"debian-binary".into(), 4), &b"2.0\n"[..])
        .unwrap();
    deb.append(
        &ar::Header::new(b"data.tar.zst".into(), data.len() as u64),
        &data[..],
    )
    .unwrap();
    Package {
        name: name.into(),
        version: "1".into(),
        sha256: digest::of_file(&file).unwrap(),
    }
}

/// Leaves the cache as an online run for the package `app` would.
fn fetch_app(cache: &Cache) -> Vec<Package> {
    let downloads = tempfile::tempdir().unwrap();
    let packages = vec![
        download(
            downloads.path(),
            "app",
            tar::EntryType::Regular,
            "./lib/app",
            "the app",
        ),
        download(
            downloads.path(),
            "base-files",
            tar::EntryType::Symlink,
            "./lib",
            "usr/lib",
        ),
    ];
    deb::store(cache, downloads.path(), &Vec::from_iter(&packages)).unwrap();
    let suite = "trixie".into();
    let archive = Archive::new(cache, &suite, Platform::Arm64).unwrap();
    let request = archive.request(Selection::WithDependencies, &["app", "base-files", "dash"]);
    cache.remember(&request, &packages).unwrap();
    packages
}

#[test]
fn offline_builds_a_tree_from_remembered_packages_with_base_files_first() {
    let (_root, cache) = offline_cache();
    let packages = fetch_app(&cache);
    let rootfs = rootfs(&cache, &source("trixie", "app"), Platform::Arm64).unwrap();
    assert_eq!(rootfs.packages, packages);
    assert_eq!(
        fs::read(rootfs.tree.root().join("usr/lib/app")).unwrap(),
        b"the app"
    );
}

#[test]
fn offline_names_what_is_missing_and_the_next_step() {
    let (_root, cache) = offline_cache();
    fetch_app(&cache);
    assert_eq!(
        rootfs(&cache, &source("trixie", "app"), Platform::Amd64)
            .unwrap_err()
            .to_string(),
        "app, base-files, dash from Debian trixie-amd64 is not in the cache; \
         run once without --offline to fetch it"
    );
    let source = KernelSource::Debian {
        suite: "sid".into(),
        flavour: None,
    };
    let message = kernel(&cache, &source, Platform::Arm64)
        .unwrap_err()
        .to_string();
    assert!(
        message.starts_with("linux-image-cloud-arm64 from Debian sid-arm64 is not in"),
        "{message}"
    );
}

#[test]
fn a_package_that_changed_in_the_cache_is_not_unpacked() {
    let (root, cache) = offline_cache();
    let packages = fetch_app(&cache);
    fs::write(
        root.path()
            .join("debs")
            .join(&packages[0].sha256)
            .join("package.deb"),
        "rot",
    )
    .unwrap();
    let message = rootfs(&cache, &source("trixie", "app"), Platform::Arm64)
        .unwrap_err()
        .to_string();
    assert!(message.contains("changed since its download"), "{message}");
}

#[test]
fn a_download_with_another_digest_is_not_stored() {
    let (_root, cache) = offline_cache();
    let downloads = tempfile::tempdir().unwrap();
    let package = download(downloads.path(), "app", tar::EntryType::Regular, "file", "");
    fs::write(downloads.path().join("app"), "a proxy's error page").unwrap();
    assert!(matches!(
        deb::store(&cache, downloads.path(), &[&package]),
        Err(DebianError::Cache(CacheError::Digest { .. }))
    ));
    assert_eq!(deb::missing(&cache, &[package]).len(), 1);
}

#[test]
fn an_upstream_tarball_is_remembered_for_both_platforms_and_unpacked() {
    let (_root, cache) = offline_cache();
    let folder = tempfile::tempdir().unwrap();
    let mut tarball = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_mode(0o644);
    header.set_size(4);
    tarball
        .append_data(&mut header, "app-1/main.c", &b"code"[..])
        .unwrap();
    let file = folder.path().join("app_1.orig.tar.zst");
    fs::write(
        &file,
        zstd::encode_all(&tarball.into_inner().unwrap()[..], 1).unwrap(),
    )
    .unwrap();
    let package = Package {
        name: "src:app".into(),
        version: "1".into(),
        sha256: digest::of_file(&file).unwrap(),
    };
    deb::store(&cache, folder.path(), &[&package]).unwrap();
    let suite = "trixie".into();
    let archive = |platform| Archive::new(&cache, &suite, platform).unwrap();
    cache
        .remember(
            &archive(Platform::Amd64).request(Selection::Upstream, &["app"]),
            &[package],
        )
        .unwrap();

    let packages = archive(Platform::Arm64)
        .fetch(Selection::Upstream, ["app"])
        .unwrap();
    unpack(&cache, &packages, folder.path()).unwrap();
    assert_eq!(
        fs::read(folder.path().join("app-1/main.c")).unwrap(),
        b"code"
    );
}

#[test]
fn the_snapshot_service_gives_the_tarball_of_an_upstream_version() {
    let host = serve(|request| match request.path.as_str() {
        "/mr/package/app/" => reply(
            "200 OK",
            r#"{"result": [{"version": "1.10-1"}, {"version": "2:1.1-3"}]}"#,
        ),
        "/mr/package/app/2:1.1-3/srcfiles?fileinfo=1" => reply(
            "200 OK",
            r#"{"fileinfo": {
                "aa": [{"name": "app_1.1.orig.tar.xz.asc"}],
                "bb": [{"name": "app_1.1.orig.tar.xz"}]
            }}"#,
        ),
        "/file/bb" => reply("200 OK", "abc"),
        _ => reply("403 Forbidden", ""),
    });
    let (_root, cache) = offline_cache();
    let app = Package {
        name: "src:app".into(),
        version: "1.1".into(),
        sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad".into(),
    };
    let other = Package {
        name: "other".into(),
        sha256: "0f".repeat(32),
        ..app.clone()
    };
    let url = format!("http://{host}");
    snapshot::fetch(&cache, &url, &[&app, &other], Platform::Amd64).unwrap();
    assert_eq!(deb::missing(&cache, &[app, other.clone()]), [&other]);
    assert!(cache.journal().notes[1].contains("cannot be used: the answer was 403"));
}

#[test]
fn names_that_apt_would_read_as_anything_else_are_refused() {
    let (_root, cache) = offline_cache();
    for name in [
        "",
        "-oDebug=1",
        "../x",
        "./x.deb",
        "a b",
        "a\nb",
        "~i",
        "lib*",
        "dash-",
        "a=1",
        "a/sid",
    ] {
        for source in [source(name, "app"), source("trixie", name)] {
            assert!(
                matches!(
                    rootfs(&cache, &source, Platform::Amd64),
                    Err(Error::BadName { .. })
                ),
                "{name}"
            );
        }
    }
    assert!(check_name("package name", "libstdc++6").is_ok());
}
