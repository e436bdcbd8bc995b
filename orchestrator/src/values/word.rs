//! The matrix's single words: names that are safe in a path, and keywords in any letter case.

use std::{borrow::Borrow, fmt, marker::PhantomData, ops::Deref, str::FromStr};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, IntoDeserializer, Visitor},
};

const MAX_NAME: usize = 100;

/// Becomes a folder, a part of a cell's id, or an argument of a package tool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Name(String);

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "._+-".contains(c);
        if text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(allowed)
            && text.len() <= MAX_NAME
        {
            return Ok(Self(text.to_owned()));
        }
        Err(format!(
            "{text:?} cannot be a name: start with a letter or a digit, and use at most {MAX_NAME} \
             ASCII letters, digits, `.`, `_`, `+` and `-`"
        ))
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Parsed(PhantomData))
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// One of an enum's lowercase variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Keyword<T>(pub T);

impl<T: de::DeserializeOwned> FromStr for Keyword<T> {
    type Err = de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        T::deserialize(text.trim().to_ascii_lowercase().into_deserializer()).map(Self)
    }
}

impl<'de, T: de::DeserializeOwned> Deserialize<'de> for Keyword<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Parsed(PhantomData))
    }
}

/// Parses while the deserializer is still on the word, so that an error has the word's line.
struct Parsed<T>(PhantomData<T>);

impl<T: FromStr<Err: fmt::Display>> Visitor<'_> for Parsed<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("one word")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}

/// The values behind a list of keywords.
pub fn unwrapped<T: Copy>(keywords: &[Keyword<T>]) -> Vec<T> {
    keywords.iter().map(|keyword| keyword.0).collect()
}
