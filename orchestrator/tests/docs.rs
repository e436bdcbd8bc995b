//! The docs' table of builds, which is made of the matrix and its goldens.

mod sandbox;

use std::{env, fs};

use indexmap::IndexSet;
use sandbox::{Sandbox, in_checkout};
use serde_yaml::Value;

const PAGE: &str = "docs/builds.md";
const HEAD: &str = "| build | architecture | release | ways, each proven alone | facts confirmed | workloads it cannot run |\n|---|---|---|---|---|---|\n";

fn row(golden_name: &str) -> Option<String> {
    let text = fs::read_to_string(in_checkout(&format!(
        "guest-tests/golden/{golden_name}.yaml"
    )))
    .ok()?;
    let golden: Value = serde_yaml::from_str(&text).ok()?;
    let (build, arch) = golden_name.rsplit_once('/')?;
    let ways: Vec<_> = golden["ways"]
        .as_sequence()?
        .iter()
        .filter_map(Value::as_str)
        .collect();
    let facts = golden["confirmed"].as_mapping()?;
    let confirmed = facts.values().filter(|by| *by != "none").count();
    let workloads = golden["stacks"].as_mapping()?.iter();
    let without =
        workloads.filter(|(_, stacks)| stacks.as_mapping().is_some_and(|stacks| stacks.is_empty()));
    let without: Vec<_> = without.filter_map(|(name, _)| name.as_str()).collect();
    let release = golden["release"].as_str()?;
    Some(format!(
        "| {build} | {arch} | {release} | {} | {confirmed} of {} | {} |\n",
        ways.join(", "),
        facts.len(),
        without.join(", ")
    ))
}

#[test]
fn the_table_of_builds_is_what_the_goldens_say() {
    let cells = sandbox::Ended::of(
        Sandbox::new()
            .command("list --lock")
            .arg(in_checkout("matrix.lock")),
    );
    let goldens: IndexSet<_> = cells
        .exits(0)
        .text
        .lines()
        .filter_map(|id| Some(id.rsplit_once('/')?.0))
        .collect();
    let page = fs::read_to_string(in_checkout(PAGE)).unwrap();
    let (prose, _) = page.split_once(HEAD).expect("the page ends with the table");
    let current = format!(
        "{prose}{HEAD}{}",
        goldens.into_iter().filter_map(row).collect::<String>()
    );
    if env::var_os("STACKPROOF_WRITE_DOCS").is_some() {
        fs::write(in_checkout(PAGE), current).unwrap();
    } else {
        assert!(page == current, "{PAGE} is out of date; run `./dev docs`");
    }
}
