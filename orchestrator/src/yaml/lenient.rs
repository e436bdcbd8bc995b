//! Reads a tree as its writer meant it: one value for a list of one, nothing for an empty map, and
//! a number or a truth value with or without quotes.

use std::slice;

use serde::{
    Deserializer,
    de::{self, DeserializeSeed, IntoDeserializer, MapAccess, SeqAccess, Visitor},
    forward_to_deserialize_any,
};

use super::{
    step::Step,
    tree::{MapEntry, Node},
};

/// A value that does not fit the type that it is read as.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Mismatch {
    pub place: Vec<Step>,
    pub message: String,
}

impl de::Error for Mismatch {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self {
            place: Vec::new(),
            message: message.to_string(),
        }
    }
}

impl Mismatch {
    fn within(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.place.splice(..0, steps);
        self
    }
}

impl<'de> Deserializer<'de> for &Node {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self {
            Node::Empty => visitor
                .visit_unit::<Mismatch>()
                .map_err(|mismatch| Mismatch {
                    message: mismatch
                        .message
                        .replace("invalid type: unit value", "there is no value"),
                    ..mismatch
                }),
            Node::Word(word) => visitor.visit_str(word),
            Node::List(items) => visitor.visit_seq(Items(items.iter().enumerate())),
            Node::Map(entries) => visitor.visit_map(Entries(entries)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if matches!(self, Node::Empty) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self {
            Node::Empty => visitor.visit_seq(Items([].iter().enumerate())),
            Node::List(_) => self.deserialize_any(visitor),
            one => visitor.visit_seq(Items(slice::from_ref(one).iter().enumerate())),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self {
            Node::Empty => visitor.visit_map(Entries(&[])),
            // serde would take a list for a struct's fields in their order.
            Node::List(_) => Err(de::Error::invalid_type(
                de::Unexpected::Other("a list"),
                &visitor,
            )),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        self.deserialize_map(visitor)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.word().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => visitor.visit_bool(true),
            "false" | "no" | "off" => visitor.visit_bool(false),
            _ => Err(de::Error::custom("expected `true` or `false`")),
        }
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let number: u32 = self
            .word()
            .parse()
            .map_err(|_| de::Error::custom("expected a whole number, with no unit"))?;
        visitor.visit_u32(number)
    }

    /// An offset may be in hexadecimal.
    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let number = match self.word().to_lowercase().strip_prefix("0x") {
            Some(digits) => i64::from_str_radix(digits, 16),
            None => self.word().parse(),
        };
        let expected = "expected a whole number, such as 24 or \"0x18\"";
        visitor.visit_i64(number.map_err(|_| de::Error::custom(expected))?)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_u64(visitor)
    }

    fn deserialize_u8<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_u64(visitor)
    }

    forward_to_deserialize_any! {
        i8 i16 i32 u16 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct tuple tuple_struct enum identifier ignored_any
    }
}

impl Node {
    fn word(&self) -> &str {
        if let Self::Word(word) = self {
            word.trim()
        } else {
            ""
        }
    }
}

struct Items<'a>(std::iter::Enumerate<slice::Iter<'a, Node>>);

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Mismatch;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Mismatch> {
        self.0
            .next()
            .map(|(index, item)| {
                seed.deserialize(item)
                    .map_err(|mismatch| mismatch.within([Step::Item(index)]))
            })
            .transpose()
    }
}

/// The entries of a map that have not been read yet.
struct Entries<'a>(&'a [MapEntry]);

impl MapEntry {
    fn locate(&self, mismatch: Mismatch) -> Mismatch {
        mismatch.within(self.through.iter().cloned().chain([Step::key(&self.key)]))
    }
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Mismatch;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Mismatch> {
        let key = |entry: &MapEntry| {
            seed.deserialize(entry.key.as_str().into_deserializer())
                .map_err(|mismatch| entry.locate(mismatch))
        };
        self.0.first().map(key).transpose()
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value, Mismatch> {
        let entry = self
            .0
            .split_off_first()
            .ok_or_else(|| de::Error::custom("a value with no key"))?;
        seed.deserialize(&entry.value)
            .map_err(|mismatch| entry.locate(mismatch))
    }
}
