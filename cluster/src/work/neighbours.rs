//! The pairs of `nearest` and `window`, as blocks of two.

use hil_columns::batch_len;
use hil_engine::operators::features::PortableColumns;
use hil_engine::rows::Rows;
use hil_matcher::blocking::{Key, KeyKind, Role, parted, sort_unordered};
use hil_matcher::program::Operand;
use hil_transform::expr::{Direction, Expr};
use hil_transform::failure::Result;
use hil_transform::plan::{Pipeline, RowOperator};
use hil_transform::types::Type;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::blocks::keep_blocks;
use super::link::{Sides, ids, operands};
use super::route::Route;
use super::{int_column, ints};
use crate::job::{Remote, Stage, split};
use crate::task::Task;

/// Each part builds the whole index, which costs about as much as searching for this share of the rows.
const MOST_SEARCHERS: usize = 16;

fn send_pairs(task: &mut Task, mut pairs: Vec<(u32, u32)>) -> Result<()> {
    sort_unordered(&mut pairs);
    let columns =
        [int_column(pairs.iter().map(|pair| pair.0.into())), int_column(pairs.iter().map(|pair| pair.1.into()))];
    Route::Number(0).send(task, 0, &columns)
}

/// Every part has all rows, and searches for one run of them.
#[derive(Serialize, Deserialize)]
pub(crate) struct FindNearest {
    portable: PortableColumns,
    columns: Vec<(usize, usize)>,
    count: usize,
    /// How many rows, from the first, are searched for.
    searched: usize,
    parts: usize,
}

impl FindNearest {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (features, [_, records]) = (self.portable.with_rows(&task.own, task.memory()), ids(&task.own)?);
        let [start, end] = [task.part, task.part + 1].map(|part| part * self.searched / self.parts);
        send_pairs(task, parted::nearest(&self.columns, self.count, &features.tables(), &records, start..end)?)
    }
}

/// It has a run of the rows in order, and enough of those that follow.
#[derive(Serialize, Deserialize)]
pub(crate) struct SlideWindow {
    width: usize,
    /// Where the second table starts, if there is one.
    split: Option<usize>,
}

impl SlideWindow {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (own, following) = (task.own(0)?.remove(0), task.own(1)?.remove(0));
        let rows = ints(&own).iter().chain(ints(&following)).map(|&row| row as u32).collect_vec();
        let is_pair =
            |&(a, b): &(u32, u32)| self.split.is_none_or(|split| ((a as usize) < split) != ((b as usize) < split));
        let after = |place: usize| {
            rows[place + 1..].iter().take(self.width).map({
                let a = rows[place];
                move |&b| (a, b)
            })
        };
        send_pairs(task, (0..own.len()).flat_map(after).filter(is_pair).collect())
    }
}

/// Keeps each pair that it is sent, once. The lower row takes the left, as it must across two tables.
#[derive(Serialize, Deserialize)]
pub(crate) struct ListPairs;

impl ListPairs {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let columns = task.received(0)?;
        let mut pairs = ints(&columns[0]).iter().zip(ints(&columns[1])).map(|(&a, &b)| (a as u32, b as u32)).collect();
        sort_unordered(&mut pairs);
        keep_blocks(task, pairs.into_iter().map(|(a, b)| [(a, Role::Left), (b, Role::Right)]))
    }
}

impl Remote {
    /// As the members of [`Blocks`](super::blocks::Blocks).
    pub(super) fn neighbours(&self, key: &Key, sides: &Sides) -> Result<Rows> {
        let rows = sides.sizes().total_rows();
        let (find, each) = match key.kind {
            KeyKind::Window(width) => (self.windows(key, width, sides)?, width),
            KeyKind::Nearest(count) | KeyKind::NearestRight(count) => {
                let (portable, tables) = sides.portable(&operands([key]));
                let searched = if key.kind == KeyKind::Nearest(count) { rows } else { sides.sizes().left };
                let parts = (4 * searched).div_ceil(self.sizing().part_rows).clamp(1, MOST_SEARCHERS);
                let work = FindNearest { portable, columns: key.parts.clone(), count, searched, parts };
                (Stage::with(work, vec![tables; parts]), count)
            }
            KeyKind::Exact { .. } => return Ok(Rows::empty([Type::Int])),
        };
        let parts = Self::allowed((rows * each.min(rows)).div_ceil(self.sizing().part_pairs as usize));
        let [_, listed] = self.run([find, Stage::receiving(ListPairs, parts)])?;
        Ok(listed.rows(0, &[Type::Int]))
    }

    fn windows(&self, key: &Key, width: usize, sides: &Sides) -> Result<Stage> {
        let table = |side| {
            let column =
                |&(left, right): &(usize, usize)| sides.column(Operand { side, column: [left, right][side as usize] });
            key.parts.iter().map(column).fold(sides.ids(side), Rows::beside)
        };
        let rows = Rows::chain(sides.all().map(table));
        let keys = 2..rows.types.len();
        let filled = Expr::conjunction(keys.clone().map(|key| rows.expr(key).null_test().negated()).collect());
        let filled =
            self.run_pipeline(&rows, &Pipeline(filled.into_iter().map(RowOperator::Filter).collect()), &rows.types)?;
        let order =
            keys.chain([1]).map(|slot| (slot, Direction { descending: false, nulls_first: true })).collect_vec();
        let sorted = self.sort_ranges(&filled, &order, None)?.only([0]);
        let mut rest = &sorted.batches[..];
        let part = |run: Rows| {
            rest = &rest[run.batches.len()..];
            let needed = rest
                .iter()
                .scan(0, |rows, batch| (std::mem::replace(rows, *rows + batch_len(batch)) < width).then_some(batch));
            vec![run, Rows { types: vec![Type::Int], batches: needed.cloned().collect() }]
        };
        let parts = split(&sorted, self.parts(&[&sorted])).into_iter().map(part).collect();
        Ok(Stage::with(SlideWindow { width, split: sides.sizes().right.map(|_| sides.sizes().left) }, parts))
    }
}
