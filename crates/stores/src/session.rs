//! What the requests of one call share.

use std::sync::Arc;
use std::time::{Duration, Instant};

use zeroize::Zeroizing;

use crate::Settings;
use crate::cache::{Age, Cache, Fingerprint, Lease};
use crate::error::{Fault, Result};
use crate::net::{Http, Outages, Route};

/// A client is rebuilt this often, so that it picks up rotated certificate files.
const CLIENT_LIFETIME: Duration = Duration::from_secs(15 * 60);

/// A bearer token.
pub(crate) type Token = Arc<Zeroizing<String>>;

pub(crate) fn token(text: impl Into<String>) -> Token {
    Arc::new(Zeroizing::new(text.into()))
}

/// All that outlives a call.
#[derive(Default)]
pub(crate) struct Caches {
    clients: Cache<reqwest::Client>,
    pub tokens: Cache<Token>,
    pub aws: Cache<reqsign_aws_v4::Credential>,
}

/// A way to log in.
pub(crate) trait Login {
    type Credential: Clone;

    /// Covers every setting that decides who is logged in, and where.
    fn fingerprint(&self) -> Fingerprint;

    async fn log_in(&self) -> Result<Lease<Self::Credential>>;

    /// Extends a credential that is near its end, where the service can.
    async fn renew(&self, _stale: Self::Credential) -> Option<Lease<Self::Credential>> {
        None
    }
}

pub(crate) struct Session<'a> {
    pub settings: &'a Settings,
    pub caches: &'a Caches,
    started: Instant,
    outages: Outages,
}

impl<'a> Session<'a> {
    pub fn new(settings: &'a Settings, caches: &'a Caches) -> Self {
        Self { settings, caches, started: Instant::now(), outages: Outages::default() }
    }

    /// A client that calls its peer `service` in errors.
    pub async fn http(&self, service: &'static str, route: Route<'_>) -> Result<Http> {
        let build = async |_| Ok(Lease { value: route.client()?, lifetime: CLIENT_LIFETIME });
        let (client, _) =
            self.caches.clients.get(route.fingerprint(), self.started, Age::Any, build).await?;
        Ok(Http::new(service, client, self.outages.clone()))
    }

    /// Makes `call` with a credential from `login`.
    ///
    /// When one from an earlier render is denied, it may have been revoked, or its role may have
    /// gained a policy since: `call` is made once more with a new one.
    pub async fn logged_in<L: Login, T>(
        &self,
        cache: &Cache<L::Credential>,
        login: &L,
        call: impl AsyncFn(&L::Credential) -> Result<T>,
    ) -> Result<T> {
        let fetch = async |stale| {
            if let Some(stale) = stale
                && let Some(renewed) = login.renew(stale).await
            {
                return Ok(renewed);
            }
            login.log_in().await
        };
        let key = login.fingerprint();
        let (credential, obtained) = cache.get(key, self.started, Age::Any, fetch).await?;
        match call(&credential).await {
            Err(denial) if denial.fault == Fault::Denied && obtained < self.started => {
                let fetch = async |_| login.log_in().await;
                let (credential, _) =
                    cache.get(key, self.started, Age::New, fetch).await.map_err(|error| {
                        error
                            .fault
                            .error(format!("{}; then {}", denial.cause, error.cause), error.hint)
                    })?;
                call(&credential).await
            }
            result => result,
        }
    }
}
