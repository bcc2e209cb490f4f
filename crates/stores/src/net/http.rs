//! Sending a request, with retries.

use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reqwest::{Client, Method, Request, RequestBuilder};
use url::Url;

use super::Reply;
use super::dns::Unresolved;
use crate::error::{Fault, Result, StoreError};

/// Kubernetes and Vault's own storage hold 1 MiB a secret, the clouds 64 KiB or less.
const MAX_REPLY_BYTES: usize = 8 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// The peers that one call failed to reach, so that its other requests do not wait for them too.
#[derive(Debug, Clone, Default)]
pub(crate) struct Outages(Arc<Mutex<HashMap<String, StoreError>>>);

impl Outages {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, StoreError>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A client for one service.
#[derive(Debug, Clone)]
pub(crate) struct Http {
    service: &'static str,
    client: Client,
    outages: Outages,
    /// For each attempt.
    pub timeout: Duration,
    pub retries: u32,
}

impl Http {
    pub fn new(service: &'static str, client: Client, outages: Outages) -> Self {
        Self { service, client, outages, timeout: Duration::from_secs(30), retries: 3 }
    }

    /// The same client, for talking to another service.
    pub fn for_service(&self, service: &'static str) -> Self {
        Self { service, ..self.clone() }
    }

    /// The same client for a metadata service, which outside its cloud often never answers.
    pub fn for_metadata(&self, service: &'static str) -> Self {
        Self { timeout: Duration::from_secs(5), ..self.for_service(service) }
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url)
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Reply> {
        self.execute(request.build().map_err(|_| self.unsendable())?).await
    }

    /// Sends a request that another crate made.
    pub async fn forward(&self, request: http::Request<bytes::Bytes>) -> Result<Reply> {
        self.execute(request.try_into().map_err(|_| self.unsendable())?).await
    }

    /// Returns the last reply, whatever its status. An error means that there was none.
    async fn execute(&self, mut request: Request) -> Result<Reply> {
        let peer = format!("{} at {}", self.service, request.url().origin().ascii_serialization());
        if let Some(outage) = self.outages.lock().get(&peer) {
            return Err(outage.clone());
        }
        *request.timeout_mut() = Some(self.timeout);
        let mut retries = 0;
        loop {
            let copy = request.try_clone().ok_or_else(|| self.unsendable())?;
            let outcome = self.attempt(copy, &peer).await;
            let (passing, asked_pause) = match &outcome {
                Ok(reply) => (reply.is_worth_retrying(), reply.retry_after()),
                Err(error) => (error.fault == Fault::Down, None),
            };
            if !passing || retries >= self.retries {
                if let Err(error) = &outcome
                    && matches!(error.fault, Fault::Down | Fault::Slow)
                {
                    self.outages.lock().insert(peer, error.clone());
                }
                return outcome;
            }
            let backoff =
                (FIRST_PAUSE * (1 << retries.min(5))).mul_f32(0.5 + fastrand::f32() / 2.0);
            tokio::time::sleep(backoff.max(asked_pause.unwrap_or_default()).min(LONGEST_PAUSE))
                .await;
            retries += 1;
        }
    }

    async fn attempt(&self, request: Request, peer: &str) -> Result<Reply> {
        let failed = |error| unreached(peer, &error);
        let mut response = self.client.execute(request).await.map_err(failed)?;
        let mut body = zeroize::Zeroizing::new(Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            if body.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(Fault::Misconfigured.error(
                    format!("{peer} answered with more than {} MiB", MAX_REPLY_BYTES >> 20),
                    "check that the address and the path are right",
                ));
            }
            body.extend_from_slice(&chunk);
        }
        let headers = std::mem::take(response.headers_mut());
        Ok(Reply { peer: peer.to_owned(), status: response.status(), headers, body })
    }

    pub fn unsendable(&self) -> StoreError {
        Fault::Misconfigured.error(
            format!("a credential or setting for {} cannot be sent in a request", self.service),
            "look for a line break or another stray character in it",
        )
    }
}

/// Explains a failure from its innermost cause: reqwest's own text holds the whole URL.
fn unreached(peer: &str, error: &reqwest::Error) -> StoreError {
    const CHECK: &str = "check the address, the service's health, and any proxy or network policy";
    if error.is_timeout() {
        return if error.is_connect() {
            Fault::Slow.error(format!("{peer} is slow or unreachable: connecting timed out"), CHECK)
        } else {
            Fault::Slow.error(format!("{peer} is slow: the request timed out"), CHECK)
        };
    }
    let mut reason = "the connection failed".to_owned();
    let mut cause: Option<&(dyn Error + 'static)> = Some(error);
    while let Some(error) = cause {
        if let Some(tls) = error.downcast_ref::<rustls::Error>() {
            return Fault::Misconfigured.error(
                format!("TLS with {peer} failed: {tls}"),
                "check the URL's scheme and host, the CA (VAULT_CACERT for Vault, else \
                 SSL_CERT_FILE) and any client certificate",
            );
        }
        cause = error.source();
        if let Some(io) = error.downcast_ref::<io::Error>() {
            reason = io.kind().to_string();
            // `source` would skip the error that it wraps.
            cause = io.get_ref().map(|inner| inner as _);
        } else if error.is::<Unresolved>() {
            reason = error.to_string();
        }
    }
    Fault::Down.error(format!("{peer} is down or unreachable: {reason}"), CHECK)
}
