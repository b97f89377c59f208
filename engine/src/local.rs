//! The backend of one machine.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use hil_columns::{Batch, Chunk, Memory, Order, load_all};
use hil_matcher::blocking::Candidates;
use hil_matcher::program::{Operand, Program, Score};
use hil_matcher::sample::keys_to_learn_by;
use hil_matcher::{Frequencies, Identities, Linked, value_hash};
use hil_model::Learned;
use hil_transform::expr::{Direction, Expr};
use hil_transform::failure::Result;
use hil_transform::plan::{Aggregated, Join, Pipeline};
use hil_transform::types::Type;
use itertools::Itertools;
use rayon::prelude::*;

use crate::backend::{Backend, Linker, Repeat};
use crate::operators::bags::Bagging;
use crate::operators::entities::EntityBuilder;
use crate::operators::features::{BlockingKeys, Dictionaries, LinkColumns};
use crate::operators::fuse::Fuser;
use crate::operators::link::{Aim, Learning, Match, Matched};
use crate::operators::unite::Unite;
use crate::operators::{number_records, pipeline};
use crate::relational::Engine;
use crate::rows::{Rows, identities};
use crate::scan::Scanner;

impl Backend for Engine {
    fn store(&self, rows: &Rows) -> Result<Rows> {
        rows.stored(&self.memory)
    }

    fn pipeline(&self, rows: &Rows, pipeline: &Pipeline, types: &[Type]) -> Result<Rows> {
        Ok(Rows { types: types.to_vec(), batches: pipeline::run_all(pipeline, rows, &self.memory)? })
    }

    fn join(&self, join: &Join, sides: [&Rows; 2]) -> Result<Rows> {
        self.join_in_parts(join, sides)
    }

    fn aggregate(&self, rows: &Rows, keys: usize, aggregates: &[Aggregated]) -> Result<Rows> {
        self.aggregate_in_parts(rows, keys, aggregates)
    }

    fn sort(&self, rows: &Rows, keys: &[(usize, Direction)], limit: Option<usize>) -> Result<Rows> {
        self.sort_by_keys(rows, keys, limit)
    }

    fn fetch(&self, rows: &Rows, numbers: &Rows, first: i64) -> Result<Rows> {
        let places = |chunk: &Chunk| {
            let numbers = chunk.load()?;
            Ok(numbers.as_primitive::<Int64Type>().values().iter().map(|&number| (number - first) as u32).collect_vec())
        };
        Ok(rows.gather(&numbers.chunks(0).iter().map(places).collect::<Result<Order>>()?, &self.memory))
    }

    fn bags(&self, bagging: &Bagging, inputs: &[Rows]) -> Result<Rows> {
        bagging.run(self, inputs)
    }

    fn unite(&self, unite: &Unite, rows: &Rows) -> Result<Vec<Batch>> {
        unite.run(rows, &self.memory)
    }

    fn fuse(&self, fuser: &Fuser, rows: &Rows) -> Result<(Vec<Batch>, Vec<Batch>)> {
        fuser.run(rows, &self.memory)
    }

    fn scanner(&self) -> Scanner {
        Scanner::default()
    }

    fn first_repeat(&self, texts: &Rows) -> Result<Option<Repeat>> {
        let chunks = texts.chunks(0);
        let hashes = |chunk: &Chunk| Ok(chunk.load()?.as_string_view().iter().flatten().map(value_hash).collect());
        let repeated = hil_matcher::repeated(chunks.par_iter().map(hashes).collect::<Result<_>>()?);
        let (mut rows, mut next) = (foldhash::HashMap::default(), 1..);
        for chunk in chunks.iter().filter(|_| !repeated.is_empty()) {
            for (text, row) in chunk.load()?.as_string_view().iter().flatten().zip(&mut next) {
                if repeated.binary_search(&value_hash(text)).is_ok()
                    && let Some(first) = rows.insert(text.to_owned(), row)
                {
                    return Ok(Some((text.to_owned(), first, row)));
                }
            }
        }
        Ok(None)
    }

    fn shared_values(&self, rows: &Rows) -> Result<Vec<(u64, i64)>> {
        let state = foldhash::quality::FixedState::default();
        let hashes = |batch: &Batch| {
            let columns = load_all(batch)?;
            let rows = columns[0].as_string_view().iter().zip(identities(&columns[1..]));
            Ok(rows.filter_map(|(value, record)| Some((value_hash(value?), state.hash_one(record)))).collect())
        };
        Ok(hil_matcher::holder_counts(rows.batches.par_iter().map(hashes).collect::<Result<_>>()?))
    }

    fn linker(&self, sides: &[Rows], is_join: bool) -> Result<Box<dyn Linker>> {
        let identities = match is_join {
            true => Identities::distinct(sides.iter().map(Rows::len).sum()),
            false => number_records(sides, &self.memory)?,
        };
        let (sides, memory, identities) = (sides.to_vec(), self.memory.clone(), Arc::new(identities));
        let (candidates, frequencies, dictionaries) = Default::default();
        Ok(Box::new(LocalLinker { sides, memory, identities, candidates, frequencies, dictionaries }))
    }

