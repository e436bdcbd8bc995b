//! The releases of an interpreter that a subject claims, such as `>=3.9,<3.15`.

use std::{cmp::Ordering, fmt, str::FromStr};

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
    text: String,
    /// Whether this is the claim of the version that an adapter pins, and of no other.
    pub are_of_a_pin: bool,
    bounds: Vec<(&'static [Ordering], Vec<u32>)>,
}

impl Releases {
    /// A bound has a say in only as many parts as it has, so 3.14.5 is `<=3.14`.
    pub fn include(&self, release: &str) -> bool {
        let numbers = release.split(|letter: char| !letter.is_ascii_digit());
        let parts: Vec<u32> = numbers.map_while(|part| part.parse().ok()).collect();
        self.bounds.iter().all(|(allowed, bound)| {
            let padded = parts.iter().chain(std::iter::repeat(&0));
            allowed.contains(&padded.take(bound.len()).cmp(bound))
        })
    }
}

impl FromStr for Releases {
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
            are_of_a_pin: false,
        })
    }
}

impl fmt::Display for Releases {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_are_compared_by_number_and_as_far_as_the_bound_goes() {
        let claimed: Releases = ">=3.9, <=3.14, !=3.12.1".parse().unwrap();
        let releases = ["3.8.20", "3.9.0", "3.10.2", "3.12.1", "3.14.5", "3.15.0rc1"];
        assert_eq!(
            releases.map(|release| claimed.include(release)),
            [false, true, true, false, true, false]
        );
        for text in ["", "3.9", ">=3.x", ">=3.9,"] {
            assert!(text.parse::<Releases>().is_err(), "{text}");
        }
    }
}
