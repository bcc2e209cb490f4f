//! Runs the real programs that outrigger is tested and measured against.
