//! Tells which of two versions of a package is the later one.

use std::cmp::Ordering;

use rattler_conda_types::Version;

use crate::package::Package;

impl Package {
    /// Compares by the rules of the package's archive. Two files can be `Equal`, such as two images
    /// that one tag has stood for.
    pub fn cmp_version(&self, other: &Self) -> Ordering {
        match (of_conda(&self.version), of_conda(&other.version)) {
            (Some(ours), Some(theirs)) => ours.cmp(&theirs),
            _ => of_debian(&self.version).cmp(&of_debian(&other.version)),
        }
    }
}

/// Reads `VERSION=BUILD`. The build's number is its last part that is all digits, as the 100 of
/// `h6e52b48_100_cp315`.
fn of_conda(text: &str) -> Option<(Version, Option<u64>)> {
    let (version, build) = text.split_once('=')?;
    let number = build.rsplit('_').find_map(|part| part.parse().ok());
    Some((version.parse().ok()?, number))
}

/// Reads `[EPOCH:]UPSTREAM[-REVISION]`.
fn of_debian(text: &str) -> [Vec<i128>; 3] {
    let (epoch, rest) = text.split_once(':').unwrap_or(("0", text));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, "0"));
    [epoch, upstream, revision].map(sort_key)
}

/// dpkg compares text and numbers in turn. In text, `~` comes before the text's end, which is 0
/// here, then come letters, and then all else.
fn sort_key(mut part: &str) -> Vec<i128> {
    let rank = |byte: u8| match byte {
        b'~' => -1,
        _ if byte.is_ascii_alphabetic() => i128::from(byte),
        _ => i128::from(byte) + 256,
    };
    let mut key = Vec::new();
    while !part.is_empty() {
        let digits_start = part.find(|c: char| c.is_ascii_digit());
        let (text, rest) = part.split_at(digits_start.unwrap_or(part.len()));
        let digits_end = rest.find(|c: char| !c.is_ascii_digit());
        let (digits, rest) = rest.split_at(digits_end.unwrap_or(rest.len()));
        key.extend(text.bytes().map(rank));
        key.extend([0, digits.parse().unwrap_or(0)]);
        part = rest;
    }
    key.push(0);
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_ascending(versions: &[&str]) {
        let package = |version: &str| Package {
            name: "python".into(),
            version: version.into(),
            sha256: "-".into(),
        };
        for (index, earlier) in versions.iter().enumerate() {
            for (other_index, later) in versions.iter().enumerate() {
                let order = package(earlier).cmp_version(&package(later));
                assert_eq!(order, index.cmp(&other_index), "{earlier} and {later}");
            }
        }
    }

    #[test]
    fn debian_versions_are_in_the_order_of_dpkg() {
        assert_ascending(&[
            "3.9.2-1",
            "3.13.5~rc1-1",
            "3.13.5",
            "3.13.5-2~deb13u1",
            "3.13.5-2",
            "3.13.5-2+deb13u5",
            "3.13.5-2+deb13u10",
            "3.13.5a-1",
            "3.13.5+dfsg-1",
            "1:2.7+2",
        ]);
    }

    #[test]
    fn conda_versions_are_ordered_by_release_and_then_by_build_number() {
        assert_ascending(&[
            "3.9.2=hf_0_cpython",
            "3.15.0rc1=he_0_cp315",
            "3.15.0=hd_9_cp315",
            "3.15.0=ha_100_cp315",
        ]);
    }
}
