//! What a process has mapped.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io,
    ops::Range,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Mapping {
    pub range: Range<u64>,
    pub executable: bool,
    pub file_offset: u64,
    /// The path names a file or a region such as `[vdso]`, or is empty.
    pub path: PathBuf,
}

impl Mapping {
    /// Whether it has no file. An interpreter may give such a mapping a name, and the kernel
    /// names one that is shared.
    pub(crate) fn is_anonymous(&self) -> bool {
        let name = self.path.as_os_str().as_bytes();
        name.is_empty() || name.starts_with(b"[anon") || name.starts_with(b"/dev/zero")
    }

    /// Opens the file that is mapped, wherever the process has its root.
    pub fn open(&self, pid: u32) -> Option<File> {
        let folder = process_folder(pid);
        let Range { start, end } = self.range;
        // This has even a file that was deleted or replaced, but only root may open it.
        let by_range = folder.join(format!("map_files/{start:x}-{end:x}"));
        let executable = Some(folder.join("exe"))
            .filter(|link| link.read_link().is_ok_and(|target| target == self.path));
        // The path starts at our own root if the process is in a chroot, and at the process's root
        // if it is in a container.
        let root = folder.join("root");
        let own_root = root.read_link().unwrap_or_else(|_| "/".into());
        let by_name = match self.path.strip_prefix(own_root) {
            Ok(inside) => root.join(inside),
            Err(_) => self.path.clone(),
        };
        let paths = [by_range].into_iter().chain(executable).chain([by_name]);
        // Opening a device or a pipe may have effects, or never return.
        paths
            .filter(|path| path.is_file())
            .find_map(|path| File::open(path).ok())
    }
}

/// The folder in `/proc` that shows the process's memory. The process's own shows none once its main
/// thread has ended, and then it is that of another thread.
pub fn process_folder(pid: u32) -> PathBuf {
    let own = PathBuf::from(format!("/proc/{pid}"));
    let has_memory = |folder: &PathBuf| {
        fs::read(folder.join("statm")).is_ok_and(|pages| !pages.starts_with(b"0 "))
    };
    if has_memory(&own) {
        return own;
    }
    let threads = fs::read_dir(own.join("task")).into_iter().flatten();
    threads
        .flatten()
        .map(|thread| Path::new("/proc").join(thread.file_name()))
        .find(has_memory)
        .unwrap_or(own)
}

pub fn mappings(pid: u32) -> io::Result<Vec<Mapping>> {
    Ok(fs::read(process_folder(pid).join("maps"))?
        .split(|&byte| byte == b'\n')
        .filter_map(parse)
        .collect())
}

fn parse(line: &[u8]) -> Option<Mapping> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut text = || str::from_utf8(fields.next()?).ok();
    let range = text()?;
    let permissions = text()?;
    let offset = text()?;
    let _device = text()?;
    let _inode = text()?;
    let (start, end) = range.split_once('-')?;
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    Some(Mapping {
        range: hex(start)?..hex(end)?,
        executable: permissions.contains('x'),
        file_offset: hex(offset)?,
        path: OsStr::from_bytes(fields.next().unwrap_or_default().trim_ascii_start()).into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_spaces_and_may_be_absent() {
        let file =
            parse(b"7f00-7f80 r-xp 00001000 fe:00 42        /opt/my python/lib x.so").unwrap();
        let expected = Mapping {
            range: 0x7f00..0x7f80,
            executable: true,
            file_offset: 0x1000,
            path: "/opt/my python/lib x.so".into(),
        };
        assert_eq!(file, expected);
        assert_eq!(
            parse(b"1000-2000 rw-p 00000000 00:00 0").unwrap().path,
            PathBuf::new()
        );
    }
}
