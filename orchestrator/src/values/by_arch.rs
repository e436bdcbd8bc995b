//! A value that holds for both architectures, or one for each.

use std::{collections::BTreeMap, fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, SeqAccess, Visitor, value::SeqAccessDeserializer},
};
use stackproof_profiler::Arch;

use super::word::Keyword;
use crate::yaml::Node;

#[derive(Clone, Debug)]
pub struct ByArch<T>(BTreeMap<Arch, T>);

impl<T: Clone> ByArch<T> {
    fn shared(value: T) -> Self {
        Self(Arch::ALL.map(|arch| (arch, value.clone())).into())
    }

    pub fn get(&self, arch: Arch) -> Option<&T> {
        self.0.get(&arch)
    }
}

impl<'de, T: Deserialize<'de> + Clone> Deserialize<'de> for ByArch<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Either(PhantomData))
    }
}

struct Either<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de> + Clone> Visitor<'de> for Either<T> {
    type Value = ByArch<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("one value for both architectures, or a map with one for `x86_64` and one for `aarch64`")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        T::deserialize(SeqAccessDeserializer::new(list)).map(ByArch::shared)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        T::deserialize(&Node::Word(text.into()))
            .map(ByArch::shared)
            .map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut values = BTreeMap::new();
        while let Some((Keyword(arch), value)) = map.next_entry()? {
            values.insert(arch, value);
        }
        Ok(ByArch(values))
    }
}
