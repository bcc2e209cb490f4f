//! Name resolution without the C library, which in a static binary may try to load NSS modules.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use hickory_resolver::TokioResolver;
use hickory_resolver::config::{LookupIpStrategy, ResolverConfig};
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

pub(super) struct Resolver(TokioResolver);

/// The name has no address, or no name server answered.
#[derive(Debug, thiserror::Error)]
#[error("its name does not resolve")]
pub(super) struct Unresolved;

impl Resolver {
    /// Without a usable `resolv.conf` it knows only the hosts file: no public server is asked.
    pub fn new() -> Result<Self, NetError> {
        let mut builder = TokioResolver::builder_tokio().unwrap_or_else(|_| {
            let no_servers = ResolverConfig::from_name_servers(Vec::new());
            TokioResolver::builder_with_config(no_servers, TokioRuntimeProvider::default())
        });
        builder.options_mut().ip_strategy = LookupIpStrategy::Ipv4AndIpv6;
        builder.build().map(Self)
    }
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let resolver = self.0.clone();
        Box::pin(async move {
            let addresses: Vec<IpAddr> = match name.as_str() {
                // Never through the search domains, whatever the hosts file lacks.
                "localhost" => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
                name => resolver.lookup_ip(name).await.map_err(|_| Unresolved)?.iter().collect(),
            };
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}
