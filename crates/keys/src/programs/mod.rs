//! Programs that hold keys. The operator names them; a file never does.

mod command;
mod gpg;
mod plugin;
mod process;

pub use command::keys_from_command;
pub use gpg::Gpg;
pub use plugin::PluginKey;
pub use process::Launcher;
