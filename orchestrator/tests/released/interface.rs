//! What users have typed into scripts and matrices: flags, keys, cell ids, shards and lock
//! requests.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{
    comparison::{Keep, assert_keeps},
    fixtures,
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[
    ("every_subcommand_flag_and_value_is_offered", help),
    ("the_schema_has_every_key_and_keyword", schema),
    (
        "a_matrix_with_every_key_has_the_same_cells_and_shards",
        || cells_and_shards("every-key"),
    ),
    ("the_shipped_matrix_has_the_same_cells_and_shards", || {
        cells_and_shards("shipped")
    }),
    (
        "each_shipped_cell_first_asks_the_lock_for_the_same",
        first_requests,
    ),
    ("list_gives_the_same_json", list),
];

fn help() {
    let sandbox = Sandbox::new();
    for line in fixtures::text("answers/help.txt").lines() {
        let (command, words) = line.split_once(':').expect("a command and its words");
        let help = sandbox.run(&format!(
            "{} --help",
            command.trim_start_matches("stackproof")
        ));
        let mut offered = BTreeSet::new();
        for line in help.exits(0).text.lines() {
            // A flag or a subcommand counts only at the start of its own entry, and not in prose.
            let entry = line.trim_start().split("  ").next().unwrap_or_default();
            let indent = line.len() - line.trim_start().len();
            if (2..=6).contains(&indent) {
                offered.extend(entry.split([' ', ',']));
            }
        }
        for list in help.text.split("values:").skip(1) {
            let list = list.split(']').next().unwrap_or_default();
            offered.extend(list.split([' ', ',', ':', '\n']));
        }
        for word in words.split_whitespace() {
            assert!(
                offered.contains(word),
                "`{command}` has lost `{word}`:\n{}",
                help.text
            );
        }
    }
}

fn schema() {
    let released = Accepted::by(&fixtures::json("answers/schema.json"));
    let today = Accepted::by(&Sandbox::new().run("schema").json());
    assert!(
        released
            .forms
            .contains("/distros/*/builds/*/runtime = \"cpython\"")
    );
    let lost = Vec::from_iter(released.forms.difference(&today.forms));
    assert!(lost.is_empty(), "the schema has lost {lost:#?}");
    for key in today.required.difference(&released.required) {
        let (parent, _) = key.rsplit_once('/').expect("a path");
        let is_in_released_map = released.forms.contains(&format!("{parent}: \"object\""));
        assert!(!is_in_released_map, "{key} has become required");
    }
}

/// What a schema accepts, by path in the matrix, whatever its definitions are called.
#[derive(Default)]
struct Accepted {
    /// Each key, with each of its types and keywords.
    forms: BTreeSet<String>,
    required: BTreeSet<String>,
}

impl Accepted {
    fn by(schema: &Value) -> Self {
        let mut accepted = Self::default();
        accepted.add(schema, schema, "");
        accepted
    }

    fn add(&mut self, root: &Value, node: &Value, path: &str) {
        let items = |key: &str| match &node[key] {
            Value::Null => &[],
            Value::Array(items) => items.as_slice(),
            one => std::slice::from_ref(one),
        };
        self.forms.insert(path.to_owned());
        for kind in items("type") {
            self.forms.insert(format!("{path}: {kind}"));
        }
        for keyword in items("enum").iter().chain(items("const")) {
            self.forms.insert(format!("{path} = {keyword}"));
        }
        for key in items("required").iter().filter_map(Value::as_str) {
            self.required.insert(format!("{path}/{key}"));
        }
        if let Some(reference) = node["$ref"].as_str() {
            let definition = root.pointer(reference.trim_start_matches('#'));
            self.add(root, definition.expect("a definition"), path);
        }
        for choice in items("anyOf").iter().chain(items("oneOf")) {
            self.add(root, choice, path);
        }
        for (key, property) in node["properties"].as_object().into_iter().flatten() {
            self.add(root, property, &format!("{path}/{key}"));
        }
        for key in ["items", "additionalProperties", "propertyNames"] {
            if node[key].is_object() {
                self.add(root, &node[key], &format!("{path}/*"));
            }
        }
    }
}

fn cells_and_shards(folder: &str) {
    let sandbox = fixtures::sandbox(folder);
    let list = |flags: &str| {
        let listed = sandbox.run(&format!("list --locked --offline {flags}"));
        listed.exits(0).text.clone()
    };
    let mut shards: BTreeMap<String, String> = BTreeMap::new();
    for count in [2, 3, 4, 7] {
        for index in 1..=count {
            for id in list(&format!("--shard {index}/{count}")).lines() {
                *shards.entry(id.to_owned()).or_default() += &format!(" {index}/{count}");
            }
        }
    }
    let today = Vec::from_iter(list("").lines().map(|id| format!("{id}{}", shards[id])));
    let released = sandbox.read("cells.txt");
    for (today, released) in today.iter().zip(released.lines()) {
        assert_eq!(today, released);
    }
    assert_eq!(today.len(), released.lines().count());
}

/// With no lock, `--locked` stops each cell at its first request, and names it.
fn first_requests() {
    let sandbox = Sandbox::with_matrix(&fixtures::text("shipped/matrix.yaml"));
    let mut run =
        sandbox.command("--locked --offline --backend static --distro debian-*,conda,musl,native");
    Ended::of(run.env("STACKPROOF_CACHE", sandbox.path("cache"))).exits(4);
    let results = sandbox.results();
    let cells = results["cells"].as_array().expect("a list");
    for line in fixtures::text("shipped/first-requests.txt").lines() {
        let (id, request) = line.split_once(' ').expect("an id and a request");
        let cell = cells.iter().find(|cell| cell["id"] == id).expect(id);
        let error = cell["error"].as_str().expect("an error");
        assert!(error.contains(&format!("`{request}`")), "{line}\n{error}");
    }
}

fn list() {
    let today = fixtures::sandbox("shipped").run("list --json --locked --offline --profile smoke");
    assert_keeps(
        Keep::Values,
        &fixtures::json("answers/list.json"),
        &today.json(),
    );
}
