//! Scoring the pairs of blocks. Each block, or piece of a large one, goes to one part with what its rows need.
//!
//! A row takes along the list of all its blocks, by which a part knows the pairs that an earlier block has.

use hil_engine::operators::features::PortableColumns;
use hil_engine::rows::Rows;
use hil_matcher::blocking::Candidates;
use hil_matcher::blocking::parted::{self, Member};
use hil_matcher::program::Program;
use hil_matcher::{Link, Linked, link_unordered};
use hil_transform::arrays;
use hil_transform::failure::Result;
use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

use super::blocks::{Blocks, packed, read_blocks, unpacked};
use super::link::{Sides, ids};
use super::pairs::{self, Pair};
use super::route::{Owners, Route};
use super::{Renumbering, int_column, ints, part_of, records};
use crate::job::{Done, Remote, Stage};
use crate::task::Task;

/// Blocks of up to so many rows go where their first row says. Duplicates share several, and so travel once.
const SMALL_BLOCK: usize = 32;

const NOWHERE: i64 = -1;

/// A row's place in a piece of a block.
struct Posting {
    row: i64,
    /// The block's id, and the row's role in it.
    block: i64,
    /// The piece's number, and the row's role in that.
    piece: i64,
    /// The part that scores the piece.
    scorer: i64,
}

/// It has blocks, and tells the owners of their rows where those are wanted.
#[derive(Serialize, Deserialize)]
pub(crate) struct SendPostings {
    owners: Owners,
    scorers: usize,
    /// Blocks before this one are not scored.
    first: i64,
}

impl SendPostings {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (own, mut postings, mut place) = (task.own(0)?, Vec::new(), 0);
        for block in read_blocks(&own[0]) {
            let (id, roles) = (ints(&own[1])[place], block.iter().sorted_unstable().collect_vec());
            let role_of = |row: u32| roles[roles.partition_point(|member| member.0 < row)].1;
            place += block.len();
            for (piece, number) in parted::pieces(&block, task.sizing.piece_rows).into_iter().zip(0_i64..) {
                let seed = if block.len() <= SMALL_BLOCK.min(task.sizing.piece_rows) {
                    roles[0].0.into()
                } else {
                    id + (number << 40)
                };
                let scorer = if id < self.first { NOWHERE } else { part_of(seed, self.scorers) as i64 };
                let posting = |(row, role): Member| Posting {
                    row: row.into(),
                    block: packed(id, role_of(row)),
                    piece: packed(number, role),
                    scorer,
                };
                postings.extend(piece.into_iter().map(posting));
            }
        }
        Route::Owner(0, self.owners.clone()).send(task, 0, &Posting::columns(&postings))
    }
}

impl Posting {
    fn columns(postings: &[Self]) -> [arrow::array::ArrayRef; 4] {
        let fields: [fn(&Self) -> i64; 4] =
            [|posting| posting.row, |posting| posting.block, |posting| posting.piece, |posting| posting.scorer];
        fields.map(|field| int_column(postings.iter().map(field)))
    }

    fn received(task: &mut Task) -> Result<Vec<Self>> {
        let columns = task.received(0)?;
        let postings = izip!(ints(&columns[0]), ints(&columns[1]), ints(&columns[2]), ints(&columns[3]));
        Ok(postings.map(|(&row, &block, &piece, &scorer)| Self { row, block, piece, scorer }).collect())
    }
}

/// Passes the postings on, and then sends the rows of each table that have any, with their blocks as one more column.
#[derive(Serialize, Deserialize)]
pub(crate) struct SendRows;

impl SendRows {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let mut postings = Posting::received(task)?;
        postings.sort_unstable_by_key(|posting| (posting.row, posting.block));
        let scorers = |postings: &[Posting]| {
            postings
                .iter()
                .map(|posting| posting.scorer)
                .enumerate()
                .filter(|placed| placed.1 != NOWHERE)
                .map(|(place, part)| (place, part as usize))
                .collect_vec()
        };
        task.send(0, &Posting::columns(&postings), scorers(&postings))?;
        let mut rest = &postings[..];
        for table in 0..task.own.len() {
            let (mut columns, mut blocks, mut lengths, mut wanted) =
                (task.own(table)?, Vec::new(), Vec::new(), Vec::new());
            for (place, &row) in ints(&columns[0]).iter().enumerate() {
                let (own, before) =
                    (&rest[..rest.iter().take_while(|posting| posting.row == row).count()], blocks.len());
                rest = &rest[own.len()..];
                blocks.extend(own.iter().map(|posting| posting.block).dedup());
                lengths.push(blocks.len() - before);
                wanted.extend(scorers(own).into_iter().map(|(_, part)| (place, part)).sorted_unstable().dedup());
            }
            columns.push(arrays::build(lengths, int_column(blocks), None)?);
            task.send(1 + table, &columns, wanted)?;
        }
        Ok(())
    }
}

/// Keeps the links and the pairs for review. Notes how many candidates it had, and a scored sample of those.
#[derive(Serialize, Deserialize)]
pub(crate) struct ScorePieces {
    portable: PortableColumns,
    program: Program,
    right_start: i64,
    /// At least the candidates of all parts, if scores are sampled.
    sampled_among: Option<u64>,
}

