//! Serialization for messages between workers of the same version. The format is not stable, so it
//! must not be persisted.

use crate::error::bail;
use crate::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn to_bytes(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_vec(value).map_err(|error| {
        Error::invalid(format!("cannot serialize the message for a worker: {error}"))
    })
}

pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).or_else(|error| {
        bail!(
            "cannot deserialize a message of {} bytes ({error}); the client and all workers must \
             run the same version of netcontrast",
            bytes.len()
        )
    })
}
