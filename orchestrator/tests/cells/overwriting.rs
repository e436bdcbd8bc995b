//! No command writes over what it reads, whichever path leads there.

use std::{fs, os::unix::fs::symlink};

use crate::sandbox::Sandbox;

pub const TRIALS: &[(&str, fn())] = &[
    ("every_command_refuses_to_replace_its_inputs", refusals),
    (
        "a_locked_run_keeps_the_lock_that_it_took_from_its_results",
        locked,
    ),
];

const CELL: &str = "--cell 'debian-trixie/ruby3.3/x86_64/*' --backend static";
const ANOTHER_PIN: &str = "  theirs: [other 1 -]\n";

fn refusals() {
    let sandbox = Sandbox::with_keys("workloads: [shop.rb]\n");
    sandbox.write("shop.rb", "# A workload.\n");
    sandbox.write(
        "matrix.lock",
        &format!("version: 1\nrequests:\n{ANOTHER_PIN}"),
    );
    sandbox.run(CELL).exits(0);
    sandbox.run("report results --out old").exits(0);
    let golden = "guest-tests/golden/any/build/x86_64.yaml";
    sandbox.write(golden, "version: 1\n");
    symlink(".", sandbox.path("here")).expect("a link");
    fs::create_dir(sandbox.path("linked")).expect("a folder");
    symlink("../results/cells", sandbox.path("linked/cells")).expect("a link");
    let in_history = "results/cells/history/trixie/x86_64/static/matrix.lock";
    sandbox.write(in_history, &sandbox.read("matrix.lock"));

    let inputs = [
        "matrix.yaml",
        "matrix.lock",
        "shop.rb",
        golden,
        in_history,
        "results/matrix.lock",
        "results/results.json",
        "results/cells/debian-trixie/ruby3.3/x86_64/static/result.json",
        "old/results.json",
    ];
    let before = inputs.map(|file| sandbox.read(file));
    let bisect = "bisect debian:ruby@trixie --arch x86_64 --profiler stackproof --backend static";
    for words in [
        format!("{CELL} --out ."),
        format!("{CELL} --out here"),
        format!("{CELL} --out absent/.."),
        format!("{CELL} --out . --lock other.lock"),
        format!("{CELL} --lock results/matrix.lock"),
        format!("bless {CELL} --out ."),
        "bless --from results --lock results/matrix.lock".into(),
        "report results --out here".into(),
        "report results --out linked".into(),
        "report results --baseline old --out absent/../old".into(),
        format!("cache export matrix.yaml {CELL}"),
        format!("cache export here/matrix.lock {CELL}"),
        format!("cache export shop.rb {CELL}"),
        format!("cache export {golden} {CELL}"),
        format!("{bisect} --lock {in_history}"),
        "record -o here/shop.rb -- ruby shop.rb".into(),
    ] {
        sandbox.run(&words).exits(2).says("would replace");
        assert_eq!(inputs.map(|file| sandbox.read(file)), before, "{words}");
    }
    assert!(!sandbox.path("results.json").exists());
}

fn locked() {
    let sandbox = Sandbox::new();
    sandbox.run(CELL).exits(0);
    for file in [
        "results/matrix.lock",
        "results/cells/debian-trixie/ruby3.3/x86_64/static/matrix.lock",
    ] {
        let lock = sandbox.read(file) + ANOTHER_PIN;
        sandbox.write(file, &lock);
        sandbox
            .run(&format!("{CELL} --locked --lock {file}"))
            .exits(3)
            .says("1 new in");
        assert_eq!(sandbox.read(file), lock);
    }
}
