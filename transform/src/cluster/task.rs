//! The executor's side: one part of one stage. It may run more than once, and then gives the same again.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::{Array, ArrayRef, UInt32Array};
use hil_lang::Diagnostic;
use hil_storage::held::{self, Batch, Cancellation, Chunk, Memory, Shelf, Shelved, Slot, WorkFolder, batch_len};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::parcel::Parcel;
use super::work::Work;
use super::{Sizing, wire};
use crate::expr::Expr;
use crate::failure::{Failure, Result};
use crate::operators::take_all;
use crate::plan::{Engine, Plan};
use crate::reading::{Counted, Tally};
use crate::rows::Rows;
use crate::runner::Runner;
use crate::script::Job;
use crate::types::Type;

/// The file that has a stage's [`Description`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StageName {
    pub folder: PathBuf,
    pub file: String,
}

impl StageName {
    pub fn receipt(&self, part: usize) -> String {
        format!("{}-part-{part}", self.file)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Description {
    /// With the expressions of the parts' tables.
    pub work: Slot,
    pub parts: Vec<Slot>,
    /// The parts of the next stage.
    pub destinations: usize,
    pub sizing: Sizing,
}

/// What a part leaves in the work folder for the driver, which so needs nothing of an executor that has gone.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Receipt {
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
pub(super) struct Packets {
    pub received: usize,
    pub sent: usize,
}

/// Rows of one table, from a part of one stage to a part of the next.
#[derive(Clone)]
pub(super) struct Packet {
    pub destination: u32,
    pub table: u32,
    pub sender: u32,
    pub rows: Vec<u8>,
}

pub(super) struct Task<'a> {
    pub runner: &'a Runner<'a>,
    pub part: usize,
    pub own: Vec<Rows>,
    pub destinations: usize,
    pub sizing: Sizing,
    /// How many it has scored.
    pub pairs: u64,
    /// In the order of their tables and senders.
    inbox: Vec<Packet>,
    outbox: Vec<Packet>,
    shelving: Memory,
    kept: Vec<Vec<Batch>>,
    note: Vec<u8>,
}

/// A process that runs tasks.
#[derive(Clone, Debug)]
pub(super) struct Worker {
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
        let (started, shelf) = (Instant::now(), Shelf::new(WorkFolder::open(&stage.folder)?));
        let description = shelf.folder().get(&stage.file).map_err(|cause| self.cannot_see(stage, cause))?;
        let Description { work, parts, destinations, sizing } = wire::decode(&description)?;
        let job = Job { memory: Memory::default().until(stop), ..Job::default() };
        inbox.sort_by_key(|packet| (packet.table, packet.sender));
        // When Ballista runs a stage again for a lost executor, it delivers what the others had sent twice.
        inbox.dedup_by_key(|packet| (packet.table, packet.sender));
        let perform = |engine: &Engine| {
            let (tally, work) = (Tally::default(), shelf.find(work).bytes()?);
            let (work, exprs): (Work, Vec<Arc<Expr>>) = tally.serve(|| wire::decode(&work))?;
            let parcels: Vec<Parcel> = wire::decode(&shelf.find(parts[part].clone()).bytes()?)?;
            let own = parcels.into_iter().map(|parcel| parcel.unpack(&shelf, &exprs)).collect::<Result<_>>()?;
            let (runner, shelving) = (&Runner::new(&job, Some(engine), &tally), job.memory.clone().on(&shelf));
            let (pairs, outbox, kept, note) = Default::default();
            let mut task = Task { runner, part, own, destinations, sizing, pairs, inbox, outbox, shelving, kept, note };
            work.run(&mut task)?;
            shelf.flush()?;
            let slots =
                |batch: &Batch| (batch_len(batch), batch.iter().filter_map(Chunk::recipe).map(Shelved::slot).collect());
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
            shelf.folder().put(&stage.receipt(part), wire::encode(&receipt)?.into())?;
            Ok(task.outbox)
        };
        let sent = Engine::run(if parts.len() == 1 { self.threads.get() } else { 1 }, &job.memory, true, perform);
        shelf.folder().leave();
        sent.flatten()
    }

    fn cannot_see(&self, stage: &StageName, cause: hil_storage::Error) -> Failure {
        let (name, folder) = (&self.name, stage.folder.display());
        let error =
            Diagnostic::error(format!("the executor {name} cannot see the work folder {folder}: {}", cause.message));
        let hint = "`--work` must name a folder that is at one path on every machine, or a place in S3 or HDFS";
        cause.hint.into_iter().fold(error, Diagnostic::hint).hint(hint).into()
    }
}

impl Task<'_> {
    pub fn memory(&self) -> &Memory {
        self.runner.memory()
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
        let batches: Vec<_> = packets.map(|packet| held::decode_all(std::mem::take(&mut packet.rows))).try_collect()?;
        let first = batches.first().ok_or_else(|| Failure::internal("a table was not sent"))?;
        let whole = |(column, values): (usize, &ArrayRef)| {
            Ok(held::whole(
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
            self.runner.memory().proceed()?;
            let rows = held::encode_all(&take_all(columns, &UInt32Array::from(rows))?)?;
            self.outbox.push(Packet { destination, table: table as u32, sender: self.part as u32, rows });
        }
        Ok(())
    }

    /// Adds a batch to a table of the results.
    pub fn keep_batch(&mut self, table: usize, batch: &[Chunk]) -> Result<()> {
        let batch = batch.iter().map(|chunk| self.shelving.keep(chunk.load()?)).try_collect()?;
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

    /// Its rows are never all held.
    pub fn keep_plan(&mut self, plan: &Plan) -> Result<()> {
        let engine = self.runner.engine.ok_or_else(|| Failure::internal("a task has no engine"))?;
        let rows = engine.collect(plan, &self.shelving)?;
        self.table(0).extend(rows.batches);
        Ok(())
    }

    /// Something small for the driver.
    pub fn note(&mut self, note: &impl Serialize) -> Result<()> {
        wire::encode(note).map(|bytes| self.note = bytes)
    }
}
