//! What the targets in `fuzz/` call. None of these may panic, hang or exhaust memory on any bytes.

use std::{fs, path::Path};

use stackproof_images::{Cache, Platform, Source};
use stackproof_profiler::{Arch, hooks, inspect, native::Module};

use crate::{
    matrix::{Matrix, Selectors},
    pipeline::Capture,
    subject::{Hints, OutputFormat},
    yaml::Document,
};

/// ELF, DWARF, BTF, packed kernels and machine code.
pub fn binary(bytes: &[u8]) {
    let _ = (inspect::inspect(bytes), inspect::strip(bytes));
    let _ = stackproof_images::unpack_kernel(bytes);
    if let Some(module) = Module::parse(bytes.into()) {
        let _ = (hooks::analyse(&module, |_| true), module.table_of("main"));
    }
    for arch in Arch::ALL {
        inspect::decode(arch, &bytes[..bytes.len().min(256)], 0);
    }
}

/// Other profilers' output, and the agent's messages.
pub fn output(bytes: &[u8]) {
    let hints = Hints {
        hertz: 100,
        ending: Some("py"),
        ..Hints::default()
    };
    for format in OutputFormat::ALL {
        let _ = format.read(bytes, hints);
    }
    let _ = stackproof_guest::wire::receive::<stackproof_guest::wire::Message>(&mut { bytes });
}

pub fn matrix(bytes: &[u8]) {
    let path = Path::new("/nonexistent/matrix.yaml");
    let document = Document::new(path, &String::from_utf8_lossy(bytes));
    let _ = document.parse::<crate::golden::Golden>();
    let _ = Matrix::of(&document, path)
        .map(|matrix| Selectors::default().select(&matrix, &|_, _| Ok(Vec::new())));
}

/// The walkers and the readers of names and line tables, on a capture's JSON.
pub fn capture(bytes: &[u8]) {
    let _ = serde_json::from_slice::<Capture>(bytes).map(|capture| capture.replay().len());
}

/// A `docker save` file: its manifests, and the flattening of its layers.
pub fn image(bytes: &[u8]) {
    let folder = tempfile::tempdir().expect("a folder");
    let (file, cache) = (
        folder.path().join("image.tar"),
        Cache::open(&folder.path().join("cache"), true).expect("a cache"),
    );
    fs::write(&file, bytes).expect("a file");
    let _ = stackproof_images::rootfs(&cache, &Source::ImageFile(file), Platform::Amd64);
    assert_eq!(
        fs::read_dir(&folder).expect("a folder").count(),
        2,
        "something was written outside the cache"
    );
}
