//! Finds the releases that a source lacks, from the numbers of those that it has.

use super::{release::Release, table::Version};

/// Names each release between the first and the last that is not among them. A minor version that
/// is wholly missing is `3.0.*`. What came after a minor version's last one here cannot be known.
pub fn lacking(releases: &[Release]) -> Vec<String> {
    let versions = releases.iter().filter_map(|it| Version::of(&it.label));
    between(&Vec::from_iter(versions))
}

fn between(versions: &[Version]) -> Vec<String> {
    /// A wider gap is no gap, but a jump in the numbering.
    const WIDEST: usize = 50;
    let mut lacking = Vec::new();
    for (before, after) in versions.iter().zip(versions.iter().skip(1)) {
        let [major, minor, patch] = after.0;
        let (first_minor, first_patch) = match before.0 {
            _ if before >= after => continue,
            [old, ..] if old != major => (0, 0),
            [_, old, _] if old != minor => (old + 1, 0),
            [_, _, old] => (minor, old + 1),
        };
        let minors = (first_minor..minor).take(WIDEST);
        lacking.extend(minors.map(|minor| format!("{major}.{minor}.*")));
        let patches = (first_patch..patch).take(WIDEST);
        lacking.extend(patches.map(|patch| format!("{major}.{minor}.{patch}")));
    }
    lacking
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patches_and_whole_minors_are_named() {
        let had = [
            "2.7.1", "2.7.2", "3.1.0", "3.1.2", "3.2.1", "3.2.1", "3.3.0rc1",
        ];
        let versions = had.map(|text| Version::of(text).unwrap());
        assert_eq!(between(&versions), ["3.0.*", "3.1.1", "3.2.0"]);
    }
}
