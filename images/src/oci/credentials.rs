//! Finds the user's login for a registry where the Docker client keeps it.
//!
//! `docker_credential` decodes a stored login. The choice among logins and the call of a helper are
//! made here: the library prefers `auths` to `credsStore`, unlike Docker, and waits for a helper
//! without a deadline.

use std::error::Error;
use std::fs;
use std::io::{ErrorKind, Read, Seek, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::Reference;
use oci_client::secrets::RegistryAuth;
use serde_json::{Value, json};
use wait_timeout::ChildExt;

use super::settings::Settings;

const HELPER_DEADLINE: Duration = Duration::from_secs(10);
const IDENTITY_TOKEN: &str = "it is an identity token, which stackproof cannot use";

type Lookup = Result<RegistryAuth, Box<dyn Error>>;

/// Most images are public, so a broken setup is only a warning.
pub(super) fn find(settings: &Settings, repository: &Reference) -> RegistryAuth {
    look_up(settings, repository).unwrap_or_else(|error| {
        tracing::warn!(
            "going on without Docker's login for {}: {error}",
            repository.registry()
        );
        RegistryAuth::Anonymous
    })
}

fn look_up(settings: &Settings, repository: &Reference) -> Lookup {
    let Some(folder) = &settings.docker_config else {
        return Ok(RegistryAuth::Anonymous);
    };
    let config: Value = match fs::read(folder.join("config.json")) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(RegistryAuth::Anonymous),
        bytes => {
            serde_json::from_slice(&bytes?).map_err(|error| format!("config.json: {error}"))?
        }
    };
    let hosts = [repository.registry(), repository.resolve_registry()];
    // Only the default registry has two names, and Docker files its login under an old URL.
    let server = if hosts[0] == hosts[1] {
        hosts[0].into()
    } else {
        format!("https://{}/v1/", hosts[1])
    };
    let entry = |table: &str| {
        let table = config[table].as_object()?;
        let by_host = || {
            table
                .iter()
                .find(|(key, _)| hosts.contains(&host_of(key)))
                .map(|(_, value)| value)
        };
        table.get(&server).or_else(by_host)
    };
    let helper = entry("credHelpers").unwrap_or(&config["credsStore"]);
    if let Some(helper) = helper.as_str().filter(|helper| !helper.is_empty()) {
        let program = format!("docker-credential-{helper}");
        return ask(settings, &program, &server)
            .map_err(|error| format!("{program}: {error}").into());
    }
    entry("auths").map_or(Ok(RegistryAuth::Anonymous), stored)
}

fn host_of(key: &str) -> &str {
    key.split_once("://")
        .map_or(key, |(_, rest)| rest)
        .split('/')
        .next()
        .unwrap_or_default()
}

fn stored(entry: &Value) -> Lookup {
    let field = |name: &str| entry[name].as_str().filter(|value| !value.is_empty());
    if let Some(token) = field("registrytoken") {
        return Ok(RegistryAuth::Bearer(token.into()));
    }
    if field("identitytoken").is_some() {
        return Err(IDENTITY_TOKEN.into());
    }
    // The library would take an empty field for a login, and would compare `auth` with the others.
    let login = match field("auth") {
        Some(auth) => json!({ "auth": auth }),
        None => json!({ "username": field("username"), "password": field("password") }),
    };
    let config = json!({ "auths": { "registry": login } }).to_string();
    match docker_credential::get_credential_from_reader(config.as_bytes(), "registry") {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            Ok(RegistryAuth::Basic(user, password))
        }
        Ok(DockerCredential::IdentityToken(_)) => Err(IDENTITY_TOKEN.into()),
        Err(CredentialRetrievalError::NoCredentialConfigured) => Ok(RegistryAuth::Anonymous),
        Err(_) => Err("`auth` is not USER:PASSWORD in Base64".into()),
    }
}

/// Files stand in for pipes, which a helper's own children could hold open past the deadline.
fn ask(settings: &Settings, program: &str, server: &str) -> Lookup {
    let mut input = tempfile::tempfile()?;
    let mut output = tempfile::tempfile()?;
    input.write_all(server.as_bytes())?;
    input.rewind()?;
    let mut command = Command::new(program);
    command.envs(settings.helper_path.iter().map(|path| ("PATH", path)));
    let mut child = command
        .arg("get")
        .stdin(input)
        .stdout(output.try_clone()?)
        .stderr(Stdio::null())
        .spawn()?;
    let status = child.wait_timeout(HELPER_DEADLINE);
    child.kill()?;
    child.wait()?;
    let status = status?.ok_or("it did not answer in time")?;
    let mut answer = String::new();
    output.rewind()?;
    output.take(1 << 20).read_to_string(&mut answer)?;
    if !status.success() {
        let has_none = answer.contains("credentials not found");
        return if has_none {
            Ok(RegistryAuth::Anonymous)
        } else {
            Err(status.to_string().into())
        };
    }
    let answer: Value = serde_json::from_str(&answer)?;
    match answer["Username"].as_str().zip(answer["Secret"].as_str()) {
        Some(("<token>", _)) => Err(IDENTITY_TOKEN.into()),
        Some((_, "")) => Ok(RegistryAuth::Anonymous),
        Some((user, secret)) => Ok(RegistryAuth::Basic(user.into(), secret.into())),
        None => Err("its answer has no Username and Secret".into()),
    }
}
