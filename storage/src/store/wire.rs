//! What a host and its guests say to each other, over a loopback connection.
//!
//! A frame is its length, one byte for its kind, and then entries as a page has them. Each request gets one answer.

use std::io::{self, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::page;
use crate::{Error, Result};

/// The secret, and the guest's version.
pub(super) const HELLO: u8 = b'h';
/// Takes a snapshot, and answers with its model.
pub(super) const READ: u8 = b'r';
/// From a key on, so many pages of that snapshot.
pub(super) const PAGES: u8 = b'p';
/// Takes the turn to write, until the connection ends.
pub(super) const WRITE: u8 = b'w';
/// Each value follows a byte, and a key with no value is removed.
pub(super) const APPLY: u8 = b'a';
/// The model of the next generation, and whether the old one goes at once. `ENTRIES` follow, and then `SWITCH`.
pub(super) const REPLACE: u8 = b'n';
/// With none, it only says that the writer is still at work.
pub(super) const ENTRIES: u8 = b'e';
pub(super) const SWITCH: u8 = b's';
pub(super) const DONE: u8 = b'.';
/// A message and its hint.
pub(super) const FAILED: u8 = b'!';

/// A writer that says nothing for so long, as one that is suspended, loses its turn.
pub(super) const LONGEST_SILENCE: Duration = Duration::from_secs(15);

/// What a host leaves in the store's folder, which only its owner can read.
#[derive(Serialize, Deserialize)]
pub(super) struct Invitation {
    pub address: SocketAddr,
    pub secret: String,
}

pub(super) struct Frame {
    pub kind: u8,
    pub body: Vec<u8>,
}

impl Frame {
    pub fn new(kind: u8) -> Self {
        Self { kind, body: Vec::new() }
    }

    #[must_use]
    pub fn with(mut self, key: &[u8], value: &[u8]) -> Self {
        page::push(&mut self.body, key, value);
        self
    }

    pub fn first(&self) -> Result<(&[u8], &[u8])> {
        page::entries(&self.body).next().unwrap_or_else(|| Err(Error::new("a message is empty")))
    }
}

pub(super) struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true).map(|()| Self(BufReader::new(stream)))
    }

    pub fn stream(&self) -> &TcpStream {
        self.0.get_ref()
    }

    pub fn send(&mut self, Frame { kind, body }: &Frame) -> io::Result<()> {
        self.0.get_mut().write_all(&[&(body.len() as u64).to_le_bytes()[..], &[*kind], body].concat())
    }

    pub fn receive(&mut self, most_bytes: u64) -> io::Result<Frame> {
        let mut head = [0; 9];
        self.0.read_exact(&mut head)?;
        let [length @ .., kind] = head;
        let (length, mut body) = (u64::from_le_bytes(length), Vec::new());
        if length > most_bytes || self.0.by_ref().take(length).read_to_end(&mut body)? as u64 != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Frame { kind, body })
    }
}
