//! DWARF from Debian's debuginfod on loopback, for an interpreter that was stripped of it.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use crate::{
    builds::python_3_11,
    sandbox::{Ended, Sandbox},
};

/// It runs `dwz` over a whole interpreter.
pub const SLOW: &[(&str, fn())] = &[("dwarf_and_its_supplement_are_fetched_by_build_id", fetched)];

const MATRIX: &str = "version: 1
profiles: { smoke: {} }
watch: [_ts.recursion_limit]
distros:
  own:
    debian: trixie
    builds:
      python: { runtime: cpython, path: tree, command: python, arch: [x86_64], backends: [static] }
";

/// It splits the interpreter as Fedora's packaging does. A supplement needs two files that share it.
const SPLIT: &str = "set -e; mkdir -p tree/usr/bin served
    printf '\\4\\0\\0\\0\\10\\0\\0\\0\\3\\0\\0\\0GNU\\0build-id' >note
    objcopy --remove-section .note.gnu.build-id --add-section .note.gnu.build-id=note \"$0\" python
    objcopy --strip-all python tree/usr/bin/python
    objcopy --only-keep-debug --decompress-debug-sections python served/python.debug
    cp served/python.debug twin.debug
    dwz --multifile served/common.debug served/python.debug twin.debug";

struct Server {
    process: Child,
    url: String,
}

impl Server {
    fn start(sandbox: &Sandbox) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
        let address = listener.local_addr().expect("a port");
        drop(listener);
        let mut command = Command::new("debuginfod");
        command
            .args(["--database=:memory:", "--scan-file-dir", "served"])
            .arg(format!("--port={}", address.port()))
            .env_remove("DEBUGINFOD_URLS")
            .current_dir(sandbox.path("."));
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let server = Self {
            process: process.expect("debuginfod"),
            url: format!("http://{address}/"),
        };
        let deadline = Instant::now() + Duration::from_mins(2);
        while !has_scanned_both(address) {
            assert!(Instant::now() < deadline, "debuginfod does not scan");
            thread::sleep(Duration::from_millis(200));
        }
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn has_scanned_both(address: std::net::SocketAddr) -> bool {
    use std::io::{Write, read_to_string};
    let metrics = TcpStream::connect(address).and_then(|mut stream| {
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
        read_to_string(stream)
    });
    metrics.is_ok_and(|metrics| metrics.contains("found_debuginfo_total{source=\"files\"} 2"))
}

fn fetched() {
    let sandbox = Sandbox::with_matrix(MATRIX);
    let mut split = Command::new("sh");
    split
        .args(["-c", SPLIT])
        .arg(python_3_11("/bin/python3.11"));
    Ended::of(split.current_dir(sandbox.path("."))).exits(0);
    let server = Server::start(&sandbox);
    let run = |urls: &str, flags: &str| {
        let mut command = sandbox.command(flags);
        command.env("STACKPROOF_CACHE", sandbox.path("cache"));
        Ended::of(command.env("DEBUGINFOD_URLS", urls)).exits(0);
        sandbox.only_cell("new")
    };
    let confirmation =
        |cell: &serde_json::Value| cell["facts"]["cpython.code.filename"]["confirmed"].clone();
    assert_eq!(confirmation(&run("", "")), "none");

    let unreachable = run("http://127.0.0.1:1", "");
    assert_eq!(confirmation(&unreachable), "none");
    assert!(unreachable["notes"].to_string().contains("cannot be used"));

    let cell = run(&format!("http://127.0.0.1:1 {}", server.url), "");
    assert_eq!(confirmation(&cell), "dwarf");
    // By CPython 3.11's header: three pointers and three ints come before it.
    assert_eq!(cell["facts"]["watch._ts.recursion_limit"]["value"], 36);
    assert_eq!(confirmation(&run(&server.url, "--offline")), "dwarf");

    let fetched = fs::read_dir(sandbox.path("cache/debuginfo")).expect("a folder");
    assert_eq!(fetched.flatten().filter(|it| it.path().is_dir()).count(), 2);
}
