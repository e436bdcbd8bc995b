//! Images in files, as `skopeo` writes them, and the syntax of references.

mod registry;

use std::fs;
use std::path::Path;
use std::process::Command;

use registry::{Image, Registry, gzip, layer, tool};
use stackproof_images::oci::{check_reference, from_path};
use stackproof_images::{Cache, Platform};

#[test]
fn checks_the_syntax_of_references() {
    let by_digest = format!("a/b:c@sha256:{}", "0".repeat(64));
    for good in ["ruby", "ruby:3.4-alpine", "127.0.0.1:5000/x", &by_digest] {
        check_reference(good).unwrap();
    }
    for bad in [
        "",
        "Ruby",
        "ruby:",
        "ruby:é",
        "a b",
        "../a",
        "a@sha256:00",
        "https://a/b",
    ] {
        assert!(check_reference(bad).is_err(), "{bad}");
    }
}

#[test]
fn reads_layouts_and_saved_files() {
    let (Some(skopeo), Some(registry)) = (tool("skopeo"), Registry::start()) else {
        return;
    };
    for (tag, file) in [("1", "file = one"), ("2", "file = two")] {
        let amd64 = [layer(&[file])];
        let arm64 = [layer(&["file = arm"])];
        let image = |architecture, layers| Image {
            architecture,
            layers,
            env: &["A=b"],
        };
        registry.push(
            "app",
            tag,
            &[image("amd64", &amd64), image("arm64", &arm64)],
        );
    }
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let copy = |option: &str, tag: &str, to: &str| {
        let mut command = Command::new(&skopeo);
        command.args([
            "--insecure-policy",
            "--override-arch=amd64",
            "copy",
            "--src-tls-verify=false",
            option,
        ]);
        command
            .args([&format!("docker://{}/app:{tag}", registry.host()), to])
            .current_dir(&folder);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    copy("--all", "1", "oci:layout:one");
    copy("--all", "1", "oci-archive:layout.tar");
    copy("--quiet", "1", "docker-archive:classic.tar:app:1");
    let classic = fs::read(path("classic.tar")).unwrap();
    fs::write(path("classic.tgz"), gzip(&classic)).unwrap();
    let read = |path: &Path, platform| {
        let cache = tempfile::tempdir().unwrap();
        let cache = Cache::open(cache.path(), true).unwrap();
        let rootfs = from_path(&cache, path, platform).map_err(|error| error.to_string())?;
        assert_eq!(
            from_path(&cache, path, platform).unwrap().tree.root(),
            rootfs.tree.root()
        );
        assert!(rootfs.env.contains(&("A".into(), "b".into())));
        Ok::<_, String>(fs::read_to_string(rootfs.tree.root().join("file")).unwrap())
    };
    for name in ["layout", "layout.tar", "classic.tar", "classic.tgz"] {
        assert_eq!(
            read(&path(name), Platform::Amd64).as_deref(),
            Ok("one"),
            "{name}"
        );
    }
    assert_eq!(
        read(&path("layout.tar"), Platform::Arm64).as_deref(),
        Ok("arm")
    );

    let refusal = |name, platform, text| {
        let error = read(&path(name), platform).unwrap_err();
        assert!(error.contains(text), "{error}");
    };
    refusal(
        "classic.tar",
        Platform::Arm64,
        "no linux/arm64 image (it has: linux/amd64)",
    );
    copy("--all", "2", "oci:layout:two");
    refusal(
        "layout",
        Platform::Amd64,
        "holds several linux/amd64 images",
    );
    refusal("layout/blobs", Platform::Amd64, "give an OCI layout");
    fs::write(path("text"), "text ".repeat(200)).unwrap();
    refusal("text", Platform::Amd64, "not a whole tar file");
    let mut damaged = classic;
    let at = damaged
        .windows(4)
        .position(|bytes| bytes == b"one\0")
        .unwrap();
    damaged[at] = b'x';
    fs::write(path("damaged"), damaged).unwrap();
    refusal("damaged", Platform::Amd64, "does not have the digest");
}
