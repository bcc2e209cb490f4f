//! The gRPC sidecar that the Argo CD repo-server talks to.
