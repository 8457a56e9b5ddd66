//! Encryption of secrets at rest, and notes that are kept only so.
//!
//! A sealed value is a random nonce (24 bytes) and then its JSON under XChaCha20-Poly1305. Its row's key is the
//! associated data, so a value that is copied to another row does not open.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use toolcrib_mcp::{random_token, to_json};

use crate::{Bounded, Result, Store, StoreError, after, hash, now};

const MIN_KEY_BYTES: usize = 32;

pub(crate) type Cipher = XChaCha20Poly1305;

impl Store {
    async fn cipher(&self) -> Result<&Cipher> {
        let advice = "set TOOLCRIB_SECRET_KEY to 32 or more random characters, as `openssl rand -hex 32` gives";
        let load = async || {
            let key = match &self.0.location.secret_key {
                Some(key) => key.clone(),
                None if self.is_shared() => {
                    return Err(StoreError::Refused(format!(
                        "replicas need one key to encrypt accounts with; {advice}"
                    )));
                }
                None => {
                    let (_lock, path) = (self.lock_file().await?, self.key_file());
                    read_or_make(&path).map_err(|error| StoreError::Unusable { path, cause: error.to_string() })?
                }
            };
            if key.trim().len() < MIN_KEY_BYTES {
                return Err(StoreError::Refused(format!("the key that encrypts accounts is too short; {advice}")));
            }
            Ok(Cipher::new(&<[u8; 32]>::from(Sha256::digest(key.trim())).into()))
        };
        self.0.cipher.get_or_try_init(load).await
    }

    /// Where the key is kept if none is given.
    pub fn key_file(&self) -> std::path::PathBuf {
        self.0.location.file.with_file_name("secret.key")
    }

    pub(crate) async fn seal(&self, row: &str, value: &impl Serialize) -> Result<Vec<u8>> {
        let (json, mut nonce) = (to_json(value), [0; 24]);
        getrandom::fill(&mut nonce).expect("the system gives random bytes");
        let payload = Payload { msg: json.get().as_bytes(), aad: row.as_bytes() };
        let sealed =
            self.cipher().await?.encrypt(&nonce.into(), payload).expect("a secret is far below the size limit");
        Ok([&nonce[..], &sealed].concat())
    }

    pub(crate) async fn unseal<T: DeserializeOwned>(&self, row: &str, sealed: &[u8]) -> Result<T> {
        let cipher = self.cipher().await?;
        let opened = sealed.split_first_chunk::<24>().and_then(|(nonce, msg)| {
            serde_json::from_slice(&cipher.decrypt(&(*nonce).into(), Payload { msg, aad: row.as_bytes() }).ok()?).ok()
        });
        opened.ok_or_else(|| {
            StoreError::Refused(
                "a secret was encrypted with another key; put back TOOLCRIB_SECRET_KEY or secret.key as it was. If it is \
                 lost, `toolcrib store drop-secrets` signs those accounts out"
                    .into(),
            )
        })
    }

    /// Keeps a value for a while, encrypted. Its name may be a secret too, and is not stored.
    pub async fn put_note(&self, name: &str, value: &impl Serialize, keep: Duration) -> Result<()> {
        let upsert = "INSERT INTO sealed_notes (name_hash, expires_at, sealed) VALUES ($1, $2, $3)
                      ON CONFLICT (name_hash) DO UPDATE SET expires_at = $2, sealed = $3";
        let upsert = sqlx::query(upsert).bind(hash(name)).bind(after(keep)).bind(self.seal(name, value).await?);
        self.execute(upsert).await.map(drop)
    }

    /// `None` once it has expired.
    pub async fn note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.fetch_note("SELECT sealed FROM sealed_notes WHERE name_hash = $1 AND expires_at >= $2", name).await
    }

    /// Of any number who try at once, one gets it.
    pub async fn take_note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.fetch_note("DELETE FROM sealed_notes WHERE name_hash = $1 AND expires_at >= $2 RETURNING sealed", name)
            .await
    }

    async fn fetch_note<T: DeserializeOwned>(&self, statement: &'static str, name: &str) -> Result<Option<T>> {
        let query = sqlx::query_scalar(statement).bind(hash(name)).bind(now());
        let mut rows: Vec<Vec<u8>> = query.fetch_all(self.pool().await?).within(self).await?;
        let Some(sealed) = rows.pop() else { return Ok(None) };
        self.unseal(name, &sealed).await.map(Some)
    }
}

fn read_or_make(path: &Path) -> io::Result<String> {
    // A full disk or a crash can leave the file made and empty, before any secret was encrypted with it.
    if !path.try_exists()? || path.metadata()?.len() == 0 {
        let mut file = crate::open::private_file().create(true).open(path)?;
        file.write_all(format!("{}{}\n", random_token(), random_token()).as_bytes())?;
        file.sync_all()?;
    }
    std::fs::read_to_string(path)
}
