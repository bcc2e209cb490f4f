//! Lends our settings, HTTP client and cryptography to the reqsign credential crates.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use aws_lc_rs::{digest, hmac};
use bytes::Bytes;
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::time::Timestamp;
use reqsign_core::{Context, Error, FileRead, HttpSend, ProvideCredential, StaticEnv};
use rustls::SignatureScheme;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;

use crate::Settings;
use crate::error::{Fault, Result, StoreError};
use crate::net::Http;
use crate::settings::read_credential;

/// How long a credential with no stated end is kept, so that a rotated file is read again.
const UNDATED_LIFETIME: Duration = Duration::from_secs(5 * 60);

/// A context that can sign, read files and see `settings`, but cannot run a program.
pub(crate) fn context(settings: &Settings) -> Context {
    bridged(settings, Bridge::default())
}

/// Asks `provider` for a credential. `subject` names the login, and `grant` says how to permit it.
///
/// reqsign's errors may quote a response, so ours is the last one that the bridge saw.
pub(crate) async fn provide<P: ProvideCredential>(
    provider: P,
    settings: &Settings,
    http: Http,
    subject: &'static str,
    grant: &'static str,
) -> Result<P::Credential> {
    let bridge = Bridge { login: Some((http, subject, grant)), failure: Arc::default() };
    if let Ok(Some(credential)) =
        provider.provide_credential(&bridged(settings, bridge.clone())).await
    {
        return Ok(credential);
    }
    let failure = bridge.failure.lock().unwrap_or_else(PoisonError::into_inner).take();
    Err(failure.unwrap_or_else(|| {
        Fault::Misconfigured.error(format!("{subject} gave no credential"), grant)
    }))
}

pub(crate) fn lifetime(end: Option<Timestamp>) -> Duration {
    end.map_or(UNDATED_LIFETIME, |end| {
        end.as_system_time().duration_since(SystemTime::now()).unwrap_or_default()
    })
}

/// Signs as a JWT's `RS256` does, with the first private key in `pem`.
pub(crate) fn rs256(pem: &[u8], message: &[u8]) -> Option<Vec<u8>> {
    let key = PrivateKeyDer::from_pem_slice(pem).ok()?;
    let key = rustls::crypto::aws_lc_rs::sign::any_supported_type(&key).ok()?;
    key.choose_scheme(&[SignatureScheme::RSA_PKCS1_SHA256])?.sign(message).ok()
}

fn bridged(settings: &Settings, bridge: Bridge) -> Context {
    let envs =
        settings.starting_with("").map(|(name, value)| (name.into(), value.into())).collect();
    Context::new()
        .with_env(StaticEnv { home_dir: settings.get("HOME").map(Into::into), envs })
        .with_crypto(AwsLc)
        .with_file_read(bridge.clone())
        .with_http_send(bridge)
}

#[derive(Debug, Clone, Default)]
struct Bridge {
    login: Option<(Http, &'static str, &'static str)>,
    failure: Arc<Mutex<Option<StoreError>>>,
}

impl Bridge {
    fn note<T>(&self, outcome: Result<T>) -> reqsign_core::Result<T> {
        *self.failure.lock().unwrap_or_else(PoisonError::into_inner) =
            outcome.as_ref().err().cloned();
        outcome.map_err(|error| Error::unexpected(error.cause))
    }
}

impl FileRead for Bridge {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        self.note(read_credential(path, "a credential file")).map(|text| text.as_bytes().to_vec())
    }
}

impl HttpSend for Bridge {
    async fn http_send(
        &self,
        request: http::Request<Bytes>,
    ) -> reqsign_core::Result<http::Response<Bytes>> {
        let (http, subject, grant) = self.login.as_ref().ok_or(Error::unexpected("no network"))?;
        let reply = http.forward(request).await.and_then(|reply| reply.success(subject, grant));
        // Not found here is the identity, never the secret that it was to read.
        let reply = self.note(reply.map_err(|error| match error.fault {
            Fault::Absent => Fault::Misconfigured.error(error.cause, *grant),
            _ => error,
        }))?;
        Ok(http::Response::new(Bytes::copy_from_slice(&reply.body)))
    }
}

/// The library that TLS already links.
#[derive(Debug)]
struct AwsLc;

fn sized<const N: usize>(bytes: impl AsRef<[u8]>) -> reqsign_core::Result<[u8; N]> {
    bytes.as_ref().try_into().map_err(|_| Error::unexpected("a digest has the wrong length"))
}

impl CryptoProvider for AwsLc {
    fn sha1(&self, input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        sized(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        sized(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }

    fn rsa_pkcs1v15_sha256_sign(
        &self,
        pem: &[u8],
        message: &[u8],
    ) -> reqsign_core::Result<Vec<u8>> {
        rs256(pem, message).ok_or(Error::credential_invalid("not an RSA private key"))
    }
}
