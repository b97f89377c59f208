//! A cluster as the engine's backend. Each step is in a file of `work`.

use hil_columns::Batch;
use hil_engine::operators::bags::Bagging;
use hil_engine::operators::entities::EntityBuilder;
use hil_engine::operators::fuse::Fuser;
use hil_engine::operators::unite::Unite;
use hil_engine::scan::Scanner;
use hil_engine::{Backend, Linker, Repeat, Rows};
use hil_transform::expr::Direction;
use hil_transform::failure::Result;
use hil_transform::plan::{Aggregated, Join, Pipeline};
use hil_transform::types::Type;

use crate::job::Remote;
use crate::work::RemoteLinker;

impl Backend for Remote {
    fn store(&self, rows: &Rows) -> Result<Rows> {
        self.store_rows(rows)
    }

    fn pipeline(&self, rows: &Rows, pipeline: &Pipeline, types: &[Type]) -> Result<Rows> {
        self.run_pipeline(rows, pipeline, types)
    }

    fn join(&self, join: &Join, sides: [&Rows; 2]) -> Result<Rows> {
        self.join_parts(join, sides)
    }

    fn aggregate(&self, rows: &Rows, keys: usize, aggregates: &[Aggregated]) -> Result<Rows> {
        self.aggregate_parts(rows, keys, aggregates)
    }

    fn sort(&self, rows: &Rows, keys: &[(usize, Direction)], limit: Option<usize>) -> Result<Rows> {
        self.sort_ranges(rows, keys, limit)
    }

    fn fetch(&self, rows: &Rows, numbers: &Rows, first: i64) -> Result<Rows> {
        self.fetch_rows(rows, numbers, first)
    }

    fn bags(&self, bagging: &Bagging, inputs: &[Rows]) -> Result<Rows> {
        self.fill_bags(bagging, inputs)
    }

    fn unite(&self, unite: &Unite, rows: &Rows) -> Result<Vec<Batch>> {
        self.unite_parts(unite, rows)
    }

    fn fuse(&self, fuser: &Fuser, rows: &Rows) -> Result<(Vec<Batch>, Vec<Batch>)> {
        self.fuse_groups(fuser, rows)
    }

    fn scanner(&self) -> Scanner {
        let remote = self.clone();
        Scanner::remote(move |scan, rows| remote.scan_chunks(scan, rows))
    }

    fn first_repeat(&self, texts: &Rows) -> Result<Option<Repeat>> {
        self.find_repeat(texts)
    }

    fn shared_values(&self, rows: &Rows) -> Result<Vec<(u64, i64)>> {
        self.count_shared_values(rows)
    }

    fn linker(&self, sides: &[Rows], is_join: bool) -> Result<Box<dyn Linker>> {
        Ok(Box::new(RemoteLinker::new(self, sides, is_join)?))
    }

    fn entities(&self, builder: &EntityBuilder, records: &Rows) -> Result<Rows> {
        self.build_entities(builder, records)
    }
}
