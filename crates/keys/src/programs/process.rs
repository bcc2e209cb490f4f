//! A child process that cannot outstay its deadline, fill the memory or reach a terminal.
//!
//! Every error here reads on from the program's name.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Access, access};
use rustix::process::{Pid, Signal, kill_process_group, setsid};
use zeroize::Zeroizing;

use crate::Environment;

const MOST_OUTPUT_BYTES: usize = 1 << 20;

/// Applies where the caller has no deadline, or a later one.
const LONGEST_RUN: Duration = Duration::from_secs(120);

pub struct Launcher<'a> {
    pub environment: &'a Environment,
    pub time_is_up: &'a (dyn Fn() -> bool + Send + Sync),
}

/// Looks on the `PATH` of `environment`. Its relative entries are passed over, as in Go: they could lead into a repository.
pub fn find_program(name: &OsStr, environment: &Environment) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| path.is_file() && access(path, Access::EXEC_OK).is_ok();
    if name.as_encoded_bytes().contains(&b'/') {
        return Some(PathBuf::from(name)).filter(is_program);
    }
    let folders = std::env::split_paths(environment.get(OsStr::new("PATH"))?);
    folders
        .filter(|folder| Path::is_absolute(folder))
        .map(|folder| folder.join(name))
        .find(is_program)
}

impl<'a> Launcher<'a> {
    pub fn command(&self, program: &OsStr) -> Result<Command, String> {
        let path = find_program(program, self.environment)
            .ok_or("cannot be started: no such program is installed")?;
        let mut command = Command::new(path);
        command.env_clear().envs(self.environment);
        Ok(command)
    }

    pub fn start(&self, mut command: Command) -> Result<Process<'a>, String> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // A session of its own has no terminal to prompt on, and is one group to end.
        #[allow(unsafe_code)]
        // SAFETY: `setsid` is a bare system call, which is safe between fork and exec.
        unsafe {
            command.pre_exec(|| Ok(setsid().map(drop)?));
        }
        let cannot_start = |error: io::Error| format!("cannot be started: {error}");
        let process = Process {
            child: command.spawn().map_err(cannot_start)?,
            time_is_up: self.time_is_up,
            started: Instant::now(),
            unsent: Zeroizing::default(),
            stdout: Zeroizing::default(),
            stderr: Zeroizing::default(),
            lines_end: 0,
        };
        for (pipe, _) in process.pipes() {
            rustix::io::ioctl_fionbio(pipe, true).map_err(|error| cannot_start(error.into()))?;
        }
        Ok(process)
    }
}

/// Dropping it ends the program, if need be, and waits for it.
pub struct Process<'a> {
    child: Child,
    time_is_up: &'a (dyn Fn() -> bool + Send + Sync),
    started: Instant,
    unsent: Zeroizing<Vec<u8>>,
    pub stdout: Zeroizing<Vec<u8>>,
    pub stderr: Zeroizing<Vec<u8>>,
    /// How much of `stdout` has been returned as lines.
    lines_end: usize,
}

impl Process<'_> {
    /// Queues bytes for stdin. They go while output is awaited.
    pub fn send(&mut self, bytes: &[u8]) {
        self.unsent.extend(bytes);
    }

    /// The next line of stdout, without its line feed.
    pub fn line(&mut self) -> Result<Zeroizing<String>, String> {
        loop {
            let unread = &self.stdout[self.lines_end..];
            if let Some(length) = unread.iter().position(|byte| *byte == b'\n') {
                self.lines_end += length + 1;
                return Ok(String::from_utf8_lossy(&unread[..length]).into_owned().into());
            }
            if self.child.stdout.is_none() {
                return Err("ended without an answer".into());
            }
            self.exchange()?;
        }
    }

    /// Closes stdin after what was queued, and collects the output until the program exits.
    pub fn finish(&mut self) -> Result<ExitStatus, String> {
        loop {
            if self.unsent.is_empty() {
                self.child.stdin = None;
            }
            // An agent that it left running may keep the pipes open, so their end is not awaited.
            match self.child.try_wait().map_err(|error| format!("was lost: {error}"))? {
                Some(status) => return self.collect().map(|()| status),
                None => self.exchange()?,
            }
        }
    }

    fn pipes(&self) -> impl Iterator<Item = (BorrowedFd<'_>, PollFlags)> {
        let Child { stdin, stdout, stderr, .. } = &self.child;
        let inputs = [stdout.as_ref().map(AsFd::as_fd), stderr.as_ref().map(AsFd::as_fd)];
        let inputs = inputs.into_iter().flatten().map(|pipe| (pipe, PollFlags::IN));
        inputs.chain(stdin.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::OUT)))
    }

    /// Waits a moment for any pipe to be ready, and moves what can be moved.
    fn exchange(&mut self) -> Result<(), String> {
        if (self.time_is_up)() || self.started.elapsed() > LONGEST_RUN {
            return Err(format!(
                "did not finish in time, and was stopped after {:.1?}",
                self.started.elapsed()
            ));
        }
        let awaited =
            self.pipes().filter(|(_, flags)| *flags == PollFlags::IN || !self.unsent.is_empty());
        let mut awaited: Vec<_> =
            awaited.map(|(pipe, flags)| PollFd::from_borrowed_fd(pipe, flags)).collect();
        let milliseconds = if awaited.is_empty() { 1 } else { 20 };
        // An interrupted wait is only a shorter one.
        let _ =
            poll(&mut awaited, Some(&Timespec { tv_sec: 0, tv_nsec: milliseconds * 1_000_000 }));

        match self.child.stdin.as_mut().map(|stdin| stdin.write(&self.unsent)) {
            Some(Ok(sent)) => drop(self.unsent.drain(..sent)),
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
            // It has stopped reading; its output will say why.
            _ => self.unsent.clear(),
        }
        self.collect()
    }

    fn collect(&mut self) -> Result<(), String> {
        drain(&mut self.child.stdout, &mut self.stdout);
        drain(&mut self.child.stderr, &mut self.stderr);
        match self.stdout.len().max(self.stderr.len()) {
            ..MOST_OUTPUT_BYTES => Ok(()),
            _ => Err("printed more than 1 MiB".into()),
        }
    }
}

/// Reads what is there, and closes the pipe at its end.
fn drain(pipe: &mut Option<impl Read>, into: &mut Vec<u8>) {
    let read = pipe.as_mut().map(|pipe| pipe.take(MOST_OUTPUT_BYTES as u64).read_to_end(into));
    if !matches!(read, Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock) {
        *pipe = None;
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        // Once the child has been waited for, its number may be another process's.
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
