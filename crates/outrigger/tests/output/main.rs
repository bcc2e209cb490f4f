//! Output becomes the same manifests as on the real `argocd-cmp-server`.

mod fixed;
mod generated;
mod generator;
mod printing;
mod readers;
