//! Internally tagged enums, read in one pass.
//!
//! Serde's `#[serde(tag = "type")]` buffers every object first. Codex writes the tag as the first
//! key, so the rest can stream straight into the variant; any other order is buffered.

use std::{fmt, marker::PhantomData};

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, IgnoredAny, IntoDeserializer, MapAccess,
    VariantAccess, Visitor,
};
use serde_json::{Map, Value};

/// Implements `Deserialize` for enums that derive it under `#[serde(remote = "Self")]`.
macro_rules! tagged_by_type {
    ($($name:ty),* $(,)?) => {$(
        impl $crate::protocol::tagged::Tagged for $name {
            fn from_variant<'de, D: serde::Deserializer<'de>>(d: D) -> Result<Self, D::Error> {
                <$name>::deserialize(d)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(d: D) -> Result<Self, D::Error> {
                d.deserialize_map($crate::protocol::tagged::ByType(std::marker::PhantomData))
            }
        }
    )*};
}
pub(crate) use tagged_by_type;

pub(crate) trait Tagged: Sized {
    fn from_variant<'de, D: Deserializer<'de>>(variant: D) -> Result<Self, D::Error>;
}

/// A string that borrows from the input when it has no escapes.
#[derive(Deserialize)]
#[serde(transparent)]
pub(crate) struct Key<'a>(#[serde(borrow)] pub std::borrow::Cow<'a, str>);

pub(crate) struct ByType<T>(pub PhantomData<T>);

impl<'de, T: Tagged> Visitor<'de> for ByType<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with a `type`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        let Some(Key(first)) = map.next_key()? else {
            return Err(de::Error::missing_field("type"));
        };
        if first == "type" {
            let Key(tag) = map.next_value()?;
            return T::from_variant(Variant::new(&tag, MapAccessDeserializer::new(map)));
        }
        let mut fields = Map::from_iter([(first.into_owned(), map.next_value()?)]);
        while let Some((key, value)) = map.next_entry()? {
            fields.insert(key, value);
        }
        let Some(Value::String(tag)) = fields.remove("type") else {
            return Err(de::Error::missing_field("type"));
        };
        T::from_variant(Variant::new(&tag, Value::Object(fields))).map_err(de::Error::custom)
    }
}

/// Reads a value as the variant of `T` that a tag beside it has named.
pub(crate) struct Content<'a, T>(&'a str, PhantomData<T>);

impl<'a, T> Content<'a, T> {
    pub fn new(tag: &'a str) -> Self {
        Self(tag, PhantomData)
    }
}

impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for Content<'_, T> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, content: D) -> Result<T, D::Error> {
        T::deserialize(Variant::new(self.0, content))
    }
}

/// Presents a tag and its content as an externally tagged enum.
struct Variant<'a, D> {
    tag: &'a str,
    content: D,
}

impl<'a, D> Variant<'a, D> {
    fn new(tag: &'a str, content: D) -> Self {
        Self { tag, content }
    }
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Variant<'_, D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        visitor.visit_enum(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'de, D: Deserializer<'de>> EnumAccess<'de> for Variant<'_, D> {
    type Error = D::Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), D::Error> {
        let name = seed.deserialize(IntoDeserializer::<D::Error>::into_deserializer(self.tag))?;
        Ok((name, self))
    }
}

impl<'de, D: Deserializer<'de>> VariantAccess<'de> for Variant<'_, D> {
    type Error = D::Error;

    fn unit_variant(self) -> Result<(), D::Error> {
        IgnoredAny::deserialize(self.content).map(drop)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, D::Error> {
        seed.deserialize(self.content)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, D::Error> {
        self.content.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.content.deserialize_map(visitor)
    }
}

/// For fields that Codex writes as `null` when they are empty.
pub(crate) fn or_default<'de, D, T>(d: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(d)?.unwrap_or_default())
}

/// A tag of the app-server's, as the other formats spell it.
pub(crate) fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for c in name.chars() {
        if c.is_ascii_uppercase() {
            snake.push('_');
        }
        snake.push(c.to_ascii_lowercase());
    }
    snake
}