impl ScorePieces {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let (mut tables, mut blocks_of_rows) = (Vec::new(), Vec::new());
        for (table, types) in self.portable.types().enumerate() {
            let columns = task.received(1 + table)?;
            let blocks = arrow::array::AsArray::as_list::<i32>(&columns[types.len()]);
            let block = |&member: &i64| (unpacked(member).0 as u64, unpacked(member).1);
            let of_row = |row| ints(blocks.values())[arrays::range(blocks, row)].iter().map(block).collect();
            blocks_of_rows.extend((0..columns[0].len()).map(of_row));
            tables.push(Rows::of_arrays(types.clone(), &columns[..types.len()]));
        }
        let ([rows, records], mut postings) = (ids(&tables)?, Posting::received(task)?);
        let (rows, piece_of) = (Renumbering(rows.into_iter().map_into().collect()), |posting: &Posting| {
            (unpacked(posting.block).0, unpacked(posting.piece).0)
        });
        postings.sort_unstable_by_key(|posting| (piece_of(posting), posting.row));
        let members = |piece: &[Posting]| {
            piece.iter().map(|posting| (rows.inner(posting.row), unpacked(posting.piece).1)).collect()
        };
        let pieces = postings
            .chunk_by(|a, b| piece_of(a) == piece_of(b))
            .map(|piece| (piece_of(&piece[0]).0 as u64, members(piece)));

        let features = self.portable.with_rows(&tables, task.memory());
        let tables = features.tables();
        let candidates = Candidates::of_pieces(&pieces.collect_vec(), &blocks_of_rows, &tables, records);
        let candidates = self.sampled_among.into_iter().fold(candidates, Candidates::sampled_among);
        let linked = link_unordered(&self.program, &tables, &candidates)?;
        let outer = |link: &Link| {
            let ends = [link.left, link.right + tables.sizes().right_start() as u32];
            let (left, right) = (rows.outer(ends[0]) as u32, (rows.outer(ends[1]) - self.right_start) as u32);
            Pair {
                link: Link { left, right, ..*link },
                records: ends.map(|row| candidates.records()[row as usize]).into(),
            }
        };
        pairs::keep(task, 0, &linked.links.iter().map(outer).collect_vec())?;
        pairs::keep(task, 1, &linked.review.iter().map(outer).collect_vec())?;
        // With no rule, the pairs are only counted.
        task.pairs = if self.program.rules.is_empty() { 0 } else { linked.candidates };
        task.note(&(linked.candidates, linked.sample.iter().map(|link| outer(link).link).collect_vec()))
    }
}

impl Remote {
    /// The counts and scores, and then the links and the pairs for review, in no order.
    pub(super) fn score(
        &self,
        program: &Program,
        sides: &Sides,
        blocks: &Blocks,
        is_sampled: bool,
    ) -> Result<(Linked, [Rows; 2])> {
        let (done, mut linked) = (self.score_from(0, program, sides, blocks, is_sampled)?, Linked::default());
        for (candidates, sample) in done.notes::<(u64, Vec<Link>)>()? {
            linked.candidates += candidates;
            linked.sample.extend(sample);
        }
        Ok((linked, [0, 1].map(|table| done.rows(table, &pairs::TYPES))))
    }

    /// As [`Candidates::upper_count`], which has a listed pair once, and only if it shares no block.
    pub(super) fn upper_count(&self, sides: &Sides, blocks: &Blocks) -> Result<u64> {
        if blocks.first_listed == blocks.members.len() {
            return Ok(blocks.pairs);
        }
        let rows = Sides { columns: sides.columns.clone(), records: records::distinct(&sides.records.of_rows)? };
        let done = self.score_from(blocks.first_listed, &Program::default(), &rows, blocks, false)?;
        Ok(blocks.pairs + done.notes::<(u64, Vec<Link>)>()?.into_iter().map(|(listed, _)| listed).sum::<u64>())
    }

    fn score_from(
        &self,
        first: usize,
        program: &Program,
        sides: &Sides,
        blocks: &Blocks,
        is_sampled: bool,
    ) -> Result<Done> {
        let (portable, tables) = sides.portable(&sides.columns.operands(program));
        let (tables, members) = (tables.iter().collect_vec(), blocks.members.clone().beside(blocks.members.numbers(0)));
        // A member is a few numbers, where a row has its columns.
        let (senders, holders) = (self.parts(&[&members]).div_ceil(4), self.parts(&tables));
        let by_pairs = blocks.most_pairs().div_ceil(self.sizing().part_pairs) as usize;
        let scorers = Self::allowed(by_pairs.max(senders).max(holders));
        let postings = SendPostings { owners: Owners::of(&tables, holders, 0), scorers, first: first as i64 };
        let score = ScorePieces {
            portable,
            program: program.clone(),
            right_start: sides.sizes().right_start() as i64,
            sampled_among: is_sampled.then(|| self.upper_count(sides, blocks)).transpose()?,
        };
        let (postings, rows) = (Stage::over(postings, &[&members], senders), Stage::over(SendRows, &tables, holders));
        let [.., scored] = self.run([postings, rows, Stage::receiving(score, scorers)])?;
        Ok(scored)
    }
}
