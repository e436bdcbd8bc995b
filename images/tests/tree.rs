//! Paths inside a tree, and copies of it.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use stackproof_images::{Cache, Tree};
use tempfile::TempDir;

/// A tree with `/usr/bin/ruby3.3` and these links, in `tree` beside a file named `outside`.
fn tree_with(links: &[(&str, &str)]) -> std::io::Result<(TempDir, Tree)> {
    let host = tempfile::tempdir()?;
    let root = host.path().join("tree");
    fs::create_dir_all(root.join("usr/bin"))?;
    fs::write(root.join("usr/bin/ruby3.3"), "original")?;
    fs::write(host.path().join("outside"), "the host's")?;
    links
        .iter()
        .try_for_each(|(name, target)| symlink(target, root.join(name)))?;
    Ok((host, Tree::at(root)))
}

#[test]
fn follows_relative_and_absolute_links_as_the_guest_would() {
    let links = [
        ("bin", "usr/bin"),
        ("usr/bin/ruby", "/bin/ruby3.3"),
        ("up", "../../.."),
    ];
    let (host, tree) = tree_with(&links).unwrap();
    for path in [
        "/bin/ruby",
        "bin/./ruby",
        "/bin/../bin/ruby3.3",
        "/up/bin/ruby",
        "/../bin/ruby",
    ] {
        assert_eq!(
            tree.canonical(Path::new(path)).unwrap(),
            Path::new("/usr/bin/ruby3.3"),
            "{path}"
        );
    }
    assert_eq!(
        tree.host_path(Path::new("/bin/ruby")).unwrap(),
        host.path().join("tree/usr/bin/ruby3.3")
    );
}

#[test]
fn never_finds_a_file_of_the_host() {
    let (host, tree) = tree_with(&[("relative", "../outside")]).unwrap();
    symlink(host.path().join("outside"), tree.root().join("absolute")).unwrap();
    for path in ["/relative", "/absolute", "../outside"] {
        assert_eq!(
            tree.host_path(Path::new(path)).unwrap_err().kind(),
            ErrorKind::NotFound,
            "{path}"
        );
    }
}

#[test]
fn gives_up_on_a_loop_of_links() {
    let (_host, tree) = tree_with(&[("a", "b/b"), ("b", "/a")]).unwrap();
    assert_eq!(
        tree.canonical(Path::new("/a")).unwrap_err().to_string(),
        "/a: too many links"
    );
}

#[test]
fn the_key_of_a_folder_follows_its_contents() {
    let (_host, tree) = tree_with(&[]).unwrap();
    assert_eq!(tree.key(), Tree::at(tree.root()).key());
    fs::write(tree.root().join("usr/bin/ruby3.3"), "another build").unwrap();
    assert_ne!(tree.key(), Tree::at(tree.root()).key());
}

#[test]
fn replacing_changes_only_the_copy() {
    let (host, tree) = tree_with(&[("usr/bin/ruby", "ruby3.3"), ("escape", "../outside")]).unwrap();
    let cache = Cache::open(&host.path().join("cache"), true).unwrap();
    let real = "usr/bin/ruby3.3";
    fs::set_permissions(tree.root().join(real), fs::Permissions::from_mode(0o750)).unwrap();
    let first = tree
        .replacing(&cache, &[("/usr/bin/ruby".into(), b"first".into())])
        .unwrap();
    let second = tree
        .replacing(&cache, &[("/usr/bin/ruby".into(), b"second".into())])
        .unwrap();
    let changes = [
        ("/usr/bin/ruby".into(), b"third".into()),
        ("/escape".into(), b"new".into()),
    ];
    let third = second.replacing(&cache, &changes).unwrap();

    let contents = [&tree, &first, &second, &third]
        .map(|tree| fs::read_to_string(tree.root().join(real)).unwrap());
    assert_eq!(contents, ["original", "first", "second", "third"]);
    assert_eq!(
        third
            .root()
            .join(real)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o750
    );
    assert_eq!(fs::read(third.root().join("outside")).unwrap(), b"new");
    assert_eq!(
        fs::read(host.path().join("outside")).unwrap(),
        b"the host's"
    );
}
