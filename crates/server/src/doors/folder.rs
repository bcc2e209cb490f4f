//! The folder of sockets, which we share with the repo-server and with other sidecars.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use sha2::{Digest, Sha256};
use tokio::net::UnixListener;

use super::Door;

/// The subfolder that holds the real sockets of named plugins.
const HIDDEN: &str = ".outrigger";
const SIGNPOST: &str = "signpost";
const LONGEST_ADDRESS: usize = 107;

/// Why a socket cannot be opened.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum DoorError {
    #[error(
        "another sidecar is listening on {}.\nhint: two plugins in one pod cannot share a name; rename one, or give it a spec.version.",
        .0.display()
    )]
    Taken(PathBuf),
    #[error(
        "{} is longer than the {LONGEST_ADDRESS} bytes that the repo-server can dial.\n\
         hint: shorten the plugin's name, or ARGOCD_PLUGINSOCKFILEPATH.",
        .0.display()
    )]
    TooLong(PathBuf),
    #[error(
        "cannot create {}: {source}.\n\
         hint: mount the repo-server's `plugins` volume, writable, at the folder of sockets (ARGOCD_PLUGINSOCKFILEPATH).",
        path.display()
    )]
    Io { path: PathBuf, source: io::Error },
}

#[derive(Clone)]
pub(crate) struct SocketFolder(pub PathBuf);

/// The files of an open door, with their inodes, so that we never remove what has taken their place.
pub(super) struct Claim(Vec<(PathBuf, u64, bool)>);

impl Claim {
    fn add(&mut self, path: &Path) -> io::Result<()> {
        let found = path.symlink_metadata()?;
        self.0.push((path.to_owned(), found.ino(), found.is_symlink()));
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let Some((socket, ..)) = self.0.first().cloned() else { return };
        for (path, inode, is_link) in self.0.iter().rev() {
            // A removed link's inode may be used again at once, so a link is known by its target.
            let ours = if *is_link {
                path.read_link()
                    .is_ok_and(|target| target.starts_with(HIDDEN) && socket.ends_with(target))
            } else {
                path.symlink_metadata().is_ok_and(|found| found.ino() == *inode)
            };
            if ours {
                let _ = fs::remove_file(path);
            }
        }
    }
}

impl SocketFolder {
    /// Waits for our turn among outrigger sidecars, and clears away the sockets of dead ones.
    pub(super) fn prepare(&self) -> Result<File, DoorError> {
        let hidden = self.0.join(HIDDEN);
        let failed = |source| DoorError::Io { path: hidden.clone(), source };
        // The folder itself is not created: its absence means that the volume is not mounted.
        let turn = File::open(&self.0).map_err(failed)?;
        let _ = turn.lock();
        match fs::create_dir(&hidden) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            // As open as its parent, since other sidecars and the repo-server may have other UIDs.
            made => made.and_then(|()| {
                fs::set_permissions(
                    &hidden,
                    Permissions::from_mode(turn.metadata()?.mode() | 0o755),
                )
            }),
        }
        .map_err(failed)?;
        let is_ours = |path: &PathBuf| {
            path.starts_with(&hidden)
                || path.to_string_lossy().ends_with(Door::DISCOVERY_ENDING)
                || path.read_link().is_ok_and(|target| target.starts_with(HIDDEN))
        };
        for stale in entries(&self.0)
            .chain(entries(&hidden))
            .filter(|path| *path != hidden)
            .filter(is_ours)
            .filter(|path| !is_live(path))
        {
            let _ = fs::remove_file(stale);
        }
        Ok(turn)
    }

    pub(super) fn claim(&self, door: &Door) -> Result<(UnixListener, Claim), DoorError> {
        let public = self.0.join(door.file_name());
        if public.as_os_str().len() > LONGEST_ADDRESS {
            return Err(DoorError::TooLong(public));
        }
        // A signpost gives way to a plugin that really has the name.
        let gives_way = matches!(door, Door::Named(_))
            && public.read_link().is_ok_and(|target| target.extension() == Some(SIGNPOST.as_ref()));
        if is_live(&public) && !gives_way {
            return Err(DoorError::Taken(public));
        }
        self.listen(door, &public).map_err(|source| DoorError::Io { path: public, source })
    }

    fn listen(&self, door: &Door, public: &Path) -> io::Result<(UnixListener, Claim)> {
        let short = hex::encode(&Sha256::digest(door.file_name())[..6]);
        let target = match door {
            Door::Named(_) => Some(Path::new(HIDDEN).join(short)),
            Door::Signpost(_) => Some(Path::new(HIDDEN).join(short).with_extension(SIGNPOST)),
            Door::Discovery(_) => None,
        };
        let socket =
            target.as_ref().map_or_else(|| public.to_owned(), |target| self.0.join(target));
        for stale in [public, &socket] {
            let _ = fs::remove_file(stale);
        }
        let listener = with_short_address(&socket, |address| UnixListener::bind(address))?;
        let mut claim = Claim(Vec::new());
        claim.add(&socket)?;
        // Connecting needs write permission, and the volume already decides who may come near.
        fs::set_permissions(&socket, Permissions::from_mode(0o666))?;
        if let Some(target) = target {
            symlink(target, public)?;
            claim.add(public)?;
        }
        Ok((listener, claim))
    }

    /// Removes the hidden folder, unless another sidecar still uses it.
    pub(super) fn leave(&self) {
        let _turn = File::open(&self.0).inspect(|folder| drop(folder.lock()));
        let _ = fs::remove_dir(self.0.join(HIDDEN));
    }

    /// Whether discovery has another socket to try after this door's.
    pub fn has_socket_after(&self, door: &Door) -> bool {
        let ours = self.0.join(door.file_name());
        entries(&self.0).any(|path| {
            path.file_name() > ours.file_name()
                && path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket())
        })
    }

    /// The links to named plugins, of every outrigger sidecar in the pod.
    pub fn named_doors(&self) -> Vec<PathBuf> {
        entries(&self.0)
            .filter(|path| path.read_link().is_ok_and(|target| target.starts_with(HIDDEN)))
            .collect()
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Only a refusal, or nothing there, proves a socket dead; one that we may not dial is someone else's.
fn is_live(path: &Path) -> bool {
    let dialled = with_short_address(path, |address| {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let socket =
            rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
        Ok(rustix::net::connect(socket, &SocketAddrUnix::new(address)?))
    });
    !matches!(dialled, Ok(Err(Errno::CONNREFUSED | Errno::NOENT | Errno::NOTSOCK | Errno::LOOP)))
}

/// A hidden socket's path may be too long for an address though its link's is not.
fn with_short_address<T>(
    path: &Path,
    use_it: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if path.as_os_str().len() > LONGEST_ADDRESS => {
            let parent = File::open(parent)?;
            use_it(&Path::new("/proc/self/fd").join(parent.as_raw_fd().to_string()).join(name))
        }
        _ => use_it(path),
    }
}
