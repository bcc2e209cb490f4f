//! YAML as the Go programs around Argo CD read and write it.
