//! Debian's `docker-registry` on a loopback port, and images to push to it.

#![allow(
    dead_code,
    reason = "each test binary that includes this uses a part of it"
)]

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub const INDEX: &str = "application/vnd.oci.image.index.v1+json";
pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const PATIENCE: Duration = Duration::from_mins(1);

/// One platform's part of an image.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    /// `amd64` or `arm64`.
    pub architecture: &'a str,
    /// Uncompressed tars, lowest first.
    pub layers: &'a [Vec<u8>],
    /// Each is `NAME=VALUE`.
    pub env: &'a [&'a str],
}

/// A multi-architecture image, by digest.
#[derive(Debug, Default)]
pub struct Content {
    pub blobs: BTreeMap<String, Vec<u8>>,
    pub manifests: BTreeMap<String, Vec<u8>>,
    pub index: Value,
}

impl Content {
    /// Like the official images, the index has `arm64/v8` and an attestation for `unknown/unknown`.
    pub fn new(images: &[Image<'_>]) -> Self {
        let mut content = Self::default();
        let attestation = Image {
            architecture: "unknown",
            layers: &[],
            env: &[],
        };
        let entries = Vec::from_iter(
            [&attestation]
                .into_iter()
                .chain(images)
                .map(|image| content.add(image)),
        );
        content.index = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": entries});
        content
    }

    fn add(&mut self, image: &Image<'_>) -> Value {
        let platform = match image.architecture {
            "unknown" => json!({"os": "unknown", "architecture": "unknown"}),
            "arm64" => json!({"os": "linux", "architecture": "arm64", "variant": "v8"}),
            other => json!({"os": "linux", "architecture": other}),
        };
        let layers = Vec::from_iter(image.layers.iter().enumerate().map(|(number, tar)| {
            let (suffix, bytes) = match number % 2 {
                0 => ("gzip", gzip(tar)),
                _ => ("zstd", zstd::encode_all(&tar[..], 1).expect("zstd")),
            };
            store(
                &mut self.blobs,
                &format!("application/vnd.oci.image.layer.v1.tar+{suffix}"),
                bytes,
            )
        }));
        let mut config = platform.clone();
        config["config"] = json!({"Env": image.env});
        let diff_ids = Vec::from_iter(image.layers.iter().map(|tar| digest(tar)));
        config["rootfs"] = json!({"type": "layers", "diff_ids": diff_ids});
        let config = store(
            &mut self.blobs,
            "application/vnd.oci.image.config.v1+json",
            config.to_string().into(),
        );
        let manifest =
            json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": layers});
        let mut entry = store(&mut self.manifests, MANIFEST, manifest.to_string().into());
        entry["platform"] = platform;
        entry
    }
}

fn store(table: &mut BTreeMap<String, Vec<u8>>, media_type: &str, bytes: Vec<u8>) -> Value {
    let descriptor =
        json!({"mediaType": media_type, "digest": digest(&bytes), "size": bytes.len()});
    table.insert(digest(&bytes), bytes);
    descriptor
}

pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder
        .write_all(bytes)
        .and_then(|()| encoder.finish())
        .expect("gzip")
}

/// A tar of `folder/`, `link -> target`, `hard => target`, `file = contents` and `empty-file`.
pub fn layer(entries: &[&str]) -> Vec<u8> {
    use tar::EntryType::{Directory, Link, Regular, Symlink};
    let mut builder = tar::Builder::new(Vec::new());
    for entry in entries {
        let (kind, name, target, contents) = match Vec::from_iter(entry.splitn(3, ' '))[..] {
            [name, "->", target] => (Symlink, name, target, ""),
            [name, "=>", target] => (Link, name, target, ""),
            [name, "=", contents] => (Regular, name, "", contents),
            _ => (
                if entry.ends_with('/') {
                    Directory
                } else {
                    Regular
                },
                *entry,
                "",
                "",
            ),
        };
        let mut header = tar::Header::new_gnu();
        // The crate's setters would refuse the bad names that some tests need.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(0o755);
        header.set_size(contents.len() as u64);
        header.set_cksum();
        builder.append(&header, contents.as_bytes()).expect("tar");
    }
    builder.into_inner().expect("tar")
}

