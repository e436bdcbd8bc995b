//! The committed captures, which need no guest and no tool.

mod sandbox;

use std::{
    fs::{self, File},
    io::Write,
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use sandbox::{Ended, Sandbox, in_checkout};
use serde_json::Value;

const MUSL: &str = "guest-tests/captures/musl-ruby3.3-stripped-aarch64/capture.json.gz";
const WINDOWS: &str = "guest-tests/captures/native-mingw-O2-x86_64/capture.json.gz";

fn edited(file: &str, edit: impl FnOnce(&mut Value)) -> Ended {
    let mut capture = serde_json::from_reader(std::io::BufReader::new(GzDecoder::new(
        File::open(in_checkout(file)).expect("a capture"),
    )))
    .expect("JSON");
    edit(&mut capture);
    let sandbox = Sandbox::new();
    let mut file = GzEncoder::new(
        File::create(sandbox.path("capture.json.gz")).expect("a file"),
        Compression::fast(),
    );
    file.write_all(capture.to_string().as_bytes())
        .and_then(|()| file.finish())
        .expect("a file");
    sandbox.run("replay .")
}

#[test]
fn every_committed_capture_agrees_with_its_truth() {
    let folder = in_checkout("guest-tests/captures");
    let ended = Ended::of(Sandbox::new().command("replay").arg(&folder));
    let captures = fs::read_dir(folder).unwrap().count();
    assert_eq!(
        ended.exits(0).text.matches("ok     stacks.chain").count(),
        captures
    );
    ended.says("pass    musl/ruby3.3-stripped/aarch64/");
}

/// `mixed` and `hooks` are the exceptions: one would hold the interpreter, and one has no samples.
#[test]
fn every_workload_has_a_capture() {
    for (language, ending) in [("cpython", "py"), ("ruby", "rb")] {
        let capture = in_checkout(&format!("guest-tests/captures/every-{language}-workload"));
        let ended = Ended::of(Sandbox::new().command("replay").arg(capture));
        ended.exits(0);
        for entry in
            fs::read_dir(in_checkout(&format!("guest-tests/workloads/{language}"))).unwrap()
        {
            let file = entry.unwrap().file_name().into_string().unwrap();
            if let Some(workload) = file.strip_suffix(&format!(".{ending}"))
                && !["stackproof", "mixed", "hooks"].contains(&workload)
            {
                ended.says(&format!("ok     stacks.{workload}"));
            }
        }
    }
}

/// The two releases of the OpenTelemetry profiler speak different revisions of its protocol.
#[test]
fn saved_messages_of_both_revisions_of_otlp_are_judged_again() {
    let replay = |name: &str| {
        let capture = in_checkout(&format!("orchestrator/tests/otlp/{name}"));
        Ended::of(Sandbox::new().command("replay").arg(capture))
    };
    for name in ["v0.0.202610-python", "v0.0.202640-python"] {
        replay(name).exits(0).says("ok     otel: stacks.fork");
    }
    replay("v0.0.202610-static-ruby")
        .exits(1)
        .says("FAILED otel: stacks.fork")
        .says("no interpreter frames");
}

#[test]
fn a_wrong_offset_in_the_plan_fails_again() {
    edited(MUSL, |capture| {
        capture["blueprint"]["layout"]["ruby"]["iseq"]["label"] = 72.into()
    })
    .exits(1)
    .says("expected block in");
}

#[test]
fn a_newer_damaged_or_missing_capture_says_so() {
    edited(MUSL, |capture| {
        *capture = serde_json::json!({ "schema": 3 })
    })
    .exits(2)
    .says("format version 3 is newer");
    let sandbox = Sandbox::new();
    sandbox.run("replay .").exits(4).says("there is no capture");
    sandbox.write("capture.json.gz", "text");
    sandbox
        .run("replay .")
        .exits(2)
        .says("cannot read the capture");
}

#[test]
fn the_windows_program_unwinds_by_its_own_table_and_by_nothing_else() {
    use base64::{Engine, prelude::BASE64_STANDARD};
    use object::{Object, ObjectSection};

    edited(WINDOWS, |_| {})
        .exits(0)
        .says(" in a prologue, ")
        .says(" in an epilogue");
    let ended = edited(WINDOWS, |capture| {
        let file =
            &mut capture["native"][1]["recording"]["Ok"]["files"]["/usr/local/bin/mingw-O2.exe"];
        let mut bytes = BASE64_STANDARD.decode(file.as_str().unwrap()).unwrap();
        let (start, size) = object::File::parse(&bytes[..])
            .unwrap()
            .section_by_name(".xdata")
            .unwrap()
            .file_range()
            .unwrap();
        // Records of version 1 that say that no function has a frame.
        bytes[start as usize..][..size as usize]
            .chunks_exact_mut(4)
            .for_each(|record| record.copy_from_slice(&[1, 0, 0, 0]));
        *file = BASE64_STANDARD.encode(bytes).into();
    });
    ended.exits(1).says("FAILED stacks.calls");
}
