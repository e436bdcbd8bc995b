//! A backend as the matrix or the command line asks for it.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum BackendChoice {
    Qemu,
    Docker,
    Static,
    Auto,
}

impl BackendChoice {
    pub(super) const fn name(self) -> &'static str {
        match self {
            Self::Qemu => "qemu",
            Self::Docker => "docker",
            Self::Static => "static",
            Self::Auto => "auto",
        }
    }
}
