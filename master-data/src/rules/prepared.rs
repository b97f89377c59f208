//! Some records, mapped by the rules, to be blocked, linked and clustered among themselves.

use std::sync::{Arc, OnceLock};

use arrow::array::{Int64Array, StringViewArray};
use foldhash::HashMap;
use hil_columns::{BATCH_ROWS, Batch, Loaded, Memory};
use hil_engine::Rows;
use hil_engine::operators::features::LinkColumns;
use hil_engine::rows::identities;
use hil_matcher::blocking::{Candidates, KeyKind, Order, Role, postings};
use hil_matcher::cluster::{Decision, Evidence, cluster};
use hil_matcher::program::Program;
use hil_matcher::{Link, Weighed};
use hil_runner::comparison::{ComparisonWeight, PairComparison, attributes};
use hil_transform::failure::{Failure, Result, in_order};
use itertools::Itertools;
use rayon::prelude::*;

use super::compile::Rules;
use super::flow::{Columns, Run};
use super::pair::Pair;
use super::row::Row;

#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// Its place among the model's sources.
    pub source: usize,
    pub key: &'a str,
    pub row: &'a Row,
    /// Of its row in what a caller gave. Only such records draw warnings.
    pub number: Option<i64>,
}

/// One row of a record in one block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Posting {
    pub link: usize,
    pub key: usize,
    pub block: u64,
    pub order: Option<Box<Order>>,
    pub role: Role,
    pub record: u32,
    /// Among the record's own rows on that side.
    pub row: u32,
}

/// A left and a right record to compare, each by one of its rows, or else by all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub link: usize,
    pub ends: [(u32, Option<u32>); 2],
}

/// The rows of one relation that the links read.
struct Side {
    rows: Rows,
    /// Of each row.
    records: Vec<u32>,
    /// Each record and row, in that order.
    sorted: Vec<(u32, u32)>,
}

impl Side {
    fn rows_of(&self, record: u32) -> &[(u32, u32)] {
        let from = &self.sorted[self.sorted.partition_point(|&(owner, _)| owner < record)..];
        &from[..from.iter().take_while(|&&(owner, _)| owner == record).count()]
    }
}

/// A record is known by its place among those that were given.
pub struct Prepared<'a> {
    rules: &'a Rules,
    memory: &'a Memory,
    records: Vec<Record<'a>>,
    sides: Vec<Side>,
    columns: Vec<OnceLock<LinkColumns>>,
}

