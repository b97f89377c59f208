//! What stages do. Each file has one step: the driver's jobs for it, and the work of their tasks.

mod bags;
mod blocks;
mod components;
mod counts;
mod entities;
mod fetch;
mod files;
mod fuse;
mod learn;
mod leaves;
mod link;
mod neighbours;
mod pairs;
mod records;
mod relational;
mod route;
mod score;
mod sort;
mod unite;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use hil_transform::failure::Result;
pub(crate) use link::RemoteLinker;
use serde::{Deserialize, Serialize};

use super::task::Task;

macro_rules! works {
    ($($module:ident::{$($name:ident),+}),+ $(,)?) => {
        #[derive(Serialize, Deserialize)]
        pub(super) enum Work {
            $($($name(Box<$module::$name>),)+)+
        }

        impl Work {
            pub fn run(&self, task: &mut Task) -> Result<()> {
                match self {
                    $($(Self::$name(work) => work.run(task),)+)+
                }
            }
        }

        $($(impl From<$module::$name> for Work {
            fn from(work: $module::$name) -> Self {
                Self::$name(Box::new(work))
            }
        })+)+
    };
}

works! {
    bags::{FillBags},
    blocks::{DeriveBlocks, FindBlocks, SendEntries},
    components::{LargeStar, SendEdges, SmallStar},
    counts::{CountValues, ScanChunks, SendValues},
    entities::{ClusterComponents},
    fetch::{Answer, Place},
    files::{EncodeParts, ReadFiles},
    fuse::{FindLeaders, FuseGroups},
    learn::{Learn},
    neighbours::{FindNearest, ListPairs, SlideWindow},
    pairs::{EnforceCardinality, OrderPairs},
    records::{FindRepeat},
    relational::{Aggregation, Joining, RunPipeline, Store},
    route::{Dispatch, SampleKeys},
    score::{ScorePieces, SendRows, SendPostings},
    sort::{Rank, Sort},
    unite::{FindNulls, UniteRows},
}

/// The values of a column of integers that has no null.
fn ints(column: &ArrayRef) -> &[i64] {
    column.as_primitive::<Int64Type>().values()
}

fn int_column(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

/// Spreads numbers evenly over parts, whatever their pattern.
fn part_of(number: i64, parts: usize) -> usize {
    (xxhash_rust::xxh3::xxh3_64(&number.to_le_bytes()) % parts as u64) as usize
}

/// Numbers some of all rows or records afresh from 0, in the same order.
struct Renumbering(Vec<i64>);

impl Renumbering {
    fn of(numbers: impl IntoIterator<Item = i64>) -> Self {
        let mut numbers: Vec<i64> = numbers.into_iter().collect();
        numbers.sort_unstable();
        numbers.dedup();
        Self(numbers)
    }

    /// Of one that it has.
    fn inner(&self, number: i64) -> u32 {
        self.0.partition_point(|&other| other < number) as u32
    }

    fn outer(&self, inner: u32) -> i64 {
        self.0[inner as usize]
    }
}