/// `None` means that the test should return. With `STACKPROOF_REQUIRE_TOOLS` it fails instead.
pub fn tool(name: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&folders)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file());
    if found.is_none() {
        assert!(
            env::var_os("STACKPROOF_REQUIRE_TOOLS").is_none(),
            "{name} is not installed"
        );
        // Unlike `eprintln!`, this is not captured.
        let _ = writeln!(std::io::stderr(), "skipped: {name} is not installed");
    }
    found
}

/// Killed on drop.
#[derive(Debug)]
pub struct Registry {
    child: Child,
    host: String,
    _folder: TempDir,
}

impl Registry {
    /// `None` as for [`tool`].
    pub fn start() -> Option<Self> {
        let program = tool("docker-registry")?;
        let folder = tempfile::tempdir().expect("a folder");
        let config = folder.path().join("config.yml");
        let log = folder.path().join("log");
        let settings = json!({
            "version": "0.1",
            "log": {"level": "info", "accesslog": {"disabled": true}},
            "storage": {"filesystem": {"rootdirectory": folder.path().join("data")}},
            "http": {"addr": "127.0.0.1:0", "secret": "test"},
        });
        fs::write(&config, settings.to_string()).expect("the config");
        let mut command = Command::new(program);
        command
            .arg("serve")
            .arg(config)
            .env_clear()
            .stdout(Stdio::null());
        let child = command
            .stderr(fs::File::create(&log).expect("the log"))
            .spawn()
            .expect("docker-registry");
        let mut registry = Self {
            child,
            host: String::new(),
            _folder: folder,
        };
        let start = Instant::now();
        loop {
            let log = fs::read_to_string(&log).unwrap_or_default();
            if let Some((host, _)) = log
                .split_once("listening on ")
                .and_then(|(_, rest)| rest.split_once('"'))
            {
                registry.host = host.into();
                return Some(registry);
            }
            let running = matches!(registry.child.try_wait(), Ok(None));
            assert!(
                running && start.elapsed() < PATIENCE,
                "docker-registry did not start:\n{log}"
            );
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// `127.0.0.1:PORT`.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// `name` is the whole path, such as `library/ruby`.
    pub fn push(&self, name: &str, tag: &str, images: &[Image<'_>]) -> Content {
        let content = Content::new(images);
        for (digest, bytes) in &content.blobs {
            let answer = self.send(
                "POST",
                &format!("/v2/{name}/blobs/uploads/"),
                "text/plain",
                &[],
            );
            let location = answer
                .lines()
                .find_map(|line| line.strip_prefix("Location: "))
                .expect("a location");
            let path = &location[location.find("/v2/").expect("a path")..];
            self.send(
                "PUT",
                &format!("{path}&digest={digest}"),
                "application/octet-stream",
                bytes,
            );
        }
        for (digest, bytes) in &content.manifests {
            self.send(
                "PUT",
                &format!("/v2/{name}/manifests/{digest}"),
                MANIFEST,
                bytes,
            );
        }
        self.send(
            "PUT",
            &format!("/v2/{name}/manifests/{tag}"),
            INDEX,
            content.index.to_string().as_bytes(),
        );
        content
    }

    fn send(&self, method: &str, path: &str, media_type: &str, body: &[u8]) -> String {
        let mut stream = TcpStream::connect(&self.host).expect("a connection");
        stream.set_read_timeout(Some(PATIENCE)).expect("a deadline");
        let head = format!(
            "{method} {path} HTTP/1.0\r\nHost: {}\r\nContent-Type: \
             {media_type}\r\nContent-Length: {}\r\n\r\n",
            self.host,
            body.len()
        );
        stream
            .write_all(head.as_bytes())
            .and_then(|()| stream.write_all(body))
            .expect("a request");
        let mut answer = String::new();
        stream.read_to_string(&mut answer).expect("an answer");
        assert!(
            answer.starts_with("HTTP/1.0 20"),
            "{method} {path}: {answer}"
        );
        answer
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
