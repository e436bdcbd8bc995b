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

fn edited(edit: impl FnOnce(&mut Value)) -> Ended {
    let mut capture = serde_json::from_reader(std::io::BufReader::new(GzDecoder::new(
        File::open(in_checkout(MUSL)).expect("a capture"),
    )))
    .expect("JSON");
    edit(&mut capture);
    let sandbox = Sandbox::new();
    let mut file =
        GzEncoder::new(File::create(sandbox.path("capture.json.gz")).expect("a file"), Compression::fast());
    file.write_all(capture.to_string().as_bytes()).and_then(|()| file.finish()).expect("a file");
    sandbox.run("replay .")
}

#[test]
fn every_committed_capture_agrees_with_its_truth() {
    let folder = in_checkout("guest-tests/captures");
    let ended = Ended::of(Sandbox::new().command("replay").arg(&folder));
    let captures = fs::read_dir(folder).unwrap().count();
    assert_eq!(ended.exits(0).text.matches("ok     stacks.chain").count(), captures);
    ended.says("pass    musl/ruby3.3-stripped/aarch64/");
}

#[test]
fn a_wrong_offset_in_the_plan_fails_again() {
    edited(|capture| capture["blueprint"]["layout"]["ruby"]["iseq"]["label"] = 72.into())
        .exits(1)
        .says("expected block in");
}

#[test]
fn a_newer_damaged_or_missing_capture_says_so() {
    edited(|capture| *capture = serde_json::json!({ "schema": 2 }))
        .exits(2)
        .says("format version 2 is newer");
    let sandbox = Sandbox::new();
    sandbox.run("replay .").exits(4).says("there is no capture");
    sandbox.write("capture.json.gz", "text");
    sandbox.run("replay .").exits(2).says("cannot read the capture");
}
