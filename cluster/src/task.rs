//! The executor's side: one part of one stage. It may run more than once, and then gives the same again.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::{Array, ArrayRef, UInt32Array};
use hil_columns::{Batch, Cancellation, Chunk, Memory, batch_len};
use hil_engine::Engine;
use hil_engine::rows::{Rows, take_all};
use hil_lang::Diagnostic;
use hil_storage::WorkFolder;
use hil_transform::expr::Expr;
use hil_transform::failure::{Failure, Result};
use hil_transform::reading::{Counted, Tally};
use hil_transform::types::Type;
use hil_transform::wire;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Sizing;
use super::rows_ref::RowsRef;
use super::work::Work;
use crate::shared_columns::{SharedChunk, SharedColumns, Slot};

/// The file that has a stage's [`Description`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageName {
    pub folder: PathBuf,
    pub file: String,
}

impl StageName {
    pub fn receipt(&self, part: usize) -> String {
        format!("{}-part-{part}", self.file)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Description {
    /// With the expressions of the parts' tables.
    pub work: Slot,
    pub parts: Vec<Slot>,
    /// The parts of the next stage.
    pub destinations: usize,
    pub sizing: Sizing,
}

/// What a part leaves in the work folder for the driver, which so needs nothing of an executor that has gone.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Receipt {
    /// For each table, the rows and the columns of each batch.
    pub kept: Vec<Vec<(usize, Vec<Slot>)>>,
    pub note: Vec<u8>,
    pub counted: Counted,
    pub executor: String,
    pub packets: Packets,
    pub sent_bytes: u64,
    pub pairs: u64,
    pub busy: Duration,
}

/// Counted so that rows lost between two stages are an error, and never a smaller result.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Packets {
    pub received: usize,
    pub sent: usize,
}

/// Rows of one table, from a part of one stage to a part of the next.
#[derive(Clone)]
pub struct Packet {
    pub destination: u32,
    pub table: u32,
    pub sender: u32,
    pub rows: Vec<u8>,
}

pub(crate) struct Task {
    pub engine: Engine,
    /// The same, but what it makes goes to the work folder.
    pub shelving: Engine,
    pub part: usize,
    pub own: Vec<Rows>,
    pub destinations: usize,
    pub sizing: Sizing,
    /// How many it has scored.
    pub pairs: u64,
    /// In the order of their tables and senders.
    inbox: Vec<Packet>,
    outbox: Vec<Packet>,
    kept: Vec<Vec<Batch>>,
    note: Vec<u8>,
}

/// A process that runs tasks.
#[derive(Clone, Debug)]
pub struct Worker {
    pub name: String,
    /// For a stage of one part. Any other part has one.
    pub threads: NonZeroUsize,
}

impl Worker {
    pub fn run(
        &self,
        stage: &StageName,
        part: usize,
        mut inbox: Vec<Packet>,
        stop: &Cancellation,
    ) -> Result<Vec<Packet>> {
        let (started, shared) = (Instant::now(), SharedColumns::new(WorkFolder::open(&stage.folder)?));
        let description = shared.folder().get(&stage.file).map_err(|cause| self.cannot_see(stage, cause))?;
        let Description { work, parts, destinations, sizing } = wire::decode(&description)?;
        let (memory, threads) = (Memory::default().until(stop), if parts.len() == 1 { self.threads.get() } else { 1 });
        inbox.sort_by_key(|packet| (packet.table, packet.sender));
        // When Ballista runs a stage again for a lost executor, it delivers what the others had sent twice.
        inbox.dedup_by_key(|packet| (packet.table, packet.sender));
        let perform = || {
            let (tally, work) = (Tally::default(), shared.find(work).bytes()?);
            let (work, exprs): (Work, Vec<Arc<Expr>>) = tally.serve(|| wire::decode(&work))?;
            let rows_refs: Vec<RowsRef> = wire::decode(&shared.find(parts[part].clone()).bytes()?)?;
            let own = rows_refs.into_iter().map(|rows_ref| rows_ref.unpack(&shared, &exprs)).collect::<Result<_>>()?;
            let (engine, shelving) = (Engine::new(threads, &memory), memory.clone().on(Arc::new(shared.clone())));
            let shelving = Engine::new(threads, &shelving);
            let (pairs, outbox, kept, note) = Default::default();
            let mut task = Task { engine, part, own, destinations, sizing, pairs, inbox, outbox, shelving, kept, note };
            work.run(&mut task)?;
            shared.flush()?;
            let slots = |batch: &Batch| {
                (batch_len(batch), batch.iter().filter_map(Chunk::recipe).map(SharedChunk::slot).collect())
            };
            let receipt = Receipt {
                kept: task.kept.iter().map(|table| table.iter().map(slots).collect()).collect(),
                note: task.note,
                counted: tally.drain(),
                executor: self.name.clone(),
                packets: Packets { received: task.inbox.len(), sent: task.outbox.len() },
                sent_bytes: task.outbox.iter().map(|packet| packet.rows.len() as u64).sum(),
                pairs: task.pairs,
                busy: started.elapsed(),
            };
            shared.folder().put(&stage.receipt(part), wire::encode(&receipt)?.into())?;
            Ok(task.outbox)
        };
        let sent = hil_columns::threads::pool(threads)?.install(perform);
        shared.folder().leave();
        sent
    }

