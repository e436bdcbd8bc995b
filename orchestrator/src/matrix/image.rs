//! The source that an `image` key comes to, in a build or in a kernel.

use std::path::Path;

use stackproof_images::{Source, oci};

/// `folder` is the matrix's. With `is_a_range`, each `*` in the tag stands for a number.
pub(super) fn image_source(image: &str, folder: &Path, is_a_range: bool) -> Result<Source, String> {
    if image.starts_with(['.', '/']) {
        return Ok(Source::ImageFile(folder.join(image)));
    }
    let in_engine = image.strip_prefix("docker-daemon:");
    let name = in_engine.unwrap_or(image);
    let example = name.replace('*', if is_a_range { "0" } else { "*" });
    oci::check_reference(&example).map_err(|error| error.to_string())?;
    Ok(match in_engine {
        Some(name) => Source::EngineImage(name.into()),
        None => Source::Image(image.into()),
    })
}
