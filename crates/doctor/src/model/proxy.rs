//! An Ingress or Route in front of the API server.

use super::Component;
use crate::source::Span;
use crate::tree::Node;

pub(crate) struct Proxy {
    pub kind: ProxyKind,
    pub at: Span,
    pub annotations: Node,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ProxyKind {
    Alb,
    Nginx,
    Route,
}

impl Proxy {
    /// `None` for a proxy to something else, one of unknown make, or one that passes TLS through
    /// and so cannot tell where a request ends.
    pub(super) fn new(object: &Node, api_servers: &[String]) -> Option<Self> {
        let (spec, annotations) = (object.get("spec"), object.at("metadata.annotations"));
        let is_api_server = |service: &Node| {
            let name = service.text().trim_end_matches("-grpc");
            Component::named(name) == Some(Component::Server)
                || name == "argogrpc"
                || api_servers.iter().any(|it| it == name)
        };
        let kind = match object.kind() {
            _ if annotations.is_unknown() => None,
            "Route" if is_api_server(spec.at("to.name")) => {
                let termination = spec.at("tls.termination").text();
                (!termination.eq_ignore_ascii_case("passthrough")).then_some(ProxyKind::Route)
            }
            "Ingress" if services(spec).any(is_api_server) => ingress_kind(spec, annotations),
            _ => None,
        }?;
        Some(Self { kind, at: object.get("kind").span.clone(), annotations: annotations.clone() })
    }
}

fn services(ingress: &Node) -> impl Iterator<Item = &Node> {
    let paths = ingress.get("rules").items().iter().flat_map(|rule| rule.at("http.paths").items());
    let backends = paths.map(|path| path.get("backend")).chain([ingress.get("defaultBackend")]);
    backends.map(|backend| backend.at("service.name").or(backend.get("serviceName")))
}

fn ingress_kind(spec: &Node, annotations: &Node) -> Option<ProxyKind> {
    let class = spec.get("ingressClassName").known();
    let class =
        class.or(annotations.get("kubernetes.io/ingress.class").known()).unwrap_or_default();
    let has = |prefix| annotations.pairs().iter().any(|(key, _)| key.text().starts_with(prefix));
    let is = |make| class.split(['-', '.']).any(|word| word == make);
    if ["traefik", "haproxy", "contour", "cilium", "kong", "istio", "gce"].into_iter().any(is) {
        None
    } else if is("alb") || !is("nginx") && has("alb.ingress.kubernetes.io/") {
        Some(ProxyKind::Alb)
    } else if is("nginx") || has("nginx.ingress.kubernetes.io/") {
        let passes_through = annotations.get("nginx.ingress.kubernetes.io/ssl-passthrough");
        (!passes_through.is_true()).then_some(ProxyKind::Nginx)
    } else {
        None
    }
}
