//! Where the work on rows is done: on this machine, or on a cluster. No result depends on which.

use hil_columns::Batch;
use hil_matcher::program::Program;
use hil_model::Learned;
use hil_transform::expr::Direction;
use hil_transform::failure::Result;
use hil_transform::plan::{Aggregated, Join, Pipeline};
use hil_transform::types::Type;

use crate::operators::bags::Bagging;
use crate::operators::entities::EntityBuilder;
use crate::operators::features::LinkColumns;
use crate::operators::fuse::Fuser;
use crate::operators::link::{Aim, Learning, Match, Matched};
use crate::operators::unite::Unite;
use crate::rows::Rows;
use crate::scan::Scanner;

/// A text, with the numbers from 1 of its first two rows.
pub type Repeat = (String, usize, usize);

/// Most methods do what the plan's operator of that name says.
pub trait Backend {
    /// Works out every column, and keeps it in the same batches.
    fn store(&self, rows: &Rows) -> Result<Rows>;
    /// `types` are those of the result.
    fn pipeline(&self, rows: &Rows, pipeline: &Pipeline, types: &[Type]) -> Result<Rows>;
    fn join(&self, join: &Join, sides: [&Rows; 2]) -> Result<Rows>;
    fn aggregate(&self, rows: &Rows, keys: usize, aggregates: &[Aggregated]) -> Result<Rows>;
    fn sort(&self, rows: &Rows, keys: &[(usize, Direction)], limit: Option<usize>) -> Result<Rows>;
    /// The rows that have `numbers`, which count from `first`, in batches as long as theirs.
    fn fetch(&self, rows: &Rows, numbers: &Rows, first: i64) -> Result<Rows>;
    fn bags(&self, bagging: &Bagging, inputs: &[Rows]) -> Result<Rows>;
    fn unite(&self, unite: &Unite, rows: &Rows) -> Result<Vec<Batch>>;
    /// The report, and the lineage if that is wanted too.
    fn fuse(&self, fuser: &Fuser, rows: &Rows) -> Result<(Vec<Batch>, Vec<Batch>)>;
    fn scanner(&self) -> Scanner;
    /// The first of `texts` to occur again.
    fn first_repeat(&self, texts: &Rows) -> Result<Option<Repeat>>;
    /// From values, sources and keys: the hashes of the values that several records hold, with their counts.
    fn shared_values(&self, rows: &Rows) -> Result<Vec<(u64, i64)>>;
    /// Numbers the records of one or two tables.
    fn linker(&self, sides: &[Rows], is_join: bool) -> Result<Box<dyn Linker>>;
    fn entities(&self, builder: &EntityBuilder, records: &Rows) -> Result<Rows>;
}

/// The records of a link. What it works out to weigh them serves the link too, and any other with the same columns.
pub trait Linker {
    /// The program with all that its `compare` takes from the data.
    fn weigh(
        &self,
        link: &Match,
        columns: LinkColumns,
        learning: Option<&Learning>,
    ) -> Result<(Program, Option<Learned>)>;
    fn link(&self, link: &Match, columns: LinkColumns, aim: Aim) -> Result<Matched>;
}
