//! What an image's name tells of its contents.

use crate::source::base_name;
use crate::tree::Node;

pub(crate) const UPSTREAM_IMAGE: &str = "quay.io/argoproj/argocd";

const DEBIAN_FAMILY: [&str; 5] = ["debian", "ubuntu", "python", "node", "golang"];
const OTHER_BASES: [&str; 6] = ["alpine", "busybox", "bash", "fedora", "amazonlinux", "rockylinux"];
const TOOL_IMAGES: [&str; 7] = [
    "alpine/helm",
    "alpine/k8s",
    "bitnami/kubectl",
    "getsops/sops",
    "grafana/tanka",
    "helmfile/helmfile",
    "viaductoss/ksops",
];

#[derive(Clone)]
pub(crate) struct Image {
    pub written: Node,
}

impl Image {
    pub fn new(written: &Node) -> Self {
        Self { written: written.clone() }
    }

    fn parts(&self) -> (&str, &str) {
        let reference = self.written.text().split('@').next().unwrap_or_default();
        let parts = reference.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        parts.unwrap_or((reference, ""))
    }

    pub fn repository(&self) -> &str {
        self.parts().0
    }

    pub fn tag(&self) -> &str {
        self.parts().1
    }

    /// The last part of the repository.
    pub fn name(&self) -> &str {
        base_name(self.repository())
    }

    /// Whether it is `owner/name` in any registry, since mirrors keep the path.
    pub fn is(&self, path: &str) -> bool {
        self.repository().strip_suffix(path).is_some_and(|to| to.is_empty() || to.ends_with('/'))
    }

    pub fn is_argo_cd(&self) -> bool {
        self.is("argoproj/argocd")
    }

    pub fn is_outrigger(&self) -> bool {
        self.name() == "outrigger"
    }

    /// Whether it is a distribution's or a language's own image, which runs as root.
    pub fn is_base(&self) -> bool {
        let owner = self.repository().strip_suffix(self.name()).unwrap_or_default();
        let is_official = matches!(owner, "" | "docker.io/") || owner.ends_with("library/");
        is_official && DEBIAN_FAMILY.iter().chain(&OTHER_BASES).any(|name| *name == self.name())
            || owner.starts_with("registry.access.redhat.com/ubi")
    }

    /// Whether it is a well-known image that has no plugin server as its entrypoint.
    pub fn is_stock(&self) -> bool {
        self.is_argo_cd()
            || self.is_base()
            || matches!(self.name(), "alpine" | "busybox" | "debian" | "ubuntu")
            || TOOL_IMAGES.iter().any(|path| self.is(path))
    }

    pub fn has_dash_as_sh(&self) -> bool {
        self.is_argo_cd()
            || matches!(self.name(), "debian" | "ubuntu")
            || self.is_base()
                && DEBIAN_FAMILY.contains(&self.name())
                && !self.tag().contains("alpine")
    }
}
