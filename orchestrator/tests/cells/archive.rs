//! A signed Debian archive on loopback, whose one interpreter moves from release to release.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::json;
use sha2::{Digest, Sha256};
use stackproof_images::Platform::Amd64;
use tempfile::TempDir;

use crate::{
    builds::{in_trixie, python_3_14},
    sandbox::Ended,
    server::Server,
};

pub struct Archive {
    folder: TempDir,
    _server: Server,
    pub url: String,
}

impl Archive {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().expect("a folder");
        let server = Server::start(include_str!("archive.py"), folder.path());
        let archive = Self {
            folder,
            url: server.url.clone(),
            _server: server,
        };
        archive.gpg("--passphrase= --quick-generate-key archive ed25519 sign never");
        archive.misbehave("");
        archive.gpg("--output keys.gpg --export");
        archive
    }

    /// One static cell of it, which needs its keyring as `keys.gpg`.
    pub fn matrix(&self) -> String {
        format!(
            "version: 1\ndefaults: {{ arch: [x86_64], backends: [static] }}\nprofiles: {{ smoke: {{}} }}\n\
             distros:\n  own:\n    debian: own\n    mirror: {}\n    keyring: keys.gpg\n    builds:\n      \
             python: {{ runtime: cpython, packages: [python], command: python }}\n",
            self.url
        )
    }

    /// `cut`, `stall`, `swap`, or nothing.
    pub fn misbehave(&self, fault: &str) {
        self.write("fault", fault.as_bytes());
    }

    pub fn keyring(&self) -> Vec<u8> {
        fs::read(self.folder.path().join("keys.gpg")).expect("the keys")
    }

    /// The release before it leaves the archive, and stays under `snapshot/`.
    pub fn publish(&self, patch: u32) {
        let _ = fs::remove_dir_all(self.folder.path().join("pool"));
        let libc = in_trixie(Amd64, "/lib/x86_64-linux-gnu/libc.so.6");
        let files = [
            ("usr/bin/python", &*python_3_14(patch)),
            ("lib/libc.so.6", &libc),
        ];
        let packages = [
            self.package("base-files", "1", &[]),
            self.package("dash", "1", &[]),
            self.package("python", &format!("3.14.{patch}"), &files),
        ]
        .join("\n");
        let index = "main/binary-amd64/Packages";
        self.write(&format!("dists/own/{index}"), packages.as_bytes());
        let listing = format!(
            "{} {} {index}",
            hex::encode(Sha256::digest(&packages)),
            packages.len()
        );
        let release = format!(
            "Suite: own\nDate: Thu, 01 Jan 2026 00:00:0{patch} UTC\nArchitectures: amd64\nComponents: main\nSHA256:\n {listing}\n"
        );
        self.write("dists/own/Release", release.as_bytes());
        self.gpg("--yes --output dists/own/InRelease --clearsign dists/own/Release");
    }

    /// Gives its entry in the index.
    fn package(&self, name: &str, version: &str, files: &[(&str, &Path)]) -> String {
        let control = format!(
            "Package: {name}\nVersion: {version}\nArchitecture: amd64\nMaintainer: none\nDescription: none\n"
        );
        self.write(&format!("pool/{name}/DEBIAN/control"), control.as_bytes());
        files.iter().for_each(|(path, from)| {
            self.write(
                &format!("pool/{name}/{path}"),
                &fs::read(from).expect("a binary"),
            )
        });
        let deb = format!("pool/{name}_{version}_amd64.deb");
        let mut build = Command::new("dpkg-deb");
        build
            .args(["-Znone", "--build", &format!("pool/{name}"), &deb])
            .env("SOURCE_DATE_EPOCH", "1");
        Ended::of(build.current_dir(&self.folder)).exits(0);
        let bytes = fs::read(self.folder.path().join(&deb)).expect("a package");
        self.add_to_snapshot(name, version, &bytes);
        format!(
            "{control}Filename: {deb}\nSize: {}\nSHA256: {}\n",
            bytes.len(),
            hex::encode(Sha256::digest(&bytes))
        )
    }

    /// Serves a package as Debian's snapshot service does, beside one of another architecture.
    pub fn add_to_snapshot(&self, name: &str, version: &str, bytes: &[u8]) {
        let hash = hex::encode(Sha256::digest(bytes));
        let files = json!({ "result": [
            { "architecture": "arm64", "hash": "0".repeat(40) },
            { "architecture": "amd64", "hash": hash[..40] },
        ] });
        let listing = format!("snapshot/mr/binary/{name}/{version}/binfiles");
        self.write(&listing, files.to_string().as_bytes());
        self.write(&format!("snapshot/file/{}", &hash[..40]), bytes);
    }

    /// The suite leaves the archive, and is served under `old/` from now on.
    pub fn retire(&self) {
        let root = self.folder.path();
        fs::create_dir(root.join("old")).expect("a folder");
        for folder in ["dists", "pool"] {
            fs::rename(root.join(folder), root.join("old").join(folder)).expect("a folder");
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a folder"))
            .and_then(|()| fs::write(path, bytes))
            .expect("a file");
    }

    fn gpg(&self, words: &str) {
        let mut gpg = Command::new("gpg");
        gpg.args(["--batch", "--homedir", "."])
            .args(words.split(' ').flat_map(|word| word.split('=')));
        Ended::of(gpg.current_dir(&self.folder)).exits(0);
    }
}

impl Drop for Archive {
    fn drop(&mut self) {
        let _ = Command::new("gpgconf")
            .args(["--homedir", ".", "--kill", "all"])
            .current_dir(&self.folder)
            .status();
    }
}
