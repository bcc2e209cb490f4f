//! What a process that runs for months owes its container: no zombies, and no memory that it does not use.

use std::ops::Range;

use rustix::process::{Resource, Rlimit, WaitOptions};

/// Each program's supervisor adopts its orphans. These are the rest: those of a supervisor that was
/// killed, of `gpg`, and, when we are PID 1, of probes and `kubectl exec`.
pub(crate) fn adopt_orphans() {
    if let Err(error) = rustix::process::set_child_subreaper(Some(rustix::process::getpid())) {
        tracing::warn!(%error, "cannot adopt orphaned processes");
    }
}

/// Must run on the main thread. Linux gives it the orphans, while the children that calls wait for
/// belong to the threads that started them, and `__WNOTHREAD` leaves those alone.
pub(crate) fn reap_orphans() {
    let options = WaitOptions::NOHANG | WaitOptions::from_bits_retain(libc::__WNOTHREAD as u32);
    while let Ok(Some(_)) = rustix::process::wait(options) {}
}

/// As Go does at start: each call holds a few descriptors, and the usual soft limit is 1024.
pub(crate) fn allow_more_descriptors() {
    const ENOUGH: u64 = 1 << 16;
    let limit = rustix::process::getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(ENOUGH, |maximum| maximum.min(ENOUGH));
    if limit.current.is_some_and(|current| current < wanted) {
        let _ =
            rustix::process::setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}

/// Left alone, glibc keeps an arena for each thread and stops returning large blocks once one was freed.
#[allow(unsafe_code)]
pub(crate) fn keep_the_heap_small() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `mallopt` takes two integers and changes only the allocator's own settings.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 << 20);
    }
}

/// Gives back the free heap, and unmaps the binary's code and constants. The kernel maps those in
/// large runs around each page that is used, and brings them back from its cache when a call comes.
#[allow(unsafe_code)]
pub(crate) fn rest() {
    for pages in own_clean_pages().unwrap_or_default() {
        let start = std::ptr::without_provenance_mut(pages.start);
        // SAFETY: these pages map a file and were never written, so they come back with the same bytes.
        unsafe { libc::madvise(start, pages.len(), libc::MADV_DONTNEED) };
    }
    #[cfg(target_env = "gnu")]
    // SAFETY: `malloc_trim` is thread-safe and touches only memory that is already free.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// This binary's code, and the constants before it. Those that follow it hold relocations.
fn own_clean_pages() -> Option<Vec<Range<usize>>> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let mappings: Vec<Mapping> = maps.lines().filter_map(Mapping::parse).collect();
    let here = (own_clean_pages as *const ()).addr();
    let code = mappings.iter().find(|mapping| mapping.pages.contains(&here))?;
    let is_clean = |mapping: &&Mapping| {
        mapping.inode == code.inode
            && mapping.inode != "0"
            && matches!((mapping.rights, mapping.offset), ("r-xp", _) | ("r--p", "00000000"))
    };
    Some(mappings.iter().filter(is_clean).map(|mapping| mapping.pages.clone()).collect())
}

struct Mapping<'a> {
    pages: Range<usize>,
    rights: &'a str,
    offset: &'a str,
    inode: &'a str,
}

impl<'a> Mapping<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.split_whitespace();
        let (start, end) = fields.next()?.split_once('-')?;
        let pages = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        Some(Self { pages, rights: fields.next()?, offset: fields.next()?, inode: fields.nth(1)? })
    }
}
