//! The sockets that the repo-server finds us by.
//!
//! It dials a named plugin by path and follows symlinks, but for discovery it tries only real
//! sockets. So a named plugin is a symlink into a hidden folder, and we know why each caller came.

mod folder;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub use folder::DoorError;
pub(crate) use folder::SocketFolder;
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinHandle;

use self::folder::Claim;
use crate::catalog::Catalog;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Door {
    /// For applications that name this plugin.
    Named(String),
    /// For applications that name a versioned plugin without its version; it only says so.
    Signpost(String),
    /// For applications that name none. It bears the name of the first plugin with a rule.
    Discovery(String),
}

impl Door {
    pub const DISCOVERY_ENDING: &str = ".sock.discover";

    pub fn file_name(&self) -> String {
        match self {
            Self::Named(name) | Self::Signpost(name) => format!("{name}.sock"),
            Self::Discovery(name) => format!("{name}{}", Self::DISCOVERY_ENDING),
        }
    }
}

type Greeter = Arc<dyn Fn(Door, UnixStream) + Send + Sync>;

/// The open doors. Closing one removes its files and leaves its connections to finish.
pub(crate) struct Doors {
    folder: SocketFolder,
    greet: Greeter,
    open: HashMap<Door, Open>,
}

struct Open {
    accepting: JoinHandle<()>,
    _claim: Claim,
}

impl Drop for Open {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

impl Doors {
    pub fn new(
        folder: SocketFolder,
        greet: impl Fn(Door, UnixStream) + Send + Sync + 'static,
    ) -> Self {
        Self { folder, greet: Arc::new(greet), open: HashMap::new() }
    }

    /// Makes the open doors those of `catalog`; after an error they are as they were.
    pub fn arrange(&mut self, catalog: &Catalog) -> Result<(), DoorError> {
        let _turn = self.folder.prepare()?;
        let (required, signposts) = (catalog.doors(), catalog.signposts());
        let missing = required.iter().filter(|door| !self.open.contains_key(door));
        let opened = missing
            .map(|door| Ok((door.clone(), self.open(door)?)))
            .collect::<Result<Vec<_>, DoorError>>()?;
        self.open.extend(opened);
        self.open.retain(|door, _| required.contains(door) || signposts.contains(door));
        for door in signposts {
            if !self.open.contains_key(&door)
                && let Ok(open) = self.open(&door)
            {
                self.open.insert(door, open);
            }
        }
        Ok(())
    }

    fn open(&self, door: &Door) -> Result<Open, DoorError> {
        let (listener, claim) = self.folder.claim(door)?;
        Ok(Open {
            accepting: tokio::spawn(accept(listener, door.clone(), Arc::clone(&self.greet))),
            _claim: claim,
        })
    }
}

impl Drop for Doors {
    fn drop(&mut self) {
        self.open.clear();
        self.folder.leave();
    }
}

async fn accept(listener: UnixListener, door: Door, greet: Greeter) {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => greet(door.clone(), socket),
            // Out of descriptors, most likely; the caller waits in the backlog.
            Err(error) => {
                tracing::warn!(socket = door.file_name(), %error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
        }
    }
}
