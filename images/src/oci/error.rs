//! What can go wrong with an image. Each message gives the next step.

use crate::cache::{CacheError, FetchError};
use crate::io_error::IoError;
use crate::platform::Platform;

pub(super) type Result<T, E = OciError> = std::result::Result<T, E>;

const ALTERNATIVES: &str = "\
    set STACKPROOF_REGISTRY_MIRROR=HOST:PORT to pull from a mirror, take the image from \
    the local engine with `docker-daemon:NAME`, or give the path of a `docker save` file";

#[derive(Debug, thiserror::Error)]

pub enum OciError {
    #[error(
        "{reference:?} is not an image reference: {cause}; write [HOST/]name[:TAG][@sha256:DIGEST]"
    )]
    Reference { reference: String, cause: String },

    #[error("STACKPROOF_REGISTRY_MIRROR is {0:?}; write HOST:PORT, with no scheme and no path")]
    Mirror(String),

    #[error("cannot pull {image} from {host}: {cause}; {ALTERNATIVES}")]
    Unreachable {
        image: String,
        host: String,
        cause: String,
    },

    #[error(
        "cannot pull {image}, because no authority that this machine trusts has signed the \
         certificate of {host}; add that authority to the system's store, or name its file in \
         SSL_CERT_FILE"
    )]
    Untrusted { image: String, host: String },

    #[error(
        "{host} limits the rate of pulls, and refused {image}; wait, run `docker login`, \
         {ALTERNATIVES}"
    )]
    RateLimited { image: String, host: String },

    #[error("{host} denies access to {image}: {cause}; check the name, or run `docker login`")]
    Denied {
        image: String,
        host: String,
        cause: String,
    },

    #[error("{host} does not have {what} of {image}; check the name and the tag")]
    NotFound {
        image: String,
        host: String,
        what: String,
    },

    #[error(
        "{image} has no linux/{platform} image (it has: {found}); choose another image or \
         architecture"
    )]
    NoPlatform {
        image: String,
        platform: Platform,
        found: String,
    },

    #[error("{image} holds several linux/{platform} images ({found}); save only one of them")]
    Several {
        image: String,
        platform: Platform,
        found: String,
    },

    #[error(
        "{what} of {image} does not have the digest sha256:{sha256}; fetch or save the image again"
    )]
    Digest {
        image: String,
        what: String,
        sha256: String,
    },

    #[error("cannot use the image {image}: {cause}")]
    Unusable { image: String, cause: String },

    #[error(transparent)]
    Cache(#[from] CacheError),

    #[error(transparent)]
    Io(#[from] IoError),
}

impl FetchError for OciError {
    fn may_mean_gone(&self) -> bool {
        matches!(self, Self::NotFound { .. })
    }
}

pub(super) fn unusable(image: &str, cause: impl ToString) -> OciError {
    OciError::Unusable {
        image: image.to_owned(),
        cause: cause.to_string(),
    }
}
