//! A store that another process has open, used through that one.

use std::collections::BTreeMap;
use std::io;
use std::net::TcpStream;
use std::ops::Bound;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use super::folder::HOST;
use super::page::{self, LAST_PAGE};
use super::snapshot::{Changes, Fill, ModelFile, PageVisitor, Pages, Removal, Snapshot, Writer};
use super::wire::{self, Connection, Frame, Invitation};
use crate::{Error, Result};

/// A snapshot forgets the pages that it has fetched once they are so many.
const CACHED_PAGES: usize = 8192;

/// A scan asks for twice as many pages each time, up to this.
const MOST_PAGES: u8 = 128;

const FRAME_BYTES: usize = 1 << 20;

pub(super) struct Guest {
    invitation: Invitation,
    version: String,
    /// The latest that it has seen, which need not be sent again.
    model: Mutex<Arc<ModelFile>>,
}

fn stopped(_: io::Error) -> Error {
    Error::new("the server that has the store open has stopped")
        .hint("a change that was under way is whole or absent, and `hil store changes` shows which")
}

fn ask(connection: &mut Connection, request: &Frame) -> Result<Frame> {
    let answer = connection.send(request).and_then(|()| connection.receive(u64::MAX)).map_err(stopped)?;
    if answer.kind != wire::FAILED {
        return Ok(answer);
    }
    let [message, hint] = <[_; 2]>::from(answer.first()?).map(String::from_utf8_lossy);
    Err(Error { hint: (!hint.is_empty()).then(|| hint.into_owned()), ..Error::new(message) })
}

impl Guest {
    /// `None` if the process that has the store takes no guests.
    pub fn of(folder: &Path, version: String) -> Option<Self> {
        let invitation: Invitation = serde_json::from_slice(&std::fs::read(folder.join(HOST)).ok()?).ok()?;
        invitation.address.ip().is_loopback().then(|| Self { invitation, version, model: Mutex::default() })
    }

    fn connect(&self) -> Result<Connection> {
        let mut connection = TcpStream::connect(self.invitation.address).and_then(Connection::new).map_err(|_| {
            Error::new("the server that has the store open does not answer")
                .hint("if it runs in a container, run this command there too")
        })?;
        let hello = Frame::new(wire::HELLO).with(self.invitation.secret.as_bytes(), self.version.as_bytes());
        ask(&mut connection, &hello).map(|_| connection)
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        let (mut connection, mut model) = (self.connect()?, self.model.lock().unwrap_or_else(PoisonError::into_inner));
        let answer = ask(&mut connection, &Frame::new(wire::READ).with(&model.checksum.to_le_bytes(), &[]))?;
        if let (_, bytes @ [_, ..]) = answer.first()? {
            *model = ModelFile::new(bytes.to_vec()).into();
        }
        let pages = RemotePages(Mutex::new((connection, BTreeMap::new())));
        Ok(Snapshot { model: model.clone(), pages: Some(Box::new(pages)) })
    }

    /// Waits for its turn.
    pub fn writer(&self) -> Result<RemoteWriter> {
        let mut connection = self.connect()?;
        ask(&mut connection, &Frame::new(wire::WRITE)).and_then(|_| RemoteWriter::new(connection))
    }
}

#[derive(Clone)]
struct Fetched {
    /// It is the page for each key from this one to its own.
    first_key: Arc<[u8]>,
    key: Arc<[u8]>,
    bytes: Arc<[u8]>,
}

/// By their keys.
type Cache = BTreeMap<Arc<[u8]>, Fetched>;

struct RemotePages(Mutex<(Connection, Cache)>);

/// The least key after it.
fn after(key: &[u8]) -> Arc<[u8]> {
    [key, &[0]].concat().into()
}

impl RemotePages {
    /// The first from `start` on. If that is not known yet, it fetches `count`, and doubles that for the next time.
    fn page(&self, start: &[u8], count: &mut u8) -> Result<Fetched> {
        let (connection, known) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let next = |known: &Cache| {
            let (_, page) = known.range::<[u8], _>((Bound::Included(start), Bound::Unbounded)).next()?;
            (*page.first_key <= *start).then(|| page.clone())
        };
        if let Some(page) = next(known) {
            return Ok(page);
        } else if known.len() > CACHED_PAGES {
            known.clear();
        }
        let (answer, mut first_key) = (ask(connection, &Frame::new(wire::PAGES).with(start, &[*count]))?, start.into());
        *count = count.saturating_mul(2).min(MOST_PAGES);
        for entry in page::entries(&answer.body) {
            let (key, bytes) = entry?;
            let first_key = std::mem::replace(&mut first_key, after(key));
            known.insert(key.into(), Fetched { first_key, key: key.into(), bytes: bytes.into() });
        }
        // An empty last page is not sent.
        Ok(next(known).unwrap_or_else(|| Fetched { first_key, key: LAST_PAGE.into(), bytes: Arc::default() }))
    }
}

impl Pages for RemotePages {
    fn scan(&self, start: &[u8], each: &mut PageVisitor) -> Result<()> {
        let (mut start, mut count) = (Arc::from(start), 1);
        loop {
            let Fetched { key, bytes, .. } = self.page(&start, &mut count)?;
            if !each(&key, &bytes)? || *key == *LAST_PAGE {
                return Ok(());
            }
            start = after(&key);
        }
    }
}

/// The connection has failed if it is an error.
pub(super) struct RemoteWriter(Arc<Mutex<Result<Connection>>>);

impl RemoteWriter {
    /// Until it is dropped, a thread tells the host that this process is still at work.
    fn new(connection: Connection) -> Result<Self> {
        let shared = Arc::new(Mutex::new(Ok(connection)));
        let weak = Arc::downgrade(&shared);
        std::thread::Builder::new().spawn(move || {
            std::thread::sleep(wire::LONGEST_SILENCE / 8);
            while weak.upgrade().is_some_and(|shared| Self(shared).tell(&Frame::new(wire::ENTRIES)).is_ok()) {
                std::thread::sleep(wire::LONGEST_SILENCE / 8);
            }
        })?;
        Ok(Self(shared))
    }

    fn tell(&self, request: &Frame) -> Result<()> {
        let mut connection = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let answer = ask(connection.as_mut().map_err(|error| error.clone())?, request);
        answer.map(drop).inspect_err(|error| *connection = Err(error.clone()))
    }
}

impl Writer for RemoteWriter {
    fn apply(&mut self, changes: &Changes) -> Result<()> {
        let with_change = |frame: Frame, (key, value): (&Vec<u8>, &Option<Vec<u8>>)| {
            frame.with(key, &value.as_ref().map(|value| [&[1], &value[..]].concat()).unwrap_or_default())
        };
        self.tell(&changes.iter().fold(Frame::new(wire::APPLY), with_change))
    }

    fn replace(&mut self, model: Arc<ModelFile>, removal: Removal, fill: &mut Fill) -> Result<()> {
        self.tell(&Frame::new(wire::REPLACE).with(&[u8::from(removal == Removal::AtOnce)], &model.bytes))?;
        let mut entries = Frame::new(wire::ENTRIES);
        fill(&mut |key, value| {
            page::push(&mut entries.body, key, value);
            if entries.body.len() >= FRAME_BYTES {
                self.tell(&entries)?;
                entries.body.clear();
            }
            Ok(())
        })?;
        self.tell(&entries)?;
        self.tell(&Frame::new(wire::SWITCH))
    }
}
