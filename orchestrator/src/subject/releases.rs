//! The releases of an interpreter that a subject claims, such as `>=3.9,<3.15`.

use std::{cmp::Ordering, collections::BTreeMap, fmt, str::FromStr};

/// Each operator, and how a release may compare with the version that follows it.
const OPERATORS: [(&str, &[Ordering]); 6] = [
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    ("==", &[Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    (">", &[Ordering::Greater]),
    ("<", &[Ordering::Less]),
];

#[derive(Clone, Debug)]
pub(super) struct Releases {
    /// Whether this is the claim of the version that an adapter pins, and of no other.
    pub are_of_a_pin: bool,
    /// A range that names no runtime holds for all that no other names.
    ranges: BTreeMap<Option<String>, Range>,
}

#[derive(Clone, Debug)]
pub(super) struct Range {
    text: String,
    bounds: Vec<(&'static [Ordering], Vec<u32>)>,
}

impl Releases {
    pub fn of(&self, runtime: &str) -> Option<&Range> {
        let own = self.ranges.get(&Some(runtime.into()));
        own.or(self.ranges.get(&None))
    }

    pub fn runtimes(&self) -> impl Iterator<Item = &str> {
        self.ranges.keys().flatten().map(String::as_str)
    }
}

impl FromStr for Releases {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let range = |part: &str| {
            let part = part.trim();
            let bounds = part.trim_start_matches(|letter: char| letter.is_ascii_lowercase());
            let runtime = part.strip_suffix(bounds).filter(|name| !name.is_empty());
            Ok((runtime.map(String::from), bounds.parse()?))
        };
        Ok(Self {
            ranges: text.split(';').map(range).collect::<Result<_, String>>()?,
            are_of_a_pin: false,
        })
    }
}

impl Range {
    /// A bound has a say in only as many parts as it has, so 3.14.5 is `<=3.14`.
    pub fn includes(&self, release: &str) -> bool {
        let numbers = release.split(|letter: char| !letter.is_ascii_digit());
        let parts: Vec<u32> = numbers.map_while(|part| part.parse().ok()).collect();
        self.bounds.iter().all(|(allowed, bound)| {
            let padded = parts.iter().chain(std::iter::repeat(&0));
            allowed.contains(&padded.take(bound.len()).cmp(bound))
        })
    }
}

impl FromStr for Range {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bound = |part: &str| {
            OPERATORS.iter().find_map(|&(operator, allowed)| {
                let numbers = part.trim().strip_prefix(operator)?.trim().split('.');
                let numbers: Result<_, _> = numbers.map(str::parse).collect();
                Some((allowed, numbers.ok()?))
            })
        };
        let bounds: Option<_> = text.split(',').map(bound).collect();
        Ok(Self {
            bounds: bounds
                .ok_or_else(|| format!("{text:?} is no range; write one as \">=3.9,<3.15\""))?,
            text: text.trim().into(),
        })
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_are_compared_by_number_and_as_far_as_the_bound_goes() {
        let claimed: Range = ">=3.9, <=3.14, !=3.12.1".parse().unwrap();
        let releases = ["3.8.20", "3.9.0", "3.10.2", "3.12.1", "3.14.5", "3.15.0rc1"];
        assert_eq!(
            releases.map(|release| claimed.includes(release)),
            [false, true, true, false, true, false]
        );
        for text in ["", "3.9", ">=3.x", ">=3.9,"] {
            assert!(text.parse::<Releases>().is_err(), "{text}");
        }
    }

    #[test]
    fn each_runtime_can_have_its_own_range() {
        let claimed: Releases = "cpython <3.15; perl>=5.28".parse().unwrap();
        assert!(!claimed.of("cpython").unwrap().includes("3.15.1"));
        assert!(claimed.of("perl").unwrap().includes("5.40.1"));
        assert!(claimed.of("ruby").is_none());
    }
}
