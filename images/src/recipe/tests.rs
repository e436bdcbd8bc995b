//! The driver, with recipes that need no packages.

use std::fs;

use tempfile::TempDir;

use super::table::{Recipe, RecipeFile};
use super::*;
use crate::Package;

fn recipe(files: &'static [RecipeFile]) -> Recipe {
    Recipe {
        name: "trial",
        files,
        base: &[],
        debug: &[],
        sources: &[],
        target: &[],
        host: &[],
        tools: &[],
    }
}

fn build(recipe: &Recipe) -> Build<'_> {
    let toolchain = Toolchain::of_host(toolchain::host().unwrap(), &[]).unwrap();
    Build {
        recipe,
        toolchain,
        sources: vec![],
        target: vec![],
        host: vec![],
        installed: None,
    }
}

fn run(files: &'static [RecipeFile]) -> (TempDir, Result<Tree>) {
    let root = tempfile::Builder::new()
        .prefix("a cache, with")
        .tempdir()
        .unwrap();
    let cache = Cache::open(root.path(), true).unwrap();
    let recipe = recipe(files);
    let build = build(&recipe);
    let tree = Tree::cached(&cache, build.key(), |tree| build.run(&cache, tree));
    (root, tree)
}

fn read(tree: &Tree, name: &str) -> String {
    fs::read_to_string(tree.root().join(name)).unwrap()
}

#[test]
fn scripts_share_a_shell_in_a_plain_folder_that_is_then_removed() {
    let (_root, tree) = run(&[
        ("a.sh", "here=$(pwd -P)"),
        ("b.sh", r#"printf %s "$here" >"$TREE/folder""#),
    ]);
    let folder = read(&tree.unwrap(), "folder");
    assert!(
        folder.starts_with('/') && !folder.contains([' ', ',']),
        "{folder}"
    );
    assert!(!Path::new(&folder).exists());
}

#[test]
fn nothing_of_the_hosts_environment_reaches_a_script() {
    let (_root, tree) = run(&[(
        "a.sh",
        r#"echo $(compgen -e) "${PATH#"$WORK"}" >"$TREE/names""#,
    )]);
    assert_eq!(
        read(&tree.unwrap(), "names"),
        "ARCH CONFIG_SITE CROSS HOME HOST_ARCH LC_ALL MAKEFLAGS PATH PWD SHLVL SOURCE_DATE_EPOCH \
         TMPDIR TREE TZ WORK /bin:/usr/bin:/bin\n"
    );
}

#[test]
fn a_failure_quotes_the_end_of_the_log_and_leaves_no_tree() {
    let (root, tree) = run(&[(
        "a.sh",
        "seq 100\necho broken >&2\ntest -e absent\necho unreached",
    )]);
    let message = tree.unwrap_err().to_string();
    assert!(
        message.starts_with("bash could not build the recipe trial for "),
        "{message}"
    );
    assert!(
        message.ends_with("  100\n  broken\n  a.sh:3: this failed: test -e absent"),
        "{message}"
    );
    let mut left = fs::read_dir(root.path().join("trees")).unwrap();
    assert!(left.all(|entry| entry.unwrap().path().is_file()));
}

#[test]
fn the_key_follows_scripts_packages_platform_and_compiler() {
    let one = recipe(&[("a.sh", "true")]);
    let other = recipe(&[("a.sh", "false")]);
    let package = Package {
        name: "a".into(),
        version: "1".into(),
        sha256: "0f".repeat(32),
    };
    let changes: [&dyn Fn(&mut Build); 7] = [
        &|build| build.toolchain.target = Platform::Amd64,
        &|build| build.toolchain.target = Platform::Arm64,
        &|build| build.toolchain.version.push('1'),
        &|build| build.toolchain.packages.push(package.clone()),
        &|build| build.sources.push(package.clone()),
        &|build| build.target.push(package.clone()),
        &|build| build.host.push(package.clone()),
    ];
    let mut keys = std::collections::BTreeSet::from([build(&other).key()]);
    for change in changes {
        let mut build = build(&one);
        change(&mut build);
        assert!(keys.insert(build.key()));
    }
    assert!(keys.contains(&build(&one).key()));
}
