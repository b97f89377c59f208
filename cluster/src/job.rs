//! The driver's side of a job: cutting tables into parts, describing stages, and reading what they left.

use std::sync::PoisonError;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use hil_columns::{Batch, Chunk, Memory, batch_len};
use hil_engine::rows::Rows;
use hil_transform::failure::{Failure, Result, in_order};
use hil_transform::reading::Tally;
use hil_transform::types::Type;
use hil_transform::wire;
use itertools::Itertools;
use rayon::prelude::*;
use serde::de::DeserializeOwned;

use super::rows_ref::{self, Packer};
use super::task::{Description, Packets, Receipt, StageName};
use super::work::Work;
use super::{Cluster, Sizing};

/// Each part of a stage sends to each of the next, so past this many, parts grow instead.
const MAX_PARTS: usize = 2048;

/// A cluster, as one run uses it.
#[derive(Clone)]
pub struct Remote {
    cluster: Cluster,
    memory: Memory,
    tally: Tally,
}

pub(crate) struct Stage {
    work: Work,
    /// The tables of each.
    parts: Vec<Vec<Rows>>,
}

impl Stage {
    /// Each part has a run of the batches of each table.
    pub fn over(work: impl Into<Work>, tables: &[&Rows], parts: usize) -> Self {
        let mut runs = tables.iter().map(|rows| split(rows, parts).into_iter()).collect_vec();
        Self::with(work, (0..parts).map(|_| runs.iter_mut().filter_map(Iterator::next).collect()).collect())
    }

    pub fn with(work: impl Into<Work>, parts: Vec<Vec<Rows>>) -> Self {
        Self { work: work.into(), parts }
    }

    /// Its parts have only what they are sent.
    pub fn receiving(work: impl Into<Work>, parts: usize) -> Self {
        Self::with(work, vec![Vec::new(); parts])
    }
}

/// Into runs of batches with about as many rows each.
pub(crate) fn split(rows: &Rows, parts: usize) -> Vec<Rows> {
    let (mut runs, total, mut start) = (vec![Rows::empty(rows.types.clone()); parts], rows.len() + 1, 0);
    for batch in &rows.batches {
        runs[start * parts / total].batches.push(batch.clone());
        start += batch_len(batch);
    }
    runs
}

/// What the parts of one stage have left, in their order.
#[derive(Default)]
pub(crate) struct Done {
    /// By part, and then by table.
    kept: Vec<Vec<Vec<Batch>>>,
    notes: Vec<Vec<u8>>,
}

impl Done {
    pub fn parts(&self, table: usize, types: &[Type]) -> impl Iterator<Item = Rows> {
        let own = move |kept: &Vec<Vec<Batch>>| kept.get(table).cloned().unwrap_or_default();
        self.kept.iter().map(move |kept| Rows { types: types.to_vec(), batches: own(kept) })
    }

    pub fn batches(&self, part: usize, table: usize) -> Vec<Batch> {
        self.kept[part].get(table).cloned().unwrap_or_default()
    }

    pub fn rows(&self, table: usize, types: &[Type]) -> Rows {
        Rows { types: types.to_vec(), batches: self.parts(table, types).flat_map(|part| part.batches).collect() }
    }

    pub fn notes<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        self.notes.iter().map(|note| wire::decode(note)).collect()
    }
}

impl Remote {
    /// `tally` gets the warnings of executors.
    pub fn new(cluster: &Cluster, memory: &Memory, tally: &Tally) -> Self {
        Self { cluster: cluster.clone(), memory: memory.clone(), tally: tally.clone() }
    }

    pub(crate) fn memory(&self) -> &Memory {
        &self.memory
    }

    pub(crate) fn sizing(&self) -> Sizing {
        self.cluster.0.sizing
    }

