//! Just enough blocking HTTP/2 to make gRPC calls frame for frame as Argo CD's Go client does.
//!
//! No library will do: they refuse its `:authority`, merge its small frames, and hide whether
//! the answer came before the upload ended.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use loona_hpack::{Decoder, Encoder};
use percent_encoding::percent_decode_str;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::sockopt::{Timeout, set_socket_timeout};

use super::{Reply, Status};

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const WINDOW_UPDATE: u8 = 8;
const CONTINUATION: u8 = 9;

const END_STREAM: u8 = 1;
const ACK: u8 = 1;
const END_HEADERS: u8 = 4;

const SETTING_INITIAL_WINDOW: [u8; 2] = [0, 4];
const ERROR_CANCEL: u32 = 8;
const DEFAULT_WINDOW: i64 = 65_535;
const MAX_WINDOW: u32 = i32::MAX as u32;
const MAX_FRAME: usize = 16_384;
const FRAME_HEAD: usize = 9;
const BYTES_PER_WRITE: usize = 256 << 10;
/// The Go client ends a stream with an empty frame.
const LAST_PAYLOAD: &[u8] = &[];

/// How long past its deadline a call waits, so that a late answer is seen rather than missed.
const GRACE: Duration = Duration::from_secs(30);

/// Messages encoded ahead of a call, so that a timing is the server's own.
pub(super) struct Frames(Vec<Vec<u8>>);

impl Frames {
    pub fn of(messages: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let prefixed =
            |body: Vec<u8>| [&[0][..], &(body.len() as u32).to_be_bytes(), &body].concat();
        Self(messages.into_iter().map(prefixed).collect())
    }

    /// No frame holds parts of two messages.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().flat_map(|message| message.chunks(MAX_FRAME))
    }
}

/// One connection, carrying one call at a time.
pub(super) struct Connection {
    socket: File,
    authority: String,
    encoder: Encoder<'static>,
    decoder: Decoder<'static>,
    window: i64,
    initial_window: i64,
    stream: Stream,
}

/// The call in progress.
#[derive(Default)]
struct Stream {
    id: u32,
    window: i64,
    started: Option<Instant>,
    sent_whole: bool,
    broken: Option<io::Error>,
    header_block: Vec<u8>,
    headers: HashMap<String, String>,
    body: Vec<u8>,
    last_headers: bool,
    ended: bool,
}

impl Connection {
    pub fn new(socket: impl Into<OwnedFd>, authority: String) -> io::Result<Self> {
        let mut socket = File::from(socket.into());
        let mut hello = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".to_vec();
        let widest = [&SETTING_INITIAL_WINDOW[..], &MAX_WINDOW.to_be_bytes()].concat();
        push_frame(&mut hello, SETTINGS, 0, 0, &widest);
        let increment = MAX_WINDOW - DEFAULT_WINDOW as u32;
        push_frame(&mut hello, WINDOW_UPDATE, 0, 0, &increment.to_be_bytes());
        socket.write_all(&hello)?;
        Ok(Self {
            socket,
            authority,
            encoder: Encoder::new(),
            decoder: Decoder::new(),
            window: DEFAULT_WINDOW,
            initial_window: DEFAULT_WINDOW,
            stream: Stream::default(),
        })
    }

    /// A whole call with one message each way.
    pub fn unary<T: prost::Message + Default>(
        &mut self,
        path: &str,
        request: &impl prost::Message,
        deadline: Duration,
    ) -> Reply<T> {
        self.send(path, Frames::of([request.encode_to_vec()]).iter(), deadline, true);
        self.receive()
    }