    fn cannot_see(&self, stage: &StageName, cause: hil_storage::Error) -> Failure {
        let (name, folder) = (&self.name, stage.folder.display());
        let error =
            Diagnostic::error(format!("the executor {name} cannot see the work folder {folder}: {}", cause.message));
        let hint = "`--work` must name a folder that is at one path on every machine, or a place in S3 or HDFS";
        cause.hint.into_iter().fold(error, Diagnostic::hint).hint(hint).into()
    }
}

impl Task {
    pub fn memory(&self) -> &Memory {
        &self.engine.memory
    }

    /// The columns of one of its own tables.
    pub fn own(&self, table: usize) -> Result<Vec<ArrayRef>> {
        self.own[table].whole(self.memory(), "")
    }

    pub fn tables_received(&self) -> usize {
        self.inbox.last().map_or(0, |packet| packet.table as usize + 1)
    }

    /// The columns of a table that it was sent, once. Rows are in the order of their senders, and then as they were sent.
    pub fn received(&mut self, table: usize) -> Result<Vec<ArrayRef>> {
        self.memory().proceed()?;
        let packets = self.inbox.iter_mut().filter(|packet| packet.table as usize == table);
        let batches: Vec<_> =
            packets.map(|packet| hil_columns::decode_all(std::mem::take(&mut packet.rows))).try_collect()?;
        let first = batches.first().ok_or_else(|| Failure::internal("a table was not sent"))?;
        let whole = |(column, values): (usize, &ArrayRef)| {
            Ok(hil_columns::whole(
                &batches.iter().map(|batch| batch[column].clone().into()).collect_vec(),
                values.data_type(),
            )?)
        };
        first.iter().enumerate().map(whole).collect()
    }

    pub fn received_rows(&mut self, table: usize, types: &[Type]) -> Result<Rows> {
        Ok(Rows::of_arrays(types.to_vec(), &self.received(table)?))
    }

    /// Sends each of `rows` to a part of the next stage. Every part must send each table once, even with no rows.
    pub fn send(
        &mut self,
        table: usize,
        columns: &[ArrayRef],
        rows: impl IntoIterator<Item = (usize, usize)>,
    ) -> Result<()> {
        let mut by_destination = vec![Vec::new(); self.destinations];
        rows.into_iter().for_each(|(row, destination)| by_destination[destination].push(row as u32));
        // The first part's empty packets wake every part, and give it the types of the columns.
        for (rows, destination) in
            by_destination.into_iter().zip(0..).filter(|(rows, _)| !rows.is_empty() || self.part == 0)
        {
            self.memory().proceed()?;
            let rows = hil_columns::encode_all(&take_all(columns, &UInt32Array::from(rows))?)?;
            self.outbox.push(Packet { destination, table: table as u32, sender: self.part as u32, rows });
        }
        Ok(())
    }

    /// Adds a batch to a table of the results.
    pub fn keep_batch(&mut self, table: usize, batch: &[Chunk]) -> Result<()> {
        let batch = batch.iter().map(|chunk| self.shelving.memory.keep(chunk.load()?)).try_collect()?;
        self.table(table).push(batch);
        Ok(())
    }

    /// The same, for one whose chunks may be in the work folder already.
    pub fn keep_stored(&mut self, table: usize, batch: &[Chunk]) -> Result<()> {
        let keep = |chunk: &Chunk| match chunk.recipe::<SharedChunk>() {
            Some(_) => Ok(chunk.clone()),
            None => self.shelving.memory.keep(chunk.load()?),
        };
        let batch = batch.iter().map(keep).try_collect()?;
        self.table(table).push(batch);
        Ok(())
    }

    fn table(&mut self, table: usize) -> &mut Vec<Batch> {
        self.kept.resize(self.kept.len().max(table + 1), Vec::new());
        &mut self.kept[table]
    }

    /// Adds these rows of `columns`, as one batch.
    pub fn keep_rows(&mut self, table: usize, columns: &[ArrayRef], rows: &UInt32Array) -> Result<()> {
        self.keep_batch(table, &take_all(columns, rows)?.into_iter().map(Chunk::from).collect_vec())
    }

    pub fn keep(&mut self, table: usize, columns: &[ArrayRef]) -> Result<()> {
        let batches = (0..columns[0].len() as u32).chunks(self.sizing.batch_rows);
        batches.into_iter().try_for_each(|rows| self.keep_rows(table, columns, &rows.collect()))
    }

    /// Rows that [`Self::shelving`] has made, and which so are never all held.
    pub fn keep_shelved(&mut self, rows: Rows) {
        self.table(0).extend(rows.batches);
    }

    /// Something small for the driver.
    pub fn note(&mut self, note: &impl Serialize) -> Result<()> {
        wire::encode(note).map(|bytes| self.note = bytes)
    }
}
