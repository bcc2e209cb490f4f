//! The way to a service: proxies and TLS.

use std::time::Duration;

use reqwest::{Client, NoProxy, Proxy, redirect};

use super::Tls;
use super::dns::Resolver;
use crate::Settings;
use crate::cache::Fingerprint;
use crate::error::{Fault, Result, StoreError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Loopback, as in Go, and the clouds' metadata services, which only the node can reach.
const NEVER_PROXIED: &str =
    "localhost,127.0.0.0/8,::1,169.254.0.0/16,fd00:ec2::/32,metadata.google.internal";

/// Everything that an HTTP client is built from.
#[derive(Debug)]
pub(crate) struct Route<'a> {
    pub tls: Tls<'a>,
    /// Takes every request, whatever the general proxy settings say.
    pub forced_proxy: Option<&'a str>,
    http_proxy: Option<&'a str>,
    https_proxy: Option<&'a str>,
    no_proxy: &'a str,
}

impl<'a> Route<'a> {
    /// The system's authorities and the general proxy settings.
    pub fn new(settings: &'a Settings) -> Self {
        let either_case = |name: &str| settings.get(name).or(settings.get(&name.to_lowercase()));
        Self {
            tls: Tls::new(settings),
            forced_proxy: None,
            http_proxy: either_case("HTTP_PROXY"),
            https_proxy: either_case("HTTPS_PROXY"),
            no_proxy: either_case("NO_PROXY").unwrap_or_default(),
        }
    }

    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of([format!("{self:?}").as_str()])
    }

    pub fn client(&self) -> Result<Client> {
        let mut builder = Client::builder()
            .user_agent(concat!("outrigger/", env!("CARGO_PKG_VERSION")))
            .tls_backend_preconfigured(self.tls.config()?)
            .dns_resolver(Resolver::new().map_err(unbuildable)?)
            .connect_timeout(CONNECT_TIMEOUT)
            // A redirect could carry a credential to another host.
            .redirect(redirect::Policy::none())
            // Otherwise reqwest would look at the process environment.
            .no_proxy();
        for proxy in self.proxies() {
            // The error would quote the URL, which may hold a password.
            builder = builder.proxy(proxy.map_err(|_| {
                Fault::Misconfigured.error(
                    "a proxy setting is not a valid URL",
                    "check HTTPS_PROXY, HTTP_PROXY and VAULT_PROXY_ADDR",
                )
            })?);
        }
        builder.build().map_err(unbuildable)
    }

    fn proxies(&self) -> Vec<reqwest::Result<Proxy>> {
        if let Some(url) = self.forced_proxy {
            return vec![Proxy::all(url)];
        }
        if self.no_proxy.trim() == "*" {
            return Vec::new();
        }
        // Go reads `*.example.com` as `.example.com`.
        let direct = format!("{NEVER_PROXIED},{}", self.no_proxy.replace("*.", "."));
        let proxies = [self.http_proxy.map(Proxy::http), self.https_proxy.map(Proxy::https)];
        let except = |proxy: Proxy| proxy.no_proxy(NoProxy::from_string(&direct));
        proxies.into_iter().flatten().map(|proxy| proxy.map(except)).collect()
    }
}

fn unbuildable(error: impl std::error::Error) -> StoreError {
    Fault::Misconfigured.error(
        format!("cannot set up an HTTP client: {error}"),
        "check /etc/resolv.conf and the TLS settings",
    )
}
