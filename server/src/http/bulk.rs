//! The routes that send a whole store or table, as it is written.

use std::io::{self, BufWriter, Write};

use axum::body::{Body, Bytes};
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::IntoResponse;
use futures::SinkExt;
use futures::channel::mpsc::{self, Sender};
use futures::executor::block_on;
use hil_lang::Diagnostic;
use hil_master_data::{Error, ErrorKind, Store};
use hil_storage::WriteOptions;
use itertools::Itertools;

use super::{Answer, blocking};

/// So many pieces, of so many bytes, may wait for a slow client.
const PIECES: usize = 8;
const PIECE_BYTES: usize = 1 << 16;

struct BodyWriter(Sender<io::Result<Bytes>>);

impl Write for BodyWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        block_on(self.0.send(Ok(Bytes::copy_from_slice(bytes)))).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// If `write` fails, the connection is cut, so that a client cannot take a part for the whole.
fn streamed(kind: &'static str, write: impl FnOnce(&mut BufWriter<BodyWriter>) -> bool + Send + 'static) -> Answer {
    let (mut sender, receiver) = mpsc::channel(PIECES);
    std::thread::spawn(move || {
        let mut out = BufWriter::with_capacity(PIECE_BYTES, BodyWriter(sender.clone()));
        if !write(&mut out) || out.flush().is_err() {
            let _ = block_on(sender.send(Err(io::ErrorKind::Other.into())));
        }
    });
    Ok(([(header::CONTENT_TYPE, kind)], Body::from_stream(receiver)).into_response())
}

pub(super) async fn dump(State(store): State<Store>) -> Answer {
    streamed("application/jsonl", move |out| store.dump_to(out).is_ok())
}

pub(super) async fn table(State(store): State<Store>, name: Result<Path<String>, PathRejection>) -> Answer {
    let Path(name) = name?;
    let table = blocking(move || {
        let name = name.trim_end_matches(".csv");
        let (tables, _) = store.tables(["related", "households"].contains(&name))?;
        let names = tables.iter().map(|table| &table.name).join("`, `");
        let missing = Diagnostic::error(format!("the store has no table `{name}`")).hint(format!("it has `{names}`"));
        tables.into_iter().find(|table| table.name == name).ok_or(Error::new(ErrorKind::NotFound, missing))
    });
    let table = table.await?;
    streamed("text/csv; charset=utf-8", move |out| {
        let write = || hil_storage::write(out, &table.schema, &table.batches, &WriteOptions::default()).is_ok();
        hil_columns::threads::within_limit(write).unwrap_or(false)
    })
}
