//! Runs the host's pip for a guest's interpreter.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use super::error::Result;
use super::requirements::Requirements;
use super::target::Target;
use crate::tool::Job;

/// pip's flags choose wheels for another interpreter, but it still decides a marker such as
/// `python_version < "3.10"` by the one that it runs on. It asks `platform` for those answers.
const PIP_AS_IN_GUEST: &str = "\
import platform, runpy, sys
version, machine = sys.argv.pop(1), sys.argv.pop(1)
platform.python_version = lambda: version
platform.python_version_tuple = lambda: tuple(version.split('.'))
platform.machine = lambda: machine
sys.path[:] = filter(None, sys.path)
runpy.run_module('pip', run_name='__main__')";

/// pip takes its index, proxy and certificates from the user's own settings.
pub(super) fn download(
    target: &Target,
    wanted: &Requirements,
    arguments: &[OsString],
    folder: &Path,
) -> Result<()> {
    tracing::info!("downloading wheels for {target}");
    let job = Job {
        tool: "python3",
        task: format!("download wheels for {target} with pip"),
        advice: "check that pip is installed, and that each requirement has such a wheel",
        deadline: Duration::from_mins(20),
    };
    job.run(|command| {
        command.args(["-c", PIP_AS_IN_GUEST, &target.version(), target.machine()]);
        command.args([
            "download",
            "--quiet",
            "--no-input",
            "--disable-pip-version-check",
        ]);
        command.args(["--only-binary=:all:", "--implementation=cp"]);
        command.arg(format!("--python-version={}", target.version()));
        command.args(target.abis().map(|abi| format!("--abi={abi}")));
        let platforms = target.platforms().into_iter();
        command.args(platforms.map(|platform| format!("--platform={platform}")));
        if let Some(start) = wanted.folder() {
            command.current_dir(start);
        }
        command.arg("--dest").arg(folder).args(arguments)
    })?;
    Ok(())
}
