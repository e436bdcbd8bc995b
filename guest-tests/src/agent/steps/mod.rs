//! Runs a build's `run:` steps on a writable disk, and sends back the files that they leave.

mod loan;

use std::{
    collections::BTreeMap,
    fs::{self, File, Permissions},
    io::{self, BufWriter},
    os::unix::{
        fs::{MetadataExt, PermissionsExt, lchown},
        process::ExitStatusExt,
    },
    path::Path,
    process::ExitStatus,
    time::Duration,
};

use anyhow::{Context, Result};
use stackproof_guest::{
    steps::{NAME_SERVER, StepsJob},
    wire::{self, Message, Pieces},
};
use walkdir::{DirEntry, WalkDir};

use self::loan::Loan;
use crate::{
    child::{self, Child},
    network, vm,
};

/// These two lie outside the disk, and so outside the result.
const LOG: &str = "/dev/shm/step.log";
const CERTIFICATES: &str = "/dev/shm/host-certificates.pem";
/// Where Debian's family, Alpine and Arch keep the authorities that they trust.
const USUAL_BUNDLE: &str = "/etc/ssl/certs/ca-certificates.crt";
/// Where Fedora's family and SUSE keep them.
const OTHER_BUNDLES: [&str; 3] = [
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
];
/// The orchestrator gives up long before this.
const NO_LIMIT: Duration = Duration::from_hours(24);

pub fn run(job: &StepsJob, output: &mut File) -> Result<()> {
    vm::enter_writable_root()?;
    network::raise_loopback()?;
    network::join_user_network()?;
    restore_owners_and_modes().context("cannot hand the files to root")?;
    let mut env = BTreeMap::from([("HOME".into(), "/root".into())]);
    if !job.certificates.is_empty() {
        fs::write(CERTIFICATES, &job.certificates)?;
        let variables = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"];
        env.extend(variables.map(|name| (name.into(), CERTIFICATES.into())));
    }
    env.extend(job.env.clone());

    for command in &job.commands {
        // A step may write these files anew, so each step gets them anew.
        let loans = lend_the_hosts_settings(job).context("cannot set up the network's files")?;
        let ended = run_step(command, &env)?;
        loans.into_iter().rev().try_for_each(Loan::end)?;
        if !ended.success() {
            let status = ended.code().or(ended.signal().map(|signal| 128 + signal));
            let failure = Message::StepFailed {
                status: status.unwrap_or(1),
                output: child::end_of(LOG.as_ref()),
            };
            return Ok(wire::send(output, &failure)?);
        }
        wire::send(output, &Message::StepDone)?;
    }
    send_files(output).context("cannot pack the files")
}

/// The disk was made without root, of a tree that nobody else may write to.
fn restore_owners_and_modes() -> io::Result<()> {
    for entry in files_on_disk() {
        let entry = entry?;
        let file = entry.metadata()?;
        if (file.uid(), file.gid()) != (0, 0) {
            lchown(entry.path(), Some(0), Some(0))?;
        }
    }
    for shared in ["/tmp", "/var/tmp"] {
        fs::create_dir_all(shared)?;
        fs::set_permissions(shared, Permissions::from_mode(0o1777))?;
    }
    Ok(())
}

fn lend_the_hosts_settings(job: &StepsJob) -> io::Result<Vec<Loan>> {
    let mut loans = vec![
        Loan::in_place_of("/etc/resolv.conf", &format!("nameserver {NAME_SERVER}\n"))?,
        Loan::at_end_of("/etc/hosts", "127.0.0.1 localhost\n")?,
    ];
    if !job.certificates.is_empty() {
        let others = OTHER_BUNDLES
            .into_iter()
            .filter(|it| Path::new(it).exists());
        for bundle in others.chain([USUAL_BUNDLE]) {
            loans.push(Loan::at_end_of(bundle, &job.certificates)?);
        }
    }
    Ok(loans)
}

fn run_step(command: &str, env: &BTreeMap<String, String>) -> Result<ExitStatus> {
    let log = Path::new(LOG);
    fs::write(log, "")?;
    let mut shell = Child::start_in("/".as_ref(), &["/bin/sh", "-ec", command], env, log, log)?;
    shell.wait(NO_LIMIT)?.context("a step did not end")
}

fn files_on_disk() -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    let walk = WalkDir::new("/").min_depth(1).same_file_system(true);
    walk.into_iter()
        .filter_entry(|entry| entry.path() != Path::new("/lost+found"))
}

fn send_files(output: &mut File) -> io::Result<()> {
    let mut tar = tar::Builder::new(BufWriter::with_capacity(1 << 20, Pieces(output)));
    tar.follow_symlinks(false);
    for entry in files_on_disk() {
        let entry = entry?;
        let kind = entry.file_type();
        if kind.is_file() || kind.is_dir() || kind.is_symlink() {
            let name = entry.path().strip_prefix("/").map_err(io::Error::other)?;
            tar.append_path_with_name(entry.path(), name)?;
        }
    }
    tar.into_inner()?.into_inner()?.finish()
}
