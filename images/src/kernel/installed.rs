//! Finds the kernel in a tree, wherever its distro installs it.

use std::fs;
use std::path::{Path, PathBuf};

use super::error::{KernelError, Result};
use crate::tree::Tree;

const MODULE_FOLDERS: [&str; 2] = ["/usr/lib/modules", "/lib/modules"];

/// The paths are the host's.
#[derive(Debug)]
pub(super) struct Installed {
    pub release: String,
    pub image: PathBuf,
    pub modules: PathBuf,
}

/// A release counts only if it has both modules and an image. Headers, or a kernel that was
/// removed, leave a folder of modules behind.
pub(super) fn find(tree: &Tree) -> Result<Installed> {
    let mut found = Vec::<Installed>::new();
    for folder in MODULE_FOLDERS {
        let entries = tree.host_path(folder.as_ref()).and_then(fs::read_dir);
        for entry in entries.into_iter().flatten().flatten() {
            let release = entry.file_name().to_string_lossy().into_owned();
            if found.iter().all(|known| known.release != release) {
                found.extend(of_release(tree, folder, release));
            }
        }
    }
    let mut releases = Vec::from_iter(found.iter().map(|kernel| kernel.release.clone()));
    releases.sort();
    match <[Installed; 1]>::try_from(found) {
        Ok([only]) => Ok(only),
        Err(_) if releases.is_empty() => Err(KernelError::Unusable(
            "its files have no `lib/modules/RELEASE` with a `vmlinuz` in it or in `boot`".into(),
        )),
        Err(_) => Err(KernelError::Unusable(format!(
            "its files hold the releases {releases:?}, not just one"
        ))),
    }
}

fn of_release(tree: &Tree, folder: &str, release: String) -> Option<Installed> {
    let flavour = release.rsplit('-').next()?;
    let places = [
        // Debian, Ubuntu, Amazon Linux, and Linux's own `make tar-pkg`.
        format!("/boot/vmlinuz-{release}"),
        // Fedora and Arch, whose installer alone copies it to /boot.
        format!("{folder}/{release}/vmlinuz"),
        // Fedora's unified image for VMs.
        format!("{folder}/{release}/vmlinuz-virt.efi"),
        // Alpine.
        format!("/boot/vmlinuz-{flavour}"),
    ];
    let on_host = |place: &String| tree.host_path(Path::new(place)).ok();
    Some(Installed {
        image: places.iter().find_map(on_host)?,
        modules: on_host(&format!("{folder}/{release}"))?,
        release,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the release and the image that are found among these files.
    fn found_among(files: &[&str]) -> Result<String> {
        let folder = tempfile::tempdir().unwrap();
        for file in files {
            let path = folder.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        let kernel = find(&Tree::at(&folder))?;
        let image = kernel.image.strip_prefix(&folder).unwrap();
        Ok(format!("{} {}", kernel.release, image.display()))
    }

    #[test]
    fn each_distros_layout_gives_its_image() {
        let layouts = [
            (
                "6.8.0-79-generic",
                "usr/lib",
                "boot/vmlinuz-6.8.0-79-generic",
            ),
            ("6.12.40-0-virt", "lib", "boot/vmlinuz-virt"),
            (
                "6.15.9-201.fc42.x86_64",
                "usr/lib",
                "usr/lib/modules/6.15.9-201.fc42.x86_64/vmlinuz",
            ),
        ];
        for (release, lib, image) in layouts {
            let list = format!("{lib}/modules/{release}/modules.builtin");
            let leftover = format!("{lib}/modules/5.4.0-1-old/build");
            assert_eq!(
                found_among(&[&list, &leftover, image]).unwrap(),
                format!("{release} {image}")
            );
        }
    }

    #[test]
    fn no_kernel_and_two_kernels_are_errors() {
        let message = |files| found_among(files).unwrap_err().to_string();
        assert!(message(&["bin/sh"]).contains("no `lib/modules/RELEASE`"));
        let two = ["lib/modules/6.1/vmlinuz", "lib/modules/6.2/vmlinuz"];
        assert!(message(&two).contains(r#"["6.1", "6.2"], not just one"#));
    }
}
