//! Connected components by rounds of joins: the alternating algorithm of Kiveris and others (2014).

use arrow::array::ArrayRef;
use hil_engine::operators::link::StoredRecords;
use hil_engine::rows::Rows;
use hil_transform::failure::Result;
use hil_transform::types::Type;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::route::Route;
use super::{int_column, ints};
use crate::job::{Remote, Stage};
use crate::task::Task;

type Edge = (i64, i64);

fn distinct(edges: impl Iterator<Item = Edge>) -> Vec<Edge> {
    edges.filter(|(a, b)| a != b).sorted_unstable().dedup().collect()
}

fn edges(columns: &[ArrayRef]) -> impl Iterator<Item = Edge> {
    ints(&columns[0]).iter().copied().zip(ints(&columns[1]).iter().copied())
}

fn columns(edges: &[Edge]) -> [ArrayRef; 2] {
    [int_column(edges.iter().map(|edge| edge.0)), int_column(edges.iter().map(|edge| edge.1))]
}

/// Sends each edge to both its ends.
#[derive(Serialize, Deserialize)]
pub(crate) struct SendEdges;

impl SendEdges {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let both_ways = distinct(edges(&task.own(0)?).flat_map(|(a, b)| [(a, b), (b, a)]));
        Route::Number(0).send(task, 0, &columns(&both_ways))
    }
}

/// Each node joins its larger neighbours to its least. Notes whether its nodes were all in stars already.
#[derive(Serialize, Deserialize)]
pub(crate) struct LargeStar;

impl LargeStar {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (all, mut joined, mut are_stars) = (distinct(edges(&task.received(0)?)), Vec::new(), true);
        for own in all.chunk_by(|a, b| a.0 == b.0) {
            let (node, least) = own[0];
            are_stars &= node < least || own.len() == 1;
            joined.extend(own.iter().filter(|edge| edge.1 > node).map(|edge| (edge.1, least.min(node))));
        }
        task.note(&are_stars)?;
        Route::Number(0).send(task, 0, &columns(&joined))
    }
}

/// Each node joins itself and its smaller neighbours to the least of those.
#[derive(Serialize, Deserialize)]
pub(crate) struct SmallStar;

impl SmallStar {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let all = distinct(edges(&task.received(0)?));
        let joined = all
            .chunk_by(|a, b| a.0 == b.0)
            .flat_map(|edges| edges.iter().map(|edge| (edge.1, edges[0].1)).chain([edges[0]]));
        task.keep(0, &columns(&distinct(joined)))
    }
}

impl Remote {
    /// For each record, the least one in its component; null if `edges` join it to no other.
    pub(super) fn roots(&self, mut edges: Rows, records: &StoredRecords) -> Result<Rows> {
        loop {
            let parts = self.parts(&[&edges]);
            let send = Stage::over(SendEdges, &[&edges], parts);
            let [_, large, small] =
                self.run([send, Stage::receiving(LargeStar, parts), Stage::receiving(SmallStar, parts)])?;
            edges = small.rows(0, &[Type::Int, Type::Int]);
            if large.notes::<bool>()?.into_iter().all(|are_stars| are_stars) {
                return self.scatter(&Rows::chain([edges.only([1, 1]), edges]), &self.layout_of(records));
            }
        }
    }
}
