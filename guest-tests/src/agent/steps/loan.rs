//! Settings of the host that a file of the guest holds during a step, and not in the result.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

pub enum Loan {
    /// The guest's own file, if it had one, waits under another name.
    InPlace { path: PathBuf, own: Option<PathBuf> },
    AtEnd {
        path: PathBuf,
        text: String,
        was_missing: bool,
    },
}

impl Loan {
    /// The file may be a link that leads nowhere, so it is moved and not written to.
    pub fn in_place_of(path: &str, text: &str) -> io::Result<Self> {
        create_folder_of(path)?;
        let aside = PathBuf::from(format!("{path}.before-stackproof"));
        let own = unless_missing(fs::rename(path, &aside))?.map(|()| aside);
        fs::write(path, text)?;
        let path = path.into();
        Ok(Self::InPlace { path, own })
    }

    pub fn at_end_of(path: &str, text: &str) -> io::Result<Self> {
        create_folder_of(path)?;
        let was_missing = !Path::new(path).exists();
        let text = format!("\n# From the host, for this step.\n{text}");
        let mut file = File::options().append(true).create(true).open(path)?;
        file.write_all(text.as_bytes())?;
        Ok(Self::AtEnd {
            path: fs::canonicalize(path)?,
            text,
            was_missing,
        })
    }

    /// Takes the text back. What a step has added to the file stays, unless all of it was lent.
    pub fn end(self) -> io::Result<()> {
        match self {
            Self::InPlace { path, own } => match own {
                Some(own) => fs::rename(own, path),
                None => unless_missing(fs::remove_file(path)).map(drop),
            },
            Self::AtEnd {
                path,
                text,
                was_missing,
            } => {
                let Some(mut bytes) = unless_missing(fs::read(&path))? else {
                    return Ok(());
                };
                if let Some(start) = memchr::memmem::rfind(&bytes, text.as_bytes()) {
                    bytes.drain(start..start + text.len());
                }
                if was_missing && bytes.is_empty() {
                    fs::remove_file(path)
                } else {
                    fs::write(path, bytes)
                }
            }
        }
    }
}

fn create_folder_of(path: &str) -> io::Result<()> {
    Path::new(path).parent().map_or(Ok(()), fs::create_dir_all)
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