    fn entities(&self, builder: &EntityBuilder, records: &Rows) -> Result<Rows> {
        builder.run(records, &self.memory)
    }
}

struct LocalLinker {
    sides: Vec<Rows>,
    memory: Memory,
    identities: Arc<Identities>,
    /// They are large, as are the dictionaries, so a link takes them.
    candidates: RefCell<Option<(BlockingKeys, Candidates)>>,
    /// By the two texts that are counted.
    frequencies: RefCell<Vec<([Expr; 2], Arc<Frequencies>)>>,
    dictionaries: Arc<Dictionaries>,
}

impl LocalLinker {
    fn with_frequencies(&self, link: &Match, columns: &LinkColumns) -> hil_matcher::Result<Program> {
        let (mut program, mut known) = (link.plan.program.clone(), self.frequencies.borrow_mut());
        let subject = |(a, b): (Operand, Operand)| [a, b].map(|operand| columns.expr(operand));
        for (comparison, operands) in program.lacking_frequencies() {
            let counted = known.iter().find(|(counted, _)| *counted == subject(operands));
            comparison.frequencies = counted.map(|(_, counts)| counts.clone());
        }
        let program = program.with_frequencies(&columns.tables())?;
        if let Some(Score::Model(model)) = &program.score {
            *known = model
                .comparisons
                .iter()
                .filter_map(|comparison| Some((subject(comparison.subject?), comparison.frequencies.clone()?)))
                .collect();
        }
        Ok(program)
    }

    fn candidates(&self, link: &Match, program: &Program, columns: &LinkColumns) -> hil_matcher::Result<Candidates> {
        match self.candidates.take().filter(|(keys, _)| *keys == columns.blocking_keys(&link.plan.keys)) {
            Some((_, candidates)) => Ok(candidates),
            None => Candidates::new(&link.plan.keys, program, &columns.tables(), self.identities.records()),
        }
    }

    /// A hash of each row's key, to sample by.
    fn seeds(&self) -> hil_columns::Loaded<Vec<u64>> {
        let keys = self.sides.iter().flat_map(|rows| rows.identity().chunks(1)).collect_vec();
        let hashes = |keys: &Chunk| {
            Ok(keys.load()?.as_string_view().iter().map(|key| value_hash(key.unwrap_or_default())).collect_vec())
        };
        keys.par_iter().map(hashes).collect::<hil_columns::Loaded<Vec<_>>>().map(|hashes| hashes.concat())
    }
}

impl Linker for LocalLinker {
    fn weigh(
        &self,
        link: &Match,
        columns: LinkColumns,
        learning: Option<&Learning>,
    ) -> Result<(Program, Option<Learned>)> {
        let keys = &link.plan.keys;
        columns.require_room(keys, &self.memory)?;
        let columns = if self.memory.room().is_none() { columns.sharing(&self.dictionaries, true) } else { columns };
        let weigh = || {
            let (program, tables) = (self.with_frequencies(link, &columns)?, columns.tables());
            let Some(learning) = learning else { return Ok((program, None)) };
            let candidates = match &keys[..] {
                [] => {
                    Candidates::new(&keys_to_learn_by(&program, &tables), &program, &tables, self.identities.records())?
                }
                _ => self.candidates(link, &program, &columns)?,
            };
            // The link will find these columns among the dictionaries. One that ranks reads few of the rows.
            let is_kept = self.memory.room().is_none() && link.plan.ranking.is_none();
            let intern = || if is_kept { tables.gather_all(&program) } else { Ok(()) };
            let learned = learning.run(&program, &tables, &candidates, &self.seeds()?, intern)?;
            self.candidates.replace((!keys.is_empty()).then(|| (columns.blocking_keys(keys), candidates)));
            Ok((learned.iter().fold(program, |program, learned| program.with_weights(learned)), learned))
        };
        weigh().map_err(|error| link.explain(error))
    }

    fn link(&self, link: &Match, columns: LinkColumns, aim: Aim) -> Result<Matched> {
        columns.require_room(&link.plan.keys, &self.memory)?;
        let shared = columns.clone().sharing(&self.dictionaries, false);
        let run = || {
            let program = self.with_frequencies(link, &shared)?;
            let linked = match aim {
                Aim::Weights => Linked::default(),
                Aim::Blocks => self.candidates(link, &program, &shared)?.unscored(),
                Aim::Links | Aim::LinksAndScores if let Some(ranking) = &link.plan.ranking => {
                    let (scoring, tables) = (program.for_ranking(), shared.tables());
                    let scored = hil_matcher::link(&scoring, &tables, self.candidates(link, &scoring, &shared)?, None)?;
                    ranking.rank(&program, &tables, self.identities.records(), scored)?
                }
                Aim::Links | Aim::LinksAndScores => {
                    let candidates = self.candidates(link, &program, &shared)?.sampled(aim == Aim::LinksAndScores);
                    hil_matcher::link(&program, &shared.tables(), candidates, link.plan.limit)?
                }
            };
            Ok((program, linked))
        };
        let (program, linked) = run().map_err(|error| link.explain(error))?;
        self.dictionaries.clear();
        Ok(Matched { program, columns, identities: self.identities.clone(), linked, stored: None })
    }
}
