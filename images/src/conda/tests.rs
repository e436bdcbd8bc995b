//! The whole source against a small channel on the loopback interface.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::*;
use crate::{Error, Result};

const BUILT_IN: &str = "/build/placehold_placehold";

#[derive(Default)]
struct Server {
    files: HashMap<String, Vec<u8>>,
    requests: usize,
    /// This many requests are answered with 503 first.
    outages: usize,
}

struct Fixture {
    server: Arc<Mutex<Server>>,
    channel: Channel,
    folder: TempDir,
}

/// A `.tar.bz2` with one file, `bin/NAME`, that holds its prefix and its version.
fn archive(name: &str, version: &str, listed_as: &str) -> Vec<u8> {
    let entry = json!({"_path": listed_as, "path_type": "hardlink",
        "file_mode": "text", "prefix_placeholder": BUILT_IN});
    let paths = json!({"paths_version": 1, "paths": [entry]}).to_string();
    let mut tar = tar::Builder::new(bzip2::write::BzEncoder::new(
        Vec::new(),
        bzip2::Compression::fast(),
    ));
    for (path, text) in [
        (&*format!("bin/{name}"), format!("{BUILT_IN} {version}")),
        ("info/paths.json", paths),
    ] {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o555);
        tar.append_data(&mut header, path, text.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

fn files() -> HashMap<String, Vec<u8>> {
    let packages: [(_, _, _, &[&str]); 6] = [
        (
            "linux-64",
            "ruby",
            "3.9",
            &["data", "gcc_impl_linux-64 >=14", "pip", "__glibc >=2.17"],
        ),
        ("linux-64", "ruby", "3.10rc1", &["__glibc >=2.42"]),
        ("linux-64", "ruby", "3.10", &["__glibc >=2.42"]),
        ("linux-64", "gcc_impl_linux-64", "14", &[]),
        ("linux-64", "climber", "1", &[]),
        ("noarch", "data", "1", &[]),
    ];
    let mut files = HashMap::new();
    let mut indexes = HashMap::<_, Map<String, Value>>::new();
    for (subdir, name, version, depends) in packages {
        let listed_as = if name == "climber" {
            "../".repeat(6) + "outside"
        } else {
            format!("bin/{name}")
        };
        let file = format!("{name}-{version}-h0_0.tar.bz2");
        let bytes = archive(name, version, &listed_as);
        let record = json!({"name": name, "version": version, "build": "h0_0", "build_number": 0,
            "depends": depends, "subdir": subdir, "sha256": hex::encode(Sha256::digest(&bytes))});
        files.insert(format!("/{subdir}/{file}"), bytes);
        indexes.entry(subdir).or_default().insert(file, record);
    }
    for (subdir, records) in indexes {
        let index =
            zstd::encode_all(json!({"packages": records}).to_string().as_bytes(), 0).unwrap();
        files.insert(format!("/{subdir}/repodata.json.zst"), index);
    }
    files
}

fn serve(listener: &TcpListener, server: &Mutex<Server>) {
    for mut stream in listener.incoming().flatten() {
        let head = BufReader::new(&stream)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty());
        let head = Vec::from_iter(head);
        let mut server = server.lock().unwrap();
        server.requests += 1;
        let (status, body) = match server.files.get(head[0].split(' ').nth(1).unwrap()) {
            _ if server.requests <= server.outages => (503, &[][..]),
            Some(bytes) => (200, &bytes[..]),
            None => (404, &[][..]),
        };
        let length = body.len();
        write!(
            stream,
            "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n"
        )
        .unwrap();
        stream.write_all(body).unwrap();
    }
}

impl Fixture {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let channel = Channel::local(&format!("http://{}/", listener.local_addr().unwrap()));
        let server = Arc::new(Mutex::new(Server {
            files: files(),
            ..Server::default()
        }));
        let shared = Arc::clone(&server);
        thread::spawn(move || serve(&listener, &shared));
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("base")).unwrap();
        Self {
            server,
            channel,
            folder,
        }
    }

    fn cache(&self, offline: bool) -> Cache {
        Cache::open(&self.folder.path().join("cache"), offline).unwrap()
    }

    fn add(&self, spec: &str, offline: bool) -> Result<Rootfs> {
        let libc = Package {
            name: "libc6".into(),
            version: "2.41-12+deb13u1".into(),
            sha256: String::new(),
        };
        let tree = Tree::at(self.folder.path().join("base"));
        let env = vec![("PATH".into(), "/bin".into())];
        let base = Rootfs {
            packages: vec![libc],
            env,
            ..Rootfs::of(tree)
        };
        Ok(add_from(
            &self.channel,
            &self.cache(offline),
            base,
            &[spec.to_owned()],
        )?)
    }

    fn error(&self, spec: &str) -> String {
        self.add(spec, false).unwrap_err().to_string()
    }

    fn requests(&self) -> usize {
        self.server.lock().unwrap().requests
    }

    fn delete(&self, kind: &str) {
        fs::remove_dir_all(self.cache(true).root().join(kind)).unwrap();
    }
}