impl Rules {
    /// Each source's rows, with the hidden columns.
    pub(super) fn start<'a>(&'a self, records: &[Record]) -> Result<Run<'a>> {
        let mut run = Run::default();
        for (source, own) in records.iter().into_group_map_by(|record| record.source) {
            let source = &self.sources[source];
            let mut columns = Row::decode(own.iter().map(|record| record.row), &source.fields)?;
            columns.push(Arc::new(StringViewArray::from_iter_values(own.iter().map(|_| &source.name))));
            columns.push(Arc::new(StringViewArray::from_iter_values(own.iter().map(|record| record.key))));
            columns.push(Arc::new(own.iter().map(|record| record.number).collect::<Int64Array>()));
            run.sources.insert(&source.name, columns);
        }
        Ok(run)
    }

    /// The place in `records` of each row's record, counted from `first`.
    pub(super) fn owners(&self, records: &[Record], first: usize, batches: &[Columns]) -> Vec<u32> {
        let names = records.iter().map(|record| (Some(self.sources[record.source].name.as_str()), Some(record.key)));
        let places: HashMap<_, u32> = names.zip(first as u32..).collect();
        batches.iter().flat_map(|columns| identities(&columns[columns.len() - 3..])).map(|name| places[&name]).collect()
    }

    /// To be linked or clustered, the records must be in the order of their sources' names and then their keys.
    pub fn prepare<'a>(&'a self, records: Vec<Record<'a>>, memory: &'a Memory) -> super::Result<Prepared<'a>> {
        let of_chunk = |(chunk, records): (usize, &[Record])| {
            memory.proceed()?;
            let mut run = self.start(records)?;
            let side = |side: &super::compile::Side| {
                let batches = self.flow.run(side.place, &mut run)?;
                let owners = self.owners(records, chunk * BATCH_ROWS, &batches);
                let keep =
                    |columns: Columns| columns.into_iter().map(|values| memory.keep_if_limited(values)).collect();
                Ok((owners, batches.into_iter().map(keep).collect::<Loaded<Vec<Batch>>>()?))
            };
            self.sides.iter().map(side).collect::<Result<Vec<_>>>()
        };
        let chunks = in_order(records.par_chunks(BATCH_ROWS).enumerate().map(of_chunk))?;
        let side = |(place, side): (usize, &super::compile::Side)| {
            let records = chunks.iter().flat_map(|chunk| &chunk[place].0).copied().collect_vec();
            let batches = chunks.iter().flat_map(|chunk| &chunk[place].1).cloned().collect();
            let sorted = records.iter().copied().zip(0..).sorted_unstable().collect();
            Side { rows: Rows { types: side.relation.table.types.clone(), batches }, records, sorted }
        };
        let (sides, columns) =
            (self.sides.iter().enumerate().map(side).collect(), vec![OnceLock::new(); self.links.len()]);
        Ok(Prepared { rules: self, memory, records, sides, columns })
    }
}

