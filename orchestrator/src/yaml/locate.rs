//! Finds the line of a key or a list item.
//!
//! The parser gives a position only with an error, so this reads the text again and
//! fails on purpose at the wanted place.

use std::fmt;

use serde::{
    Deserializer,
    de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};

use super::step::Step;

pub fn line(text: &str, place: &[Step]) -> Option<usize> {
    let error = Seek(place)
        .deserialize(serde_yaml::Deserializer::from_str(text))
        .err()?;
    error.location().map(|location| location.line())
}

/// Follows the steps that are left, and fails once there are none.
struct Seek<'a>(&'a [Step]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let [Step::Key(wanted), rest @ ..] = self.0 else {
            return Err(arrived());
        };
        while let Some(found) = map.next_key_seed(Key {
            wanted,
            last: rest.is_empty(),
        })? {
            if found {
                return map.next_value_seed(Seek(rest));
            }
            map.next_value::<IgnoredAny>()?;
        }
        Err(arrived())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let [Step::Item(index), rest @ ..] = self.0 else {
            return Err(arrived());
        };
        for _ in 0..*index {
            list.next_element::<IgnoredAny>()?;
        }
        list.next_element_seed(Seek(rest))?.ok_or_else(arrived)
    }
}

struct Key<'a> {
    wanted: &'a str,
    last: bool,
}

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<bool, E> {
        if key == self.wanted && self.last {
            Err(arrived())
        } else {
            Ok(key == self.wanted)
        }
    }
}

fn arrived<E: de::Error>() -> E {
    E::custom("arrived")
}

#[cfg(test)]
mod tests {
    use super::{Step, line};

    #[test]
    fn follows_the_path_and_not_the_first_equal_word() {
        let text = "a:\n  names: [x]\n5.10:\n  names:\n    - y\n    - x\n";
        assert_eq!(line(text, &[Step::key("5.10")]), Some(3));
        assert_eq!(
            line(
                text,
                &[Step::key("5.10"), Step::key("names"), Step::Item(1)]
            ),
            Some(6)
        );
    }
}