#[test]
fn installs_what_the_guests_glibc_allows_without_build_tools() {
    let fixture = Fixture::new();
    let rootfs = fixture.add("ruby", false).unwrap();
    let packages = Vec::from_iter(
        rootfs
            .packages
            .iter()
            .map(|p| format!("{} {}", p.name, p.version)),
    );
    assert_eq!(
        packages,
        ["libc6 2.41-12+deb13u1", "data 1=h0_0", "ruby 3.9=h0_0"]
    );
    assert_eq!(rootfs.env, [("PATH".into(), "/opt/conda/bin:/bin".into())]);
    let prefix = rootfs.tree.root().join("opt/conda");
    assert_eq!(
        fs::read_to_string(prefix.join("bin/ruby")).unwrap(),
        "/opt/conda 3.9"
    );
    assert!(!prefix.join("info").exists());
}

#[test]
fn a_resolution_alone_is_enough_to_install_again() {
    let fixture = Fixture::new();
    assert!(matches!(
        fixture.add("ruby", true),
        Err(Error::Offline { .. })
    ));
    assert_eq!(fixture.requests(), 0);
    let packages = fixture.add("ruby", false).unwrap().packages;
    assert_eq!(
        fixture
            .cache(true)
            .remembered("conda linux-64 glibc 2.41: ruby")
            .unwrap(),
        packages[1..]
    );

    let requests = fixture.requests();
    fixture.delete("repodata");
    fixture.add("ruby", false).unwrap();
    assert_eq!(fixture.requests(), requests);

    fixture.delete("conda");
    fixture.delete("trees");
    assert!(matches!(
        fixture.add("ruby", true),
        Err(Error::Offline { .. })
    ));
    assert_eq!(fixture.add("ruby", false).unwrap().packages, packages);
    assert!(!fixture.cache(true).root().join("repodata").exists());
}

#[test]
fn threads_share_each_download() {
    let alone = Fixture::new();
    let shared = Fixture::new();
    alone.add("ruby", false).unwrap();
    thread::scope(|scope| {
        (0..4).for_each(|_| _ = scope.spawn(|| shared.add("ruby", false).unwrap()))
    });
    assert_eq!(shared.requests(), alone.requests());
}

#[test]
fn releases_sort_as_versions() {
    let fixture = Fixture::new();
    let releases = releases_of(&fixture.channel, &fixture.cache(false), "ruby>=3").unwrap();
    let versions = Vec::from_iter(
        releases
            .iter()
            .map(|release| (&*release.version, release.pre_release)),
    );
    assert_eq!(
        versions,
        [("3.9", false), ("3.10rc1", true), ("3.10", false)]
    );
}

#[test]
fn says_why_a_spec_cannot_be_met() {
    let fixture = Fixture::new();
    for (spec, reason) in [
        ("perl", "no package `perl` for linux-64"),
        (
            "ruby=3.9=other",
            "The nearest are ruby=3.9=h0_0, ruby=3.10=h0_0",
        ),
        ("ruby=3.10", "__glibc >=2.42"),
    ] {
        let error = fixture.error(spec);
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn keeps_no_download_with_a_wrong_digest() {
    let fixture = Fixture::new();
    let file = "/noarch/data-1-h0_0.tar.bz2";
    let good = fixture
        .server
        .lock()
        .unwrap()
        .files
        .insert(file.into(), b"other".into())
        .unwrap();
    assert!(matches!(
        fixture.add("data", false),
        Err(Error::Digest { .. })
    ));
    fixture.server.lock().unwrap().files.remove(file);
    assert!(fixture.error("data").contains("does not serve data 1=h0_0"));
    fixture
        .server
        .lock()
        .unwrap()
        .files
        .insert(file.into(), good);
    fixture.add("data", false).unwrap();
}

#[test]
fn tries_three_times() {
    let fixture = Fixture::new();
    fixture.server.lock().unwrap().outages = 5;
    assert!(
        fixture
            .error("data")
            .contains("from conda-forge: the answer was 503")
    );
    assert_eq!(fixture.requests(), 3);
    fixture.add("data", false).unwrap();
}

#[test]
fn a_listed_path_does_not_lead_out_of_the_tree() {
    let fixture = Fixture::new();
    let outside = fixture.folder.path().join("outside");
    fs::write(&outside, BUILT_IN).unwrap();
    assert!(matches!(
        fixture.add("climber", false),
        Err(Error::Unpack { .. })
    ));
    assert_eq!(fs::read_to_string(outside).unwrap(), BUILT_IN);
}

#[test]
fn a_locked_package_does_not_lead_out_of_the_channel() {
    let fixture = Fixture::new();
    let package = Package {
        name: "../other/a".into(),
        version: "1=0".into(),
        sha256: "0".repeat(64),
    };
    fixture
        .cache(true)
        .remember("conda linux-64 glibc 2.41: a", &[package])
        .unwrap();
    assert!(fixture.error("a").contains("is not a conda package"));
    assert_eq!(fixture.requests(), 0);
}

#[test]
fn a_search_stops_at_its_file_and_does_not_read_the_damage_after_it() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("package");
    let mut tar = tar::Builder::new(Vec::new());
    for name in ["lib/other", "bin/ruby"] {
        let mut header = tar::Header::new_gnu();
        header.set_size(name.len() as u64);
        tar.append_data(&mut header, name, name.as_bytes()).unwrap();
    }
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(tar.get_ref()).unwrap();
    fs::write(&path, [&encoder.finish().unwrap()[..], b"damage"].concat()).unwrap();

    let find = |name: &str| archive::first_file(&path, &|path| path == name);
    assert_eq!(find("bin/ruby").unwrap().unwrap(), b"bin/ruby");
    assert!(find("bin/absent").is_err());
}