impl Prepared<'_> {
    /// The left and the right one.
    fn sides_of(&self, link: usize) -> [&Side; 2] {
        let own = &self.rules.links[link].sides;
        [&self.sides[own[0]], &self.sides[own[own.len() - 1]]]
    }

    fn columns(&self, link: usize) -> Result<&LinkColumns> {
        if let Some(known) = self.columns[link].get() {
            return Ok(known);
        }
        let columns = self.rules.links[link].columns.over(&self.sides_of(link).map(|side| &side.rows), self.memory)?;
        Ok(self.columns[link].get_or_init(|| columns))
    }

    /// Whether the rules give it a row. One that they leave out is in no entity.
    pub fn has_rows(&self, record: u32) -> bool {
        self.sides.iter().any(|side| !side.rows_of(record).is_empty())
    }

    pub fn postings(&self) -> super::Result<Vec<Posting>> {
        let mut all = Vec::new();
        for (link, own) in self.rules.links.iter().enumerate() {
            for found in postings(&own.keys, &self.columns(link)?.tables()).map_err(Failure::from)? {
                let side = self.sides_of(link)[usize::from(found.role == Role::Right)];
                let record = side.records[found.row as usize];
                let row = side.rows_of(record).partition_point(|&(_, row)| row < found.row) as u32;
                // The links of one entity share an index.
                let block = found.block.wrapping_add(link as u64);
                all.push(Posting { link, key: found.key, block, order: found.order, role: found.role, record, row });
            }
        }
        Ok(all)
    }

    fn rows_of(&self, link: usize, candidates: &[Candidate]) -> Vec<hil_matcher::Pair> {
        let rows = |side: usize, candidate: &Candidate| {
            let (record, wanted) = candidate.ends[side];
            let own = self.sides_of(link)[side].rows_of(record).iter().zip(0..);
            own.filter(move |(_, place)| wanted.is_none_or(|wanted| wanted == *place)).map(|(&(_, row), _)| row)
        };
        let own = candidates.iter().filter(|candidate| candidate.link == link);
        let pairs = own.flat_map(|candidate| rows(0, candidate).cartesian_product(rows(1, candidate)));
        pairs.map(|(left, right)| hil_matcher::Pair::new(left, right)).collect()
    }

    /// Those of `candidates` that a rule accepts, or that are for review.
    pub fn link(&self, candidates: &[Candidate]) -> super::Result<Vec<Pair>> {
        self.link_by(candidates, |_| false, Program::clone)
    }

    /// All of `candidates` that pass the checks. One that meets no rule has the number after the last.
    pub fn score(&self, candidates: &[Candidate]) -> super::Result<Vec<Pair>> {
        self.link_by(candidates, |_| false, Program::for_ranking)
    }

    /// The same of all the rules' candidates. `known`, if given, stand in for those of `nearest` and `window`.
    pub fn link_all(&self, known: Option<&[Candidate]>) -> super::Result<Vec<Pair>> {
        let uses = |kind| known.is_none() || matches!(kind, Some(KeyKind::Exact { .. }) | None);
        self.link_by(known.unwrap_or_default(), uses, Program::clone)
    }

    /// `uses` says which keys add their candidates; it is asked about `None` for a link that has none.
    fn link_by(
        &self,
        given: &[Candidate],
        uses: impl Fn(Option<KeyKind>) -> bool,
        program: fn(&Program) -> Program,
    ) -> super::Result<Vec<Pair>> {
        let mut pairs = Vec::new();
        for (place, link) in self.rules.links.iter().enumerate() {
            let (plan, rows) = (&link.operator.plan, self.rows_of(place, given));
            let keys = plan.keys.iter().filter(|key| uses(Some(key.kind))).cloned().collect_vec();
            let derives = plan.keys.is_empty() && uses(None);
            if rows.is_empty() && keys.is_empty() && !derives {
                continue;
            }
            if !keys.is_empty() || derives {
                self.columns(place)?.require_room(&keys, self.memory)?;
            }
            let (tables, [left, right]) = (self.columns(place)?.tables(), self.sides_of(place));
            let records = link.sides.iter().flat_map(|&side| &self.sides[side].records).copied().collect_vec();
            let candidates = match derives {
                true => Candidates::new(&[], &plan.program, &tables, &records),
                false => Candidates::given(&rows, &keys, &tables, &records),
            };
            let linked =
                candidates.and_then(|candidates| hil_matcher::link(&program(&plan.program), &tables, candidates, None));
            let linked = linked.map_err(|error| link.operator.explain(error))?;
            for (links, is_accepted) in [(linked.links, true), (linked.review, false)] {
                let of_records = |link: Link| Link {
                    left: left.records[link.left as usize],
                    right: right.records[link.right as usize],
                    ..link
                };
                pairs.extend(links.into_iter().map(|link| Pair::of(place, &of_records(link), is_accepted)));
            }
        }
        Ok(pairs)
    }

    /// Of each pair, what each comparison of its link adds.
    pub fn accounts(&self, pairs: &[Pair]) -> super::Result<Vec<Vec<ComparisonWeight>>> {
        let mut best: Vec<Option<Vec<Weighed>>> = vec![None; pairs.len()];
        let total = |account: &Vec<Weighed>| account.iter().map(|weighed| weighed.bits).sum::<f64>();
        for link in pairs.iter().map(|pair| pair.link).unique() {
            let of_pair = |(place, pair): (usize, &Pair)| {
                let candidate = Candidate { link: pair.link, ends: [(pair.left, None), (pair.right, None)] };
                self.rows_of(link, &[candidate]).into_iter().map(move |rows| (place, rows))
            };
            let (places, rows): (Vec<_>, Vec<_>) = pairs.iter().enumerate().flat_map(of_pair).unzip();
            let program = &self.rules.links[link].operator.plan.program;
            let accounts = hil_matcher::account(program, &self.columns(link)?.tables(), &rows);
            for (place, account) in places.into_iter().zip(accounts.map_err(Failure::from)?) {
                if best[place].as_ref().is_none_or(|best| total(&account).total_cmp(&total(best)).is_ge()) {
                    best[place] = Some(account);
                }
            }
        }
        let named = |(pair, account): (&Pair, Option<Vec<Weighed>>)| {
            let weighed = self.rules.links[pair.link].comparisons.iter().zip(account.unwrap_or_default());
            let weights = weighed.map(|(comparison, Weighed { level, bits })| ComparisonWeight {
                comparison: comparison.name.clone(),
                level: level.map(|level| comparison.level_text(level).to_owned()),
                bits,
            });
            weights.collect()
        };
        Ok(pairs.iter().zip(best).map(named).collect())
    }

    /// Two records, under the first link that weighs them.
    pub fn compare(&self, records: [u32; 2]) -> super::Result<PairComparison> {
        let of_record = |record: u32| {
            let mut sides = self.sides.iter().zip(self.rules.sides.iter().map(|side| &side.relation.fields));
            let found = sides.find_map(|(side, fields)| Some((fields, &side.rows, side.rows_of(record).first()?.1)));
            found.map_or(Ok(Vec::new()), |(fields, rows, row)| attributes(fields, rows, row))
        };
        let mut weights = Vec::new();
        for (link, [left, right]) in (0..self.rules.links.len()).cartesian_product([records, [records[1], records[0]]])
        {
            if weights.is_empty() {
                let pair = Pair { link, left, right, score: None, rule: None, is_accepted: false };
                weights = self.accounts(&[pair])?.pop().unwrap_or_default();
            }
        }
        Ok(PairComparison { attributes: [of_record(records[0])?, of_record(records[1])?], weights })
    }

    /// The entities, each with its records in order, in the order of their first records.
    ///
    /// The records must be whole components of the accepted pairs and the decisions, which must not contradict each other.
    pub fn cluster(&self, pairs: &[Pair], decisions: &[([u32; 2], bool)]) -> super::Result<Vec<Vec<u32>>> {
        let (kept, _) = self.rules.settle(pairs, self.records.len());
        let mut parts = Vec::new();
        for (place, link) in self.rules.links.iter().enumerate() {
            // As in a batch, these are links that link nothing, and guard those after them.
            for (side, program, columns) in &link.within {
                let side = &self.sides[*side];
                parts.push(([side, side], Vec::new(), program, Some(columns.over(&[&side.rows], self.memory)?)));
            }
            let sides = self.sides_of(place);
            let first_row = |side: usize, record| Some(sides[side].rows_of(record).first()?.1);
            let links = kept.iter().filter(|pair| pair.link == place);
            let links =
                links.filter_map(|pair| Some(pair.between(first_row(0, pair.left)?, first_row(1, pair.right)?)));
            let judges = self.rules.clustering.linkage.least().is_some() || !link.judge.checks.is_empty();
            parts.push((
                sides,
                links.collect_vec(),
                &link.judge,
                judges.then(|| self.columns(place).cloned()).transpose()?,
            ));
        }
        let tables = parts.iter().map(|(.., columns)| columns.as_ref().map(LinkColumns::tables)).collect_vec();
        let evidence = parts.iter().zip(&tables).map(|(([left, right], links, program, _), tables)| Evidence {
            links,
            left_records: &left.records,
            right_records: &right.records,
            judge: tables.as_ref().map(|tables| (*program, tables)),
        });
        let decisions = decisions.iter().filter(|(records, _)| records.iter().all(|&record| self.has_rows(record)));
        let decisions = decisions.map(|&(records, same)| Decision { records: records.into(), same }).collect_vec();
        let sources = self.records.iter().map(|record| record.source as u32).collect_vec();
        let entities =
            cluster(self.rules.clustering, &evidence.collect_vec(), &decisions, &sources).map_err(Failure::from)?;
        let mut groups = vec![Vec::new(); entities.iter().max().map_or(0, |&last| last as usize)];
        for (entity, record) in entities.into_iter().zip(0..).filter(|&(_, record)| self.has_rows(record)) {
            groups[entity as usize - 1].push(record);
        }
        groups.retain(|group| !group.is_empty());
        Ok(groups)
    }
}
