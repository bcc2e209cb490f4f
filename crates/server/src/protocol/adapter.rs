//! A socket whose incoming half passes through the [`Rewriter`].

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::UnixStream;

use super::{MAX_FRAME, Rewriter};

/// Room for the largest frame and its head.
const BUFFER: usize = MAX_FRAME + 1024;

pub(crate) struct Adapter {
    socket: UnixStream,
    rewriter: Rewriter,
    /// Read from the socket; only the first `received` bytes count.
    input: Vec<u8>,
    received: usize,
    output: Vec<u8>,
    delivered: usize,
}

impl Adapter {
    pub fn new(socket: UnixStream) -> Self {
        Self {
            socket,
            rewriter: Rewriter::default(),
            input: vec![0; BUFFER],
            received: 0,
            output: Vec::new(),
            delivered: 0,
        }
    }
}

impl AsyncRead for Adapter {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        while this.delivered == this.output.len() {
            this.output.clear();
            this.delivered = 0;
            let mut room = ReadBuf::new(&mut this.input[this.received..]);
            ready!(Pin::new(&mut this.socket).poll_read(context, &mut room))?;
            if room.filled().is_empty() {
                return Poll::Ready(Ok(()));
            }
            this.received += room.filled().len();
            let used = this.rewriter.rewrite(&this.input[..this.received], &mut this.output)?;
            this.input.copy_within(used..this.received, 0);
            this.received -= used;
        }
        let amount = into.remaining().min(this.output.len() - this.delivered);
        into.put_slice(&this.output[this.delivered..][..amount]);
        this.delivered += amount;
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Adapter {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
