//! YAML as go-yaml v3 reads and writes it.
