//! What JSON Schema says of the matrix's own kinds of value.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;

use super::{
    by_arch::ByArch,
    word::{Keyword, Name},
};

/// Each is written out where it is used, so none needs a name of its own.
macro_rules! inline {
    () => {
        fn inline_schema() -> bool {
            true
        }

        fn schema_name() -> Cow<'static, str> {
            std::any::type_name::<Self>().into()
        }
    };
}

impl JsonSchema for Name {
    inline!();

    /// To other readers of YAML, `5.10` is a number.
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "number"], "pattern": "^[A-Za-z0-9][A-Za-z0-9._+-]{0,99}$" })
    }
}

impl<T: DeserializeOwned> JsonSchema for Keyword<T> {
    inline!();

    /// serde names an enum's variants only when it refuses a word.
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let refusal = "?"
            .parse::<Self>()
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default();
        json_schema!({ "enum": refusal.split('`').skip(3).step_by(2).collect::<Vec<_>>() })
    }
}

impl<T: JsonSchema> JsonSchema for ByArch<T> {
    inline!();

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let (value, arch) = (
            generator.subschema_for::<T>(),
            generator.subschema_for::<Keyword<stackproof_profiler::Arch>>(),
        );
        json_schema!({ "anyOf": [value, { "type": "object", "propertyNames": arch, "additionalProperties": value }] })
    }
}
