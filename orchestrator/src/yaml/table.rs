//! A map that keeps the file's order and refuses a doubled key, where serde would keep the last.

use std::{
    fmt::{self, Display},
    hash::Hash,
    marker::PhantomData,
    ops::{Deref, DerefMut},
};

use indexmap::IndexMap;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, DeserializeSeed, IntoDeserializer, MapAccess, Visitor},
};

#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Table<K, V>(IndexMap<K, V>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(IndexMap::new())
    }
}

impl<K: Hash + Eq, V: PartialEq> PartialEq for Table<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<K, V> Deref for Table<K, V> {
    type Target = IndexMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<K, V> DerefMut for Table<K, V> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<K: Hash + Eq, V> FromIterator<(K, V)> for Table<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl<'de, K: Deserialize<'de> + Hash + Eq + Display, V: Deserialize<'de>> Deserialize<'de> for Table<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(PhantomData))
    }
}

struct Entries<K, V>(PhantomData<(K, V)>);

impl<'de, K: Deserialize<'de> + Hash + Eq + Display, V: Deserialize<'de>> Visitor<'de> for Entries<K, V> {
    type Value = Table<K, V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of `name: value`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let mut entries = IndexMap::new();
        while let Some(key) = access.next_key_seed(FreshKey(&entries))? {
            entries.insert(key, access.next_value()?);
        }
        Ok(Table(entries))
    }
}

/// Fails while the parser is still on the key, so that the error has the key's line.
struct FreshKey<'a, K, V>(&'a IndexMap<K, V>);

impl<'de, K: Deserialize<'de> + Hash + Eq + Display, V> DeserializeSeed<'de> for FreshKey<'_, K, V> {
    type Value = K;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<K, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<'de, K: Deserialize<'de> + Hash + Eq + Display, V> Visitor<'de> for FreshKey<'_, K, V> {
    type Value = K;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<K, E> {
        let key = K::deserialize(text.into_deserializer())?;
        if self.0.contains_key(&key) {
            return Err(E::custom(format!("`{key}` is there twice; remove or rename one")));
        }
        Ok(key)
    }
}