    /// Starts a call and sends `payloads`, a DATA frame each.
    pub fn send<'a>(
        &mut self,
        path: &str,
        payloads: impl Iterator<Item = &'a [u8]>,
        deadline: Duration,
        complete: bool,
    ) {
        let (id, started) = ((self.stream.id + 1) | 1, Some(Instant::now()));
        self.stream = Stream { id, window: self.initial_window, started, ..Stream::default() };
        let payloads = payloads.chain(complete.then_some(LAST_PAYLOAD));
        self.stream.broken = self.open(path, deadline).and_then(|()| self.upload(payloads)).err();
    }

    /// Waits for the answer to the call in progress.
    pub fn receive<T: prost::Message + Default>(&mut self) -> Reply<T> {
        while !self.stream.ended && self.stream.broken.is_none() {
            self.stream.broken = self.read_frame().err();
        }
        let stream = &self.stream;
        let elapsed = stream.started.expect("a call is in progress").elapsed();
        let header = |name: &str| stream.headers.get(name).map_or("", String::as_str);
        let outcome = match (header("grpc-status").parse().ok(), &stream.broken) {
            (Some(0), _) => {
                Ok(T::decode(stream.body.get(5..).expect("a message")).expect("a valid message"))
            }
            (None, Some(error)) => Err(Status { code: None, message: error.to_string() }),
            (code, _) => {
                let message = percent_decode_str(header("grpc-message")).decode_utf8_lossy();
                Err(Status { code, message: message.into_owned() })
            }
        };
        Reply { outcome, elapsed, sent_whole: stream.sent_whole }
    }

    /// Resets the call in progress and keeps the connection.
    pub fn cancel(&mut self) -> io::Result<()> {
        self.write_frame(RST_STREAM, 0, self.stream.id, &ERROR_CANCEL.to_be_bytes())
    }

    fn open(&mut self, path: &str, deadline: Duration) -> io::Result<()> {
        for direction in [Timeout::Recv, Timeout::Send] {
            set_socket_timeout(&self.socket, direction, Some(deadline + GRACE))?;
        }
        let timeout = format!("{}m", deadline.as_millis());
        let headers = [
            (":method", "POST"),
            (":scheme", "http"),
            (":path", path),
            (":authority", &self.authority),
            ("content-type", "application/grpc"),
            ("te", "trailers"),
            ("grpc-timeout", &timeout),
        ];
        let block =
            self.encoder.encode(headers.map(|(name, value)| (name.as_bytes(), value.as_bytes())));
        self.write_frame(HEADERS, END_HEADERS, self.stream.id, &block)
    }

    /// Sends DATA frames as flow control allows, and stops if the server answers first.
    fn upload<'a>(&mut self, payloads: impl Iterator<Item = &'a [u8]>) -> io::Result<()> {
        let (mut payloads, mut batch) = (payloads.peekable(), Vec::new());
        while let Some(next) = payloads.peek() {
            if !self.has_room_for(next) || self.has_input()? {
                self.read_frame()?;
                if self.stream.ended {
                    return Ok(());
                }
                continue;
            }
            batch.clear();
            while batch.len() < BYTES_PER_WRITE
                && let Some(payload) = payloads.next_if(|payload| self.has_room_for(payload))
            {
                let flags = if payload == LAST_PAYLOAD { END_STREAM } else { 0 };
                push_frame(&mut batch, DATA, flags, self.stream.id, payload);
                self.window -= payload.len() as i64;
                self.stream.window -= payload.len() as i64;
            }
            self.socket.write_all(&batch)?;
        }
        self.stream.sent_whole = true;
        Ok(())
    }

    fn has_room_for(&self, payload: &[u8]) -> bool {
        payload.len() as i64 <= self.window.min(self.stream.window)
    }

    fn has_input(&self) -> io::Result<bool> {
        let mut watched = [PollFd::new(&self.socket, PollFlags::IN)];
        Ok(poll(&mut watched, Some(&Timespec::default()))? > 0)
    }

    fn read_frame(&mut self) -> io::Result<()> {
        let mut head = [0; FRAME_HEAD];
        self.socket.read_exact(&mut head)?;
        let (kind, flags, id) = (head[3], head[4], number(&head[5..]));
        let mut payload = vec![0; number(&head[..3]) as usize];
        self.socket.read_exact(&mut payload)?;
        let current = id == self.stream.id;
        match kind {
            DATA if current => self.stream.body.extend(payload),
            HEADERS | CONTINUATION => self.read_headers(kind, flags, current, payload)?,
            RST_STREAM if current => return Err(io::Error::other("the stream was reset")),
            SETTINGS if flags & ACK == 0 => {
                for setting in payload.chunks(6).filter(|it| it[..2] == SETTING_INITIAL_WINDOW) {
                    let window = i64::from(number(&setting[2..]));
                    self.stream.window += window - self.initial_window;
                    self.initial_window = window;
                }
                self.write_frame(SETTINGS, ACK, 0, &[])?;
            }
            PING if flags & ACK == 0 => self.write_frame(PING, ACK, 0, &payload)?,
            WINDOW_UPDATE if id == 0 => self.window += i64::from(number(&payload)),
            WINDOW_UPDATE if current => self.stream.window += i64::from(number(&payload)),
            _ => {}
        }
        Ok(())
    }

    /// Headers of a cancelled call are decoded too, because they change the shared HPACK table.
    fn read_headers(
        &mut self,
        kind: u8,
        flags: u8,
        current: bool,
        part: Vec<u8>,
    ) -> io::Result<()> {
        let stream = &mut self.stream;
        stream.header_block.extend(part);
        stream.last_headers |= current && kind == HEADERS && flags & END_STREAM != 0;
        if flags & END_HEADERS != 0 {
            let block = std::mem::take(&mut stream.header_block);
            let headers = self.decoder.decode(&block).map_err(io::Error::other)?;
            if current {
                let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
                stream.headers.extend(headers.iter().map(|(key, value)| (text(key), text(value))));
                stream.ended = stream.last_headers;
            }
        }
        Ok(())
    }

    fn write_frame(&mut self, kind: u8, flags: u8, stream: u32, payload: &[u8]) -> io::Result<()> {
        let mut frame = Vec::new();
        push_frame(&mut frame, kind, flags, stream, payload);
        self.socket.write_all(&frame)
    }
}

fn push_frame(wire: &mut Vec<u8>, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
    wire.extend(&(payload.len() as u32).to_be_bytes()[1..]);
    wire.extend([kind, flags]);
    wire.extend(stream.to_be_bytes());
    wire.extend_from_slice(payload);
}

fn number(big_endian: &[u8]) -> u32 {
    big_endian.iter().fold(0, |number, &byte| number << 8 | u32::from(byte))
}
