//! The shape of the source: imports point one way, and languages are data.

mod sandbox;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use sandbox::in_checkout;
use syn::{
    UseTree,
    visit::{self, Visit},
};
use walkdir::WalkDir;

/// The names from a crate's root to a module, or to an item.
type ModulePath = Vec<String>;
/// What each node imports. A node is a file, or a folder as its siblings see it.
type Graph = BTreeMap<ModulePath, BTreeSet<ModulePath>>;

/// The node of a folder's own `mod.rs`, beside the folder's other files.
const OWN_FILE: &str = "mod.rs";

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder)
        .into_iter()
        .map(|entry| entry.expect("a readable folder"));
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
}

#[test]
fn no_runtime_is_named_in_the_judge_the_pipeline_the_matrix_or_the_agent() {
    let table = fs::read_to_string(in_checkout("guest-tests/workloads/languages.yaml")).unwrap();
    let rows: BTreeMap<String, serde_yaml::Value> = serde_yaml::from_str(&table).unwrap();
    let mut names = Vec::new();
    for (name, row) in &rows {
        // `native` is also a plain word, of frames and threads, so only its quoted form is a name.
        match row["known_as"].as_str() {
            Some(word) => names.extend([name.clone(), word.to_owned()]),
            None => names.push(format!("\"{name}\"")),
        }
    }
    assert!(
        names.contains(&"python".into()) && names.contains(&"ruby".into()),
        "{names:?}"
    );

    let folders = [
        "orchestrator/src/judge",
        "orchestrator/src/pipeline",
        "orchestrator/src/matrix",
        "orchestrator/src/survey",
        "guest-tests/src",
    ];
    for file in folders
        .iter()
        .flat_map(|folder| files_in(&in_checkout(folder)))
    {
        // That is the error for a device that is absent, whose name starts like Node's.
        let text = fs::read_to_string(&file)
            .unwrap()
            .replace("Errno::NODEV", "");
        let text = text.to_lowercase();
        let named = names.iter().find(|name| text.contains(*name));
        assert_eq!(named, None, "{} names a runtime", file.display());
    }
}

#[test]
fn imports_point_one_way_in_every_crate() {
    let roots = [
        "orchestrator/src",
        "images/src",
        "profiler/src",
        "guest-tests/src",
        "guest-tests/src/agent",
    ];
    for root in roots {
        let mut sources = BTreeMap::new();
        for file in files_in(&in_checkout(root)) {
            let module = module_of(file.strip_prefix(in_checkout(root)).unwrap());
            let is_apart = module.iter().any(|name| name == "tests" || name == "agent");
            if file.extension() == Some("rs".as_ref()) && !is_apart {
                sources.insert(module, fs::read_to_string(file).unwrap());
            }
        }
        let graph = graph_of(&sources);
        assert!(graph.len() > 4, "{root} has imports");
        assert_eq!(circles(graph), [""; 0], "in {root}");
    }
}

#[test]
fn a_circle_is_found_between_files_between_folders_and_through_a_parent() {
    let found = |files: &[(&str, &str)]| {
        let sources = files
            .iter()
            .map(|&(file, text)| (module_of(file.as_ref()), text.into()));
        circles(graph_of(&sources.collect()))
    };
    assert_eq!(
        found(&[("a.rs", "use crate::b::B;"), ("b.rs", "")]),
        [""; 0]
    );
    assert_eq!(
        found(&[
            ("a.rs", "use crate::{b::B};"),
            ("b.rs", "fn f() { crate::a::g() }")
        ])
        .len(),
        2
    );
    let folders = [
        ("a/mod.rs", ""),
        ("a/x.rs", "use crate::b::B;"),
        ("a/y.rs", ""),
        ("b.rs", "use crate::a::y::Y;"),
    ];
    assert_eq!(found(&folders), ["a → b", "b → a"]);
    assert_eq!(
        found(&[("a/mod.rs", "use x::X;"), ("a/x.rs", "use super::A;")]).len(),
        2
    );
}

fn module_of(file: &Path) -> ModulePath {
    let without_ending = file.with_extension("");
    let names = without_ending
        .iter()
        .map(|name| name.to_string_lossy().into_owned());
    names
        .filter(|name| !["mod", "lib", "main"].contains(&name.as_str()))
        .collect()
}

fn graph_of(sources: &BTreeMap<ModulePath, String>) -> Graph {
    let mut graph = Graph::new();
    for (module, text) in sources {
        let mut paths = Paths::default();
        paths.visit_file(&syn::parse_file(text).expect("Rust"));
        for path in paths.0 {
            let mut target = absolute(module, &path);
            while !target.is_empty() && !sources.contains_key(&target) {
                target.pop();
            }
            // A crate's root hands on the names of its modules' types, and imports nothing back.
            if target.is_empty() || target == *module {
                continue;
            }
            let shared = module
                .iter()
                .zip(&target)
                .take_while(|(one, other)| one == other)
                .count();
            let node = |path: &ModulePath| {
                let name = path.get(shared).map_or(OWN_FILE, String::as_str);
                [&path[..shared], &[name.to_owned()]].concat()
            };
            graph.entry(node(module)).or_default().insert(node(&target));
        }
    }
    graph
}

fn absolute(module: &ModulePath, path: &ModulePath) -> ModulePath {
    let mut resolved = module.clone();
    for name in path {
        match name.as_str() {
            "crate" => resolved.clear(),
            "super" => _ = resolved.pop(),
            "self" => {}
            _ => resolved.push(name.clone()),
        }
    }
    resolved
}

/// Takes away each node that imports nothing or that nothing imports, and gives what is left.
fn circles(mut graph: Graph) -> Vec<String> {
    loop {
        let before = graph.clone();
        let imported: BTreeSet<_> = before.values().flatten().collect();
        graph.retain(|node, imports| {
            imports.retain(|import| before.contains_key(import));
            !imports.is_empty() && imported.contains(node)
        });
        if graph == before {
            let edges = graph
                .iter()
                .flat_map(|(from, imports)| imports.iter().map(move |to| (from, to)));
            return edges
                .map(|(from, to)| format!("{} → {}", from.join("/"), to.join("/")))
                .collect();
        }
    }
}

/// The paths that a file mentions outside its tests.
#[derive(Default)]
struct Paths(Vec<ModulePath>);

impl Paths {
    fn add_tree(&mut self, mut start: ModulePath, tree: &UseTree) {
        match tree {
            UseTree::Path(path) => {
                start.push(path.ident.to_string());
                self.add_tree(start, &path.tree);
            }
            UseTree::Group(group) => {
                group
                    .items
                    .iter()
                    .for_each(|item| self.add_tree(start.clone(), item));
            }
            UseTree::Name(name) => self.0.push([start, vec![name.ident.to_string()]].concat()),
            UseTree::Rename(_) | UseTree::Glob(_) => self.0.push(start),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if module.ident != "tests" {
            visit::visit_item_mod(self, module);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(Vec::new(), &item.tree);
    }

    /// `pub(super)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.0.push(
                path.segments
                    .iter()
                    .map(|segment| segment.ident.to_string())
                    .collect(),
            );
        }
        visit::visit_path(self, path);
    }
}
