//! Argo CD: a client of the plugin protocol, sidecars, the repo-server and the whole of it.
