//! What a process has mapped.

use std::{ffi::OsStr, fs, io, ops::Range, os::unix::ffi::OsStrExt, path::PathBuf};

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Mapping {
    pub range: Range<u64>,
    pub executable: bool,
    pub file_offset: u64,
    /// The path names a file or a region such as `[vdso]`, or is empty.
    pub path: PathBuf,
}

pub fn mappings(pid: u32) -> io::Result<Vec<Mapping>> {
    Ok(fs::read(format!("/proc/{pid}/maps"))?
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
