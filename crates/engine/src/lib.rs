//! The path of one request: snapshot, discovery, steps, guards.
