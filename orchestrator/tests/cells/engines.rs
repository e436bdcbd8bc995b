//! Which Docker engine is used, and what is said when it cannot be.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, net::UnixListener},
    process::Command,
};

use crate::{
    docker::engine_address,
    sandbox::{Ended, Sandbox},
    unprivileged,
};

pub const TRIALS: &[(&str, fn())] = &[
    ("contexts_are_followed_as_the_docker_command_does", contexts),
    ("a_forbidden_socket_is_not_a_missing_engine", forbidden),
];

const FOUND: &str = "the engine runs x86_64";

fn contexts() {
    let sandbox = Sandbox::new();
    let run = |mut command: Command, variables: &[(&str, &str)]| {
        command
            .env_remove("DOCKER_HOST")
            .env_remove("DOCKER_CONTEXT");
        command.env("DOCKER_CONFIG", sandbox.path("config"));
        Ended::of(command.envs(variables.iter().copied()))
    };
    let docker = |words: &str, variables: &[(&str, &str)]| {
        let mut command = Command::new("docker");
        command.args(words.split(' '));
        run(command, variables)
    };
    // The real client is the truth for which engine is meant.
    let both = |variables: &[(&str, &str)], words: &str| {
        run(sandbox.command("doctor"), variables).says(words);
        let is_found = docker("version", variables).code == Some(0);
        assert_eq!(is_found, words == FOUND, "{variables:?}");
    };
    let engine = engine_address();
    docker(&format!("context create live --docker host={engine}"), &[]).exits(0);
    docker("context create dead --docker host=unix:///absent", &[]).exits(0);

    docker("context use live", &[]).exits(0);
    both(&[], FOUND);
    docker("context use dead", &[]).exits(0);
    both(&[], "unix:///absent, of the context \"dead\"");
    both(&[("DOCKER_CONTEXT", "live")], FOUND);
    both(&[("DOCKER_HOST", &engine)], FOUND);
    both(
        &[("DOCKER_CONTEXT", "typo")],
        "context \"typo\" cannot be read",
    );
}

fn forbidden() {
    let folder = tempfile::tempdir().expect("a folder");
    let socket = folder.path().join("engine");
    let _listener = UnixListener::bind(&socket).expect("a socket");
    fs::set_permissions(&socket, fs::Permissions::from_mode(0o000)).expect("our own socket");
    let mut doctor = unprivileged(env!("CARGO_BIN_EXE_stackproof"));
    doctor.arg("doctor").current_dir(&folder);
    Ended::of(doctor.env("DOCKER_HOST", format!("unix://{}", socket.display())))
        .says("this user may not use the Docker engine")
        .says("join the group");
}
