//! Match specs that can name only a package, its versions and its builds.

use rattler_conda_types::{MatchSpec, ParseStrictness};

use super::error::CondaError;

/// This list leaves out `:`, `/` and `[`, without which no channel, subdir, path or URL can be
/// named.
const PUNCTUATION: &str = " ._-+*=<>!~,|()";

#[derive(Debug)]
pub(super) struct Spec {
    pub text: String,
    pub name: String,
    pub matcher: MatchSpec,
}

impl Spec {
    pub(super) fn parse(text: &str) -> Result<Self, CondaError> {
        let bad = |cause: String| CondaError::BadSpec {
            spec: text.to_owned(),
            cause,
        };
        let allowed = |letter: char| letter.is_ascii_alphanumeric() || PUNCTUATION.contains(letter);
        if let Some(letter) = text.chars().find(|&letter| !allowed(letter)) {
            return Err(bad(format!(
                "{letter:?} is not allowed, as packages come only from conda-forge"
            )));
        }
        let matcher = MatchSpec::from_str(text, ParseStrictness::Lenient)
            .map_err(|error| bad(error.to_string()))?;
        let name = matcher
            .name
            .as_exact()
            .ok_or_else(|| bad("it does not name one package".into()))?;
        Ok(Self {
            text: text.to_owned(),
            name: name.as_normalized().to_owned(),
            matcher,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_versions_ranges_and_builds() {
        for text in [
            "python",
            "python=3.14.5=habeac84_100_cp314",
            "python>=3.14,<3.15",
            "python 3.13.* *t",
        ] {
            assert_eq!(Spec::parse(text).unwrap().name, "python");
        }
    }

    #[test]
    fn refuses_other_origins_and_nonsense() {
        let origins = [
            "other::python",
            "python[channel=other]",
            "https://example.invalid/a-1-0.conda",
        ];
        for text in
            origins
                .into_iter()
                .chain(["./a-1-0.conda", "", "py*", "python>=", "python\nruby"])
        {
            assert!(
                matches!(Spec::parse(text), Err(CondaError::BadSpec { .. })),
                "{text}"
            );
        }
    }
}
