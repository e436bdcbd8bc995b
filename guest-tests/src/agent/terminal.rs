//! Runs a shell on a pseudo-terminal, and relays it.

use std::{
    ffi::OsStr,
    fs::{self, File, Permissions},
    io::{self, Read},
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::Path,
    thread,
};

use anyhow::{Context, Result};
use rustix::{
    pty::{self, OpenptFlags},
    termios::{self, Winsize},
};
use stackproof_guest::{
    GUEST_FOLDER, Job,
    wire::{self, Message},
};
use stackproof_profiler::Blob;

use crate::{child, process::REPORTS};

pub fn run(job: &Job, [ws_row, ws_col]: [u16; 2], keys: &File, port: &mut File) -> Result<()> {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
    pty::unlockpt(&master)?;
    termios::tcsetwinsize(
        &master,
        Winsize {
            ws_row,
            ws_col,
            ws_xpixel: 0,
            ws_ypixel: 0,
        },
    )?;
    // The leader of a session gains the first terminal that it opens. In a container the agent
    // leads one already.
    let _ = rustix::process::setsid();
    let slave = File::options()
        .read(true)
        .write(true)
        .open(OsStr::from_bytes(pty::ptsname(&master, [])?.as_bytes()))?;
    let path = format!(
        "{}:{}",
        install_commands(job)?,
        job.env.get("PATH").map_or("", String::as_str)
    );
    let mut shell = child::command("/bin/sh".as_ref(), &job.env);
    shell.envs([
        (REPORTS, "/dev/null"),
        ("PATH", &path),
        ("TERM", "xterm"),
        ("PS1", "guest# "),
    ]);
    let started = shell
        .stdin(slave.try_clone()?)
        .stdout(slave.try_clone()?)
        .stderr(slave)
        .spawn();
    let mut running = started.context("cannot start /bin/sh, which the build needs for a shell")?;
    drop(shell);

    let mut screen = File::from(master);
    let (mut keys, mut keyboard) = (keys.try_clone()?, screen.try_clone()?);
    thread::spawn(move || {
        let _ = io::copy(&mut keys, &mut keyboard);
        // The orchestrator has hung up.
        std::process::exit(0);
    });
    // A job in the background would keep the terminal open. To kill(2), the group of pid 1 is
    // every process.
    thread::spawn(move || {
        running.wait().map(|_| {
            rustix::process::kill_process_group(
                rustix::process::Pid::INIT,
                rustix::process::Signal::KILL,
            )
        })
    });
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = screen.read(&mut buffer) {
        wire::send(port, &Message::Screen(Some(Blob(buffer[..length].into()))))?;
    }
    Ok(wire::send(port, &Message::Screen(None))?)
}

/// Gives each profiler a command of its name, and tells their folder.
fn install_commands(job: &Job) -> Result<String> {
    let folder = format!("{GUEST_FOLDER}/bin");
    fs::create_dir_all(&folder)?;
    for subject in job
        .subjects
        .iter()
        .filter(|subject| !subject.program.is_empty())
    {
        let variables = subject.own_env.iter();
        let exports: String = variables
            .map(|(name, value)| format!("export {name}={value}\n"))
            .collect();
        let path = Path::new(&folder).join(&subject.name);
        fs::write(
            &path,
            format!(
                "#!/bin/sh\n{exports}exec {} \"$@\"\n",
                subject.program.join(" ")
            ),
        )?;
        fs::set_permissions(path, Permissions::from_mode(0o755))?;
    }
    Ok(folder)
}
