//! For tests: a cluster's work in this process, cut so finely that a few rows make several parts.

use std::num::NonZeroUsize;

use hil_columns::Memory;
use hil_transform::failure::Result;
use itertools::Itertools;

use super::task::{Packet, StageName, Worker};
use super::{Cluster, Scheduler, Sizing};

struct InTurn(Worker);

impl Scheduler for InTurn {
    fn run(&self, stages: &[(StageName, usize)], memory: &Memory) -> Result<()> {
        let mut sent: Vec<Packet> = Vec::new();
        for (stage, parts) in stages {
            // Some arrive twice, as they do after an executor is lost.
            sent.extend(sent.iter().step_by(3).cloned().collect_vec());
            let mut inboxes = sent.drain(..).into_group_map_by(|packet| packet.destination as usize);
            // Backwards, since nothing may depend on the order.
            for part in (0..*parts).rev() {
                sent.extend(self.0.run(
                    stage,
                    part,
                    inboxes.remove(&part).unwrap_or_default(),
                    memory.cancellation(),
                )?);
            }
        }
        Ok(())
    }
}

impl Cluster {
    /// With parts of about `part_rows`.
    pub fn in_process(part_rows: usize) -> std::result::Result<Self, Vec<hil_lang::Diagnostic>> {
        let sizing = Sizing {
            batch_rows: part_rows.div_ceil(2),
            part_rows,
            part_bytes: usize::MAX,
            part_pairs: 4 * part_rows as u64,
            piece_rows: part_rows.isqrt() + 1,
        };
        let worker = Worker { name: "in_process".to_owned(), threads: NonZeroUsize::MIN };
        Self::new(Box::new(InTurn(worker)), None, sizing).map_err(|failure| failure.0)
    }
}
