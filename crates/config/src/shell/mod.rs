//! Shell scripts inside commands.
