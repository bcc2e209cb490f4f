//! The folders that an application depends on.
