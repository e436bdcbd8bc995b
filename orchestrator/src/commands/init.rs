//! `stackproof init`: a matrix and a CI workflow for the user's own repository.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::Path,
};

use anyhow::{Context, Result};

use super::Paths;
use crate::{output::say, verdict::Exit};

const NEXT: &str = "
Describe your profiler under `profilers:` in the matrix, then run:
  stackproof --profiler mine=PATH
The workflow's nightly run needs goldens. Make them with this, and commit them and the lock:
  stackproof bless --cell '*'";

pub fn run(paths: &Paths) -> Result<Exit> {
    let files = [
        (
            paths.matrix_path(),
            include_str!("../../templates/matrix.yaml"),
        ),
        (
            Path::new(".github/workflows/stackproof.yml"),
            include_str!("../../templates/workflow.yml"),
        ),
    ];
    for (path, text) in files {
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        match folder
            .and_then(|()| File::create_new(path))
            .and_then(|mut file| file.write_all(text.as_bytes()))
        {
            Err(error)
                if error.kind() == ErrorKind::AlreadyExists && path.symlink_metadata().is_ok() =>
            {
                say(format!("kept   {}, which was there", path.display()))
            }
            written => written
                .map(|()| say(format!("wrote  {}", path.display())))
                .with_context(|| format!("cannot write {}", path.display()))?,
        }
    }
    say(NEXT);
    Ok(Exit::Success)
}
