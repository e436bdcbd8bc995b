//! A repository of apt's or of dnf's on loopback, with one package in it.

use std::{fs, path::Path, process::Command};

use sha2::{Digest, Sha256};

use crate::{archive::Archive, sandbox::Ended};

#[derive(Clone, Copy, Debug)]
pub enum Manager {
    Apt,
    Dnf,
}

impl Manager {
    /// Debian's packages for a tree in which it works, and in which conda's CPython does too.
    pub fn packages(self) -> Vec<&'static str> {
        let own: &[&str] = match self {
            Self::Apt => &["apt", "diffutils", "dpkg", "libc-bin"],
            Self::Dnf => &["dnf", "rpm"],
        };
        [own, &["coreutils", "libffi8"]].concat()
    }
}

pub struct Repository {
    manager: Manager,
    server: Archive,
}

impl Repository {
    pub fn start(manager: Manager) -> Self {
        let server = Archive::start();
        Self { manager, server }
    }

    /// The steps that install a package from here in a VM, as a YAML list.
    pub fn steps_to_install(&self, name: &str) -> String {
        let url = self.server.url.replace("127.0.0.1", "10.0.2.2") + "own";
        let steps = match self.manager {
            Manager::Apt => vec![
                "touch /var/lib/dpkg/status".into(),
                format!("echo deb [trusted=yes] {url} ./ >/etc/apt/sources.list"),
                "apt-get update".into(),
                format!("apt-get install -y {name}"),
            ],
            Manager::Dnf => vec![format!(
                "dnf install -y --releasever=1 --nogpgcheck --repofrompath=own,{url} {name}"
            )],
        };
        format!("{steps:?}")
    }

    /// Replaces what is here with a package of all that lies under `root`. Its release is 1.
    pub fn publish(&self, name: &str, version: &str, root: &Path) {
        let folder = self.server.path("own");
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir(&folder).expect("a folder");
        match self.manager {
            Manager::Apt => publish_deb(name, version, root, &folder),
            Manager::Dnf => publish_rpm(name, version, root, &folder),
        }
    }
}

fn publish_deb(name: &str, version: &str, root: &Path, folder: &Path) {
    let control = format!(
        "Package: {name}\nVersion: {version}-1\nArchitecture: all\nMaintainer: none\nDescription: none\n"
    );
    fs::create_dir_all(root.join("DEBIAN")).expect("a folder");
    fs::write(root.join("DEBIAN/control"), &control).expect("a file");
    let file = folder.join("package.deb");
    let mut build = Command::new("dpkg-deb");
    build.args(["-Znone", "--root-owner-group", "--build"]);
    Ended::of(build.arg(root).arg(&file)).exits(0);
    let bytes = fs::read(file).expect("a package");
    let (size, sha256) = (bytes.len(), hex::encode(Sha256::digest(bytes)));
    let index = format!("{control}Filename: package.deb\nSize: {size}\nSHA256: {sha256}\n");
    fs::write(folder.join("Packages"), index).expect("a file");
}

fn publish_rpm(name: &str, version: &str, root: &Path, folder: &Path) {
    // These keep rpmbuild from looking into the binaries, and from changing them.
    let spec = format!(
        "%define __os_install_post %nil\n%define _build_id_links none\n\
         %define _binaries_in_noarch_packages_terminate_build 0\n%define _binary_payload w.ufdio\n\
         Name: {name}\nVersion: {version}\nRelease: 1\nSummary: none\nLicense: none\n\
         BuildArch: noarch\nAutoReqProv: no\n%description\n\
         %install\ncp -a \"$FILES\"/. %buildroot\n%files\n/*\n"
    );
    let work = tempfile::tempdir().expect("a folder");
    fs::write(work.path().join("own.spec"), spec).expect("a file");
    let mut build = Command::new("rpmbuild");
    build
        .args(["-bb", "own.spec"])
        .arg(format!("--define=_topdir {}", work.path().display()))
        .arg(format!("--define=_rpmdir {}", folder.display()));
    Ended::of(build.env("FILES", root).current_dir(&work)).exits(0);
    Ended::of(Command::new("createrepo_c").arg(folder)).exits(0);
}
