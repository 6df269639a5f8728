//! One line of JSON, then its minisign signature. In one file, the two cannot be seen apart or
//! come from different writers.

use crate::sys::signing::{PublicKey, SecretKey};
use anyhow::{Context, Result, anyhow};
use serde::{Serialize, de::DeserializeOwned};

/// Serialises and signs `value`. `name` is signed too, so that a file is good under no other.
pub fn seal(name: &str, value: &impl Serialize, key: &SecretKey) -> Result<Vec<u8>> {
    let line = serde_json::to_string(value)? + "\n";
    let signature = key.sign(line.as_bytes(), name)?;
    Ok((line + &signature).into_bytes())
}

/// Reads what `seal` wrote. Nothing is parsed before one of `keys` has vouched for it.
pub fn open<T: DeserializeOwned>(name: &str, bytes: &[u8], keys: &[PublicKey]) -> Result<T> {
    let end = memchr::memchr(b'\n', bytes)
        .map(|newline| newline + 1)
        .filter(|end| *end < bytes.len());
    let (line, signature) = bytes.split_at(end.context("it is not signed")?);
    let mut objection = anyhow!("no key is trusted");
    for key in keys {
        match key.verify(line, signature) {
            Ok(signed_name) if signed_name == name => return Ok(serde_json::from_slice(line)?),
            Ok(other) => return Err(anyhow!("it was signed as {other}")),
            Err(error) => objection = error,
        }
    }
    Err(objection)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_damaged_file_gives_another_value() {
        let folder = tempfile::tempdir().unwrap();
        let [secret, public] = ["key", "pub"].map(|name| folder.path().join(name));
        let keys = [crate::sys::signing::generate(&secret, &public).unwrap()];
        let sealed = seal("name", &[1, 2, 3], &SecretKey::load(&secret).unwrap()).unwrap();
        assert_eq!(open::<Vec<u8>>("name", &sealed, &keys).unwrap(), [1, 2, 3]);
        assert!(open::<Vec<u8>>("other", &sealed, &keys).is_err());
        let mut random = fastrand::Rng::with_seed(1);
        for place in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[place] = random.u8(..);
            for bytes in [&sealed[..place], &changed] {
                let opened = open::<Vec<u8>>("name", bytes, &keys);
                assert!(
                    opened.ok().is_none_or(|value| value == [1, 2, 3]),
                    "at byte {place}"
                );
            }
        }
    }
}
