//! What a stack of layers comes to.

use std::fs;
use std::io::Cursor;

use serde_json::json;
use walkdir::WalkDir;

use super::registry::{digest, gzip, layer};
use crate::Cache;
use crate::oci::error::Result;
use crate::oci::flatten;

/// Lists the tree as [`layer`] spells it. `HOST` in a link is a folder of the host, which must not
/// change.
fn flatten(layers: &[&[&str]]) -> Result<Vec<String>> {
    let host = tempfile::tempdir_in("/tmp").unwrap();
    let outside = host.path().to_str().unwrap();
    fs::write(host.path().join("victim"), "intact").unwrap();
    let tars = Vec::from_iter(layers.iter().map(|entries| {
        let entries = Vec::from_iter(entries.iter().map(|entry| entry.replace("HOST", outside)));
        layer(&Vec::from_iter(entries.iter().map(String::as_str)))
    }));
    let listing = listing(&tars);
    assert_eq!(fs::read(host.path().join("victim")).unwrap(), b"intact");
    assert_eq!(fs::read_dir(&host).unwrap().count(), 1);
    listing
}

fn listing(tars: &[Vec<u8>]) -> Result<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    let diff_ids = Vec::from_iter(tars.iter().map(|tar| digest(tar)));
    let config = json!({"os": "linux", "architecture": "amd64", "rootfs": {"diff_ids": diff_ids}});
    let cache = Cache::open(folder.path(), true)?;
    let config = serde_json::from_value(config).unwrap();
    // Two gzip members, as in a seekable layer.
    let open = |tar: &Vec<u8>| Ok(Cursor::new([gzip(&tar[..100]), gzip(&tar[100..])].concat()));
    let tree = flatten::tree(&cache, "test", &config, tars, open)?;
    let entries = WalkDir::new(tree.root())
        .min_depth(1)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    Ok(Vec::from_iter(entries.map(|entry| {
        let name = entry.path().strip_prefix(tree.root()).unwrap().display();
        match fs::read_link(entry.path()) {
            Ok(target) => format!("{name} -> {}", target.display()),
            Err(_) if entry.file_type().is_dir() => format!("{name}/"),
            Err(_) => format!("{name} = {}", fs::read_to_string(entry.path()).unwrap()),
        }
    })))
}

#[test]
fn a_whiteout_hides_only_lower_layers() {
    let upper = [
        "b = new",
        ".wh.a",
        ".wh.b",
        ".wh.d",
        ".wh.absent",
        "b/.wh.x",
        "absent/.wh.x",
    ];
    assert_eq!(
        flatten(&[&["a", "b", "d/x", "kept = 1"], &upper]).unwrap(),
        ["b = new", "kept = 1"]
    );
}

#[test]
fn an_opaque_folder_works_in_any_order() {
    for at in 0..=3 {
        let mut upper = vec!["d/", "d/sub/", "d/sub/new = 1"];
        upper.insert(at, "d/.wh..wh..opq");
        let tree = flatten(&[&["d/old", "d/sub/old", "e/x = 1"], &upper]).unwrap();
        assert_eq!(tree, ["d/", "d/sub/", "d/sub/new = 1", "e/", "e/x = 1"]);
        assert_eq!(flatten(&[&["d -> /e", "e/x = 1"], &upper]).unwrap(), tree);
    }
}

#[test]
fn folders_files_and_links_replace_each_other() {
    let lower = ["a/x", "b/x", "c", "d -> /e", "e/x = 1"];
    let tree = flatten(&[&lower, &["a = file", "b -> /e", "b/.wh.x", "c/", "d/"]]).unwrap();
    assert_eq!(tree, ["a = file", "b -> /e", "c/", "d/", "e/", "e/x = 1"]);
}

#[test]
fn a_hard_link_keeps_the_contents_of_its_time() {
    assert_eq!(
        flatten(&[&["a = old"], &["b => a"], &["a = new"]]).unwrap(),
        ["a = new", "b = old"]
    );
}

#[test]
fn nothing_outside_the_tree_changes() {
    for entry in [
        "out/.wh.victim",
        "out/.wh..wh..opq",
        "out/victim = x",
        ".wh.out",
        "out/",
        "out = x",
    ] {
        flatten(&[&["out -> HOST"], &[entry]]).unwrap();
        flatten(&[&["out -> HOST", entry]]).unwrap();
        flatten(&[&["out -> ../../../../../..HOST"], &[entry, ".wh..wh..opq"]]).unwrap();
    }
    for entry in [".wh...", ".wh..", ".wh.", "../.wh.new", "a => HOST/victim"] {
        assert!(flatten(&[&[entry]]).is_err(), "{entry}");
    }
}

#[test]
fn refuses_huge_files_and_names_before_it_reads_them() {
    for (kind, size) in [
        (tar::EntryType::Regular, 1 << 40),
        (tar::EntryType::GNULongName, 2 << 20),
    ] {
        let mut header = tar::Header::new_gnu();
        header.set_path("huge").unwrap();
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        let error =
            listing(&[[&header.as_bytes()[..], &vec![b'a'; 2 << 20]].concat()]).unwrap_err();
        assert!(error.to_string().contains("the limit of"), "{error}");
    }
}