    /// How many parts these tables call for together.
    pub(crate) fn parts(&self, tables: &[&Rows]) -> usize {
        let Sizing { part_rows, part_bytes, .. } = self.sizing();
        let rows: usize = tables.iter().map(|rows| rows.len()).sum();
        let bytes: usize = tables.iter().flat_map(|rows| rows.batches.iter().flatten()).map(rows_ref::bytes).sum();
        Self::allowed(rows.div_ceil(part_rows).max(bytes.div_ceil(part_bytes)))
    }

    pub(crate) fn allowed(parts: usize) -> usize {
        parts.clamp(1, MAX_PARTS)
    }

    /// A job of one stage.
    pub(crate) fn map(&self, work: impl Into<Work>, tables: &[&Rows]) -> Result<Done> {
        let [done] = self.run([Stage::over(work, tables, self.parts(tables))])?;
        Ok(done)
    }

    pub(crate) fn run<const N: usize>(&self, stages: [Stage; N]) -> Result<[Done; N]> {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let (shared, job) = (self.cluster.shared(), NEXT.fetch_add(1, Relaxed));
        let (mut named, mut lent) = (Vec::new(), Vec::new());
        for (place, Stage { work, parts }) in stages.iter().enumerate() {
            let (mut packer, mut shelved) = (Packer::new(shared), Vec::new());
            for tables in parts {
                let rows_refs = tables.iter().map(|rows| packer.pack(rows)).collect::<Result<Vec<_>>>()?;
                shelved.push(shared.put(&wire::encode(&rows_refs)?)?);
            }
            let work = shared.put(&wire::encode(&(work, &packer.exprs))?)?;
            let description = Description {
                work: work.slot(),
                parts: shelved.iter().map(|part| part.slot()).collect(),
                destinations: stages.get(place + 1).map_or(0, |next| next.parts.len()),
                sizing: self.sizing(),
            };
            let name = StageName { folder: shared.folder().path(), file: format!("job-{job}-stage-{place}") };
            shared.folder().put(&name.file, wire::encode(&description)?.into())?;
            named.push((name, parts.len()));
            lent.push((work, shelved, packer.shelved));
        }
        shared.flush()?;
        self.cluster.0.scheduler.run(&named, &self.memory)?;
        let (mut done, mut sent) = (std::array::from_fn(|_| Done::default()), 0);
        for (done, (name, parts)) in done.iter_mut().zip(&named) {
            let read = |part| self.take_receipt(&name.receipt(part));
            let packets: Vec<Packets>;
            (done.kept, done.notes, packets) =
                in_order((0..*parts).into_par_iter().map(read))?.into_iter().multiunzip();
            let received: usize = packets.iter().map(|packets| packets.received).sum();
            if received != sent {
                return Err(Failure::internal(format!("the cluster delivered {received} packets of rows, of {sent}")));
            }
            sent = packets.iter().map(|packets| packets.sent).sum();
            shared.folder().discard(&name.file);
        }
        Ok(done)
    }

    /// The tables that a part has kept, its note, and its counts.
    fn take_receipt(&self, file: &str) -> Result<(Vec<Vec<Batch>>, Vec<u8>, Packets)> {
        let shared = self.cluster.shared();
        let receipt: Receipt = wire::decode(&shared.folder().get(file)?)?;
        shared.folder().discard(file);
        self.tally.add(receipt.counted);
        let chunks = |(rows, slots): (usize, Vec<_>)| {
            slots.into_iter().map(|slot| Chunk::following(rows, shared.find(slot))).collect()
        };
        let kept: Vec<Vec<Batch>> =
            receipt.kept.into_iter().map(|table| table.into_iter().map(chunks).collect()).collect();

        let mut usage = self.cluster.0.usage.lock().unwrap_or_else(PoisonError::into_inner);
        let own = usage.entry(receipt.executor).or_default();
        own.shuffled_bytes += receipt.sent_bytes;
        own.written_bytes += kept.iter().flatten().flatten().map(rows_ref::bytes).sum::<usize>() as u64;
        (own.tasks, own.pairs, own.busy) = (own.tasks + 1, own.pairs + receipt.pairs, own.busy + receipt.busy);
        Ok((kept, receipt.note, receipt.packets))
    }
}
