//! The form in which a runtime lists its fields.

use super::{error::ExtractError, extractor::Extractor};
use crate::Source;

/// A minor version, written `3_08` for 3.8.
pub(crate) type Release = u32;

/// From this release on the field is gone, or its offset is read from the binary.
pub(crate) const NOT_LISTED: i64 = -1;

pub(crate) const MINUS: &str = " - ";

#[derive(Debug)]
pub(crate) struct Field {
    pub fact: &'static str,
    /// What DWARF has called it: `TYPE.FIELD` for an offset, `TYPE` for a size, or two of these with
    /// [`MINUS`] for a distance. The newest name is first.
    pub dwarf: &'static [&'static str],
    /// Each value holds from its release on, so a release that is newer than all takes the last.
    pub values: &'static [(Release, i64)],
}

pub(crate) const fn field(
    fact: &'static str,
    dwarf: &'static [&'static str],
    values: &'static [(Release, i64)],
) -> Field {
    Field {
        fact,
        dwarf,
        values,
    }
}

/// The minor version that `version` starts with.
pub(crate) fn release(version: &str) -> Option<Release> {
    let mut numbers = version
        .split('.')
        .map(|number| number.parse::<u32>().ok().filter(|&number| number < 100));
    Some(numbers.next()?? * 100 + numbers.next()??)
}

/// The minor version of `version`, unless it is older than `oldest`. `title` is the runtime's.
pub(crate) fn release_from(
    oldest: &'static str,
    title: &str,
    version: &str,
) -> Result<Release, ExtractError> {
    let known = release(version).filter(|&known| Some(known) >= release(oldest));
    known.ok_or_else(|| ExtractError::TooOld {
        found: format!("{title} {version}"),
        oldest,
    })
}

/// Records the value that each field has in this release, if the table lists one.
pub(crate) fn record(extractor: &mut Extractor<'_>, fields: &[Field], release: Release) {
    for field in fields {
        let row = field.values.iter().rfind(|(since, _)| *since <= release);
        if let Some(&(since, value)) = row.filter(|(_, value)| *value != NOT_LISTED) {
            extractor.record(
                field.fact,
                value,
                Source::Table,
                &format!("from {}.{}", since / 100, since % 100),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_two_digit_minor_is_newer_than_a_one_digit_one() {
        assert_eq!(
            [release("3.9.23"), release("3.10.0rc1"), release("4.0.6")],
            [Some(309), Some(310), Some(400)]
        );
        assert_eq!(
            [release("3"), release("main"), release("3.100.1")],
            [None; 3]
        );
    }
}
