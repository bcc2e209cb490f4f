//! A line on the terminal that shows a long render to be alive.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const CLEAR_LINE: &str = "\r\x1b[K";

/// Shows from the first second on, and is erased when dropped.
pub struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    pub fn start(what: String, wanted: bool) -> Self {
        if !wanted
            || !std::io::stderr().is_terminal()
            || std::env::var_os("TERM").is_some_and(|term| term == "dumb")
        {
            return Self(None);
        }
        let (running, stopped) = mpsc::channel();
        let started = Instant::now();
        let ticker = std::thread::spawn(move || {
            let mut shown = false;
            while stopped.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                shown |= write!(
                    std::io::stderr(),
                    "{CLEAR_LINE}{what}... {}s",
                    started.elapsed().as_secs()
                )
                .is_ok();
            }
            if shown {
                let _ = write!(std::io::stderr(), "{CLEAR_LINE}");
            }
        });
        Self(Some((running, ticker)))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((running, ticker)) = self.0.take() {
            drop(running);
            let _ = ticker.join();
        }
    }
}
