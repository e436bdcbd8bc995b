//! A document with its aliases and merge keys resolved, and each scalar as it was typed.
//!
//! The parser's own tree has `3.1` for `3.10`. It gives the text only to a caller that asks for a
//! string, so this module reads twice: first for the shape, and then for the words.

use std::{collections::HashSet, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor},
};

use super::step::Step;

const MERGE: &str = "<<";

#[derive(Debug)]
pub enum Node {
    Empty,
    Word(String),
    List(Vec<Node>),
    Map(Vec<MapEntry>),
}

#[derive(Debug)]
pub struct MapEntry {
    pub key: String,
    pub value: Node,
    /// The steps from this map to the one that the entry was merged from.
    pub through: Vec<Step>,
}

impl Node {
    pub(super) fn read(text: &str) -> Result<Self, serde_yaml::Error> {
        let mut node: Self = serde_yaml::from_str(text)?;
        Fill(&mut node).deserialize(serde_yaml::Deserializer::from_str(text))?;
        Ok(node)
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Shape)
    }
}

/// The first reading, which leaves every word empty.
struct Shape;

macro_rules! shapes {
    ($($visit:ident($($kind:ty)?) => $node:expr),*) => {$(
        fn $visit<E>(self $(, _: $kind)?) -> Result<Node, E> {
            Ok($node)
        }
    )*};
}

impl<'de> Visitor<'de> for Shape {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    shapes!(visit_unit() => Node::Empty, visit_none() => Node::Empty);
    shapes!(visit_str(&str) => WORD, visit_bool(bool) => WORD);
    shapes!(visit_i64(i64) => WORD, visit_u64(u64) => WORD, visit_f64(f64) => WORD);

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry().transpose());
        entries
            .map(|entry| {
                entry.map(|(key, value)| MapEntry {
                    key,
                    value,
                    through: Vec::new(),
                })
            })
            .collect::<Result<_, _>>()
            .map(Node::Map)
    }
}

const WORD: Node = Node::Word(String::new());

/// The second reading, which fills in the words and resolves merge keys.
struct Fill<'a>(&'a mut Node);

impl<'de> DeserializeSeed<'de> for Fill<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.0 {
            Node::Empty => IgnoredAny::deserialize(deserializer).map(drop),
            Node::Word(word) => String::deserialize(deserializer).map(|text| *word = text),
            Node::List(_) | Node::Map(_) => deserializer.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Fill<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let Node::List(items) = self.0 else {
            return Ok(());
        };
        items
            .iter_mut()
            .try_for_each(|item| list.next_element_seed(Fill(item)).map(drop))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Node::Map(entries) = self.0 else {
            return Ok(());
        };
        for entry in entries.iter_mut() {
            map.next_key::<IgnoredAny>()?;
            map.next_value_seed(Fill(&mut entry.value))?;
        }
        merge(entries).ok_or_else(|| A::Error::custom("`<<` takes a map, or a list of maps"))
    }
}

/// A map's own keys win, and then those of the earlier source.
fn merge(entries: &mut Vec<MapEntry>) -> Option<()> {
    let Some(at) = entries.iter().position(|entry| entry.key == MERGE) else {
        return Some(());
    };
    let sources = match entries.remove(at).value {
        Node::List(maps) => maps
            .into_iter()
            .enumerate()
            .map(|(index, map)| (Some(Step::Item(index)), map))
            .collect(),
        map => vec![(None, map)],
    };
    let mut taken: HashSet<_> = entries.iter().map(|entry| entry.key.clone()).collect();
    let mut merged = Vec::new();
    for (item, source) in sources {
        let Node::Map(source) = source else {
            return None;
        };
        for mut entry in source
            .into_iter()
            .filter(|entry| taken.insert(entry.key.clone()))
        {
            entry
                .through
                .splice(..0, [Step::key(MERGE)].into_iter().chain(item.clone()));
            merged.push(entry);
        }
    }
    entries.splice(at..at, merged);
    Some(())
}
