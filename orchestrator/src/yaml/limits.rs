//! Refuses what serde would take in silence: a doubled key, and aliases that expand without end.

use std::{cell::Cell, collections::HashSet, fmt};

use serde::{
    Deserializer,
    de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor},
};

/// The most text that a file may hold once its aliases are expanded. Each value counts for at least
/// [`VALUE_BYTES`].
const MAX_EXPANDED_BYTES: usize = 32 << 20;
const VALUE_BYTES: usize = 32;

pub fn check(text: &str) -> Result<(), serde_yaml::Error> {
    Budget(&Cell::new(MAX_EXPANDED_BYTES)).deserialize(serde_yaml::Deserializer::from_str(text))
}

#[derive(Clone, Copy)]
struct Budget<'a>(&'a Cell<usize>);

impl Budget<'_> {
    fn spend<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        let left = self.0.get().checked_sub(bytes);
        self.0.set(
            left.ok_or_else(|| E::custom("the file is too large once its aliases are expanded"))?,
        );
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Budget<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.spend(VALUE_BYTES)?;
        deserializer.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($visit:ident($($kind:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $kind)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Budget<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value with no `!tag`, and of a sensible size")
    }

    accept!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64)
    );

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.spend(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while list.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut seen = HashSet::new();
        while let Some(length) = map.next_key_seed(FreshKey(&mut seen))? {
            self.spend(length)?;
            map.next_value_seed(self)?;
        }
        Ok(())
    }
}

/// Gives a key's length. It fails while the parser is on the key, so that the error has the key's
/// line.
struct FreshKey<'a>(&'a mut HashSet<String>);

impl<'de> DeserializeSeed<'de> for FreshKey<'_> {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<usize, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for FreshKey<'_> {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<usize, E> {
        if self.0.insert(key.to_owned()) {
            Ok(key.len())
        } else {
            Err(E::custom(format!(
                "`{key}` is there twice; remove or rename one"
            )))
        }
    }
}
