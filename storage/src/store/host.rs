//! Letting other processes use a store: any that can read the secret in its folder.

use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use subtle::ConstantTimeEq;

use super::folder::{HOST, write_durably};
use super::local::Local;
use super::page;
use super::snapshot::{ModelFile, Removal, Snapshot, Writer};
use super::wire::{self, Connection, Frame, Invitation};
use crate::{Error, Result};

/// What a stranger may send, and how long it may take.
const HELLO_BYTES: u64 = 256;
const HELLO_TIME: Duration = Duration::from_secs(5);

/// Refuses a model that the host could not go on with.
pub(super) type Check = Box<dyn Fn(&ModelFile) -> Result<()> + Send + Sync>;

struct Host {
    local: Arc<Local>,
    secret: String,
    version: String,
    check: Check,
}

/// Until the process ends.
pub(super) fn start(local: Arc<Local>, folder: &Path, version: String, check: Check) -> Result<()> {
    let (listener, mut secret) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, [0; 32]);
    getrandom::fill(&mut secret).map_err(Error::new)?;
    let invitation = Invitation { address: listener.local_addr()?, secret: hex::encode(secret) };
    write_durably(&folder.join(HOST), &serde_json::to_vec(&invitation).map_err(Error::new)?)?;
    let host = Arc::new(Host { local, secret: invitation.secret, version, check });
    std::thread::Builder::new().spawn(move || {
        for stream in listener.incoming() {
            let host = host.clone();
            if stream.and_then(|stream| std::thread::Builder::new().spawn(move || host.attend(stream))).is_err() {
                // The system is short of files or threads.
                std::thread::sleep(Duration::from_millis(50));
            }
        }
    })?;
    Ok(())
}

impl Host {
    fn attend(&self, stream: TcpStream) -> io::Result<()> {
        let mut connection = Connection::new(stream)?;
        if let Err(error) = self.converse(&mut connection) {
            let hint = error.hint.as_deref().unwrap_or_default();
            connection.send(&Frame::new(wire::FAILED).with(error.message.as_bytes(), hint.as_bytes()))?;
        }
        Ok(())
    }

    fn converse(&self, connection: &mut Connection) -> Result<()> {
        connection.stream().set_read_timeout(Some(HELLO_TIME))?;
        let hello = connection.receive(HELLO_BYTES)?;
        let (secret, version) = hello.first()?;
        if hello.kind != wire::HELLO || !bool::from(secret.ct_eq(self.secret.as_bytes())) {
            return Ok(());
        } else if version != self.version.as_bytes() {
            return Err(
                Error::new("another version of hil is serving this store").hint("use that one, or stop the server")
            );
        }
        connection.stream().set_read_timeout(None)?;
        let (mut snapshot, mut writer) = (Snapshot::default(), None);
        let mut answer = Frame::new(wire::DONE);
        loop {
            connection.send(&std::mem::replace(&mut answer, Frame::new(wire::DONE)))?;
            let request = receive(connection)?;
            match (request.kind, &mut writer) {
                (wire::READ, _) => {
                    snapshot = self.local.snapshot();
                    let is_known = request.first()?.0 == snapshot.model.checksum.to_le_bytes();
                    answer = answer.with(&[], if is_known { &[] } else { &snapshot.model.bytes });
                }
                (wire::PAGES, _) => answer.body = pages(&snapshot, &request)?,
                (wire::WRITE, None) => {
                    writer = Some(self.local.writer());
                    connection.stream().set_read_timeout(Some(wire::LONGEST_SILENCE))?;
                }
                (wire::ENTRIES, Some(_)) if request.body.is_empty() => {}
                (wire::APPLY, Some(writer)) => {
                    let change = |(key, value): (&[u8], &[u8])| (key.to_vec(), value.get(1..).map(<[u8]>::to_vec));
                    writer.apply(&page::entries(&request.body).map_ok(change).try_collect()?)?;
                }
                (wire::REPLACE, Some(writer)) => self.replace(writer, &request, connection)?,
                _ => return Err(Error::new("the server does not know this request")),
            }
        }
    }

    fn replace(&self, writer: &mut dyn Writer, request: &Frame, connection: &mut Connection) -> Result<()> {
        let (is_at_once, model) = request.first()?;
        let model = ModelFile::new(model.to_vec());
        (self.check)(&model)?;
        let removal = if is_at_once == [1] { Removal::AtOnce } else { Removal::AfterReaders };
        writer.replace(model.into(), removal, &mut |sink| {
            loop {
                connection.send(&Frame::new(wire::DONE))?;
                let frame = receive(connection)?;
                if frame.kind == wire::SWITCH {
                    return Ok(());
                }
                page::entries(&frame.body).try_for_each(|entry| entry.and_then(|(key, value)| sink(key, value)))?;
            }
        })
    }
}

fn pages(snapshot: &Snapshot, request: &Frame) -> Result<Vec<u8>> {
    let ((start, count), mut body) = (request.first()?, Vec::new());
    let mut wanted = count.first().copied().unwrap_or(1);
    for pages in snapshot.pages.iter() {
        pages.scan(start, &mut |key, page| {
            page::push(&mut body, key, page);
            wanted = wanted.saturating_sub(1);
            Ok(wanted > 0)
        })?;
    }
    Ok(body)
}

fn receive(connection: &mut Connection) -> Result<Frame> {
    connection.receive(u64::MAX).map_err(|cause| match cause.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => {
            Error::new("this command was suspended, so the server gave its turn to write to others")
                .hint("run it again")
        }
        _ => cause.into(),
    })
}
