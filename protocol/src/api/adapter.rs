/// Lets serde remote definitions be used inside containers, as in `#[serde(with = "As::<Vec<ApiDiff>>")]`.
#[macro_export]
macro_rules! impl_serde_as {
    ($($definition:ty => $remote:ty),* $(,)?) => {$(
        impl serde_with::SerializeAs<$remote> for $definition {
            fn serialize_as<S: serde::Serializer>(value: &$remote, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(value, serializer)
            }
        }

        impl<'de> serde_with::DeserializeAs<'de, $remote> for $definition {
            fn deserialize_as<D: serde::Deserializer<'de>>(deserializer: D) -> Result<$remote, D::Error> {
                Self::deserialize(deserializer)
            }
        }
    )*};
}
