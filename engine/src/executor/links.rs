//! The operators that link records, and make entities of them.

use std::cell::OnceCell;
use std::rc::Rc;

use hil_columns::Batch;
use hil_lang::Diagnostic;
use hil_matcher::Linked;
use hil_matcher::program::{Model, Program, Score, Weights};
use hil_model::{Label, Learned};
use hil_transform::NodeId;
use hil_transform::expr::{Expr, place_in};
use hil_transform::failure::{Failure, Result};
use hil_transform::plan::{self, KnownPairs, Link, Node, Operator, Pairs, Statistic};
use hil_transform::script::Lesson;
use itertools::Itertools;

use super::{Executor, Value, mismatch};
use crate::backend::Linker;
use crate::operators::entities::{EntityBuilder, LinkEvidence};
use crate::operators::features::{LinkColumns, SideColumns};
use crate::operators::known_pairs::{self, KnownPair};
use crate::operators::link::{Aim, Learning, Match, Matched, gather, gather_ranked};
use crate::operators::questions::{self, AskedLink};
use crate::rows::Rows;

/// The value of [`Operator::Records`].
pub(super) struct Records {
    sides: Vec<(NodeId, Rows)>,
    is_join: bool,
    linker: OnceCell<Box<dyn Linker>>,
}

/// A link that has run.
pub struct LinkResult {
    pub operator: Match,
    pub matched: Matched,
    /// Its one or two tables.
    pub sides: Vec<Rows>,
}

impl Records {
    fn tables(&self) -> Vec<Rows> {
        self.sides.iter().map(|(_, rows)| rows.clone()).collect()
    }
}

impl Executor {
    pub(super) fn records(&self, sides: &[NodeId], is_join: bool) -> Result<Rc<Records>> {
        let sides = sides.iter().map(|id| Result::Ok((id.clone(), self.rows(id)?))).try_collect()?;
        Ok(Rc::new(Records { sides, is_join, linker: OnceCell::new() }))
    }

    fn records_of(&self, link: &Link) -> Result<Rc<Records>> {
        if let Value::Records(records) = self.value(&link.records)? { Ok(records) } else { mismatch(&link.records) }
    }

    fn linker<'a>(&self, records: &'a Records) -> Result<&'a dyn Linker> {
        if let Some(linker) = records.linker.get() {
            return Ok(&**linker);
        }
        let tables = records.tables();
        let linker = self.backend(&tables).linker(&tables, records.is_join)?;
        Ok(&**records.linker.get_or_init(|| linker))
    }

    /// A resolved link as the matcher runs it, with its per-record columns.
    pub fn prepare(&self, link: &Link) -> Result<(Match, LinkColumns)> {
        let (records, program) = (self.records_of(link)?, link.program());
        let side = |((id, rows), features): (&(NodeId, Rows), Vec<Expr>)| {
            // The constant gives the rows a length, even if nothing reads them.
            let mut inputs = vec![Expr::bool(true)];
            // What can warn or fail is done once and for every row. The rest waits until it is needed.
            let over_inputs = |feature: Expr| match (feature.can_object(), feature.ty.clone()) {
                (true, ty) => Expr::column(place_in(&mut inputs, feature), ty),
                (false, _) => feature.over_paths(&mut inputs),
            };
            let exprs = features.into_iter().map(over_inputs).collect();
            Result::Ok(SideColumns::new(self.compute(id, rows, &inputs, !records.is_join)?, inputs.into(), exprs))
        };
        let sides = records.sides.iter().zip(program.features).map(side).try_collect()?;
        let key_names = link.keys.iter().map(|key| key.text.clone()).collect();
        let columns = LinkColumns::new(sides, program.fallbacks, self.memory())?;
        Ok((Match { plan: program.plan, key_names, is_join: records.is_join }, columns))
    }

    /// The pairs that have an answer, and are about `records`.
    fn known_pairs(&self, known: Option<&KnownPairs>, records: &[Rows]) -> Result<Vec<KnownPair>> {
        let Some(KnownPairs { table, written }) = known else { return Ok(Vec::new()) };
        let purpose = format!("to hold its {}", written.as_ref().map_or("decisions", |(what, _)| what));
        let (pairs, missing) =
            known_pairs::usable(&self.rows(table)?.whole(self.memory(), &purpose)?, records, &self.scanner())?;
        if let Some((record, (what, span))) = missing.iter().min().zip(written.as_ref()) {
            let warning = format!("{what} name records that do not exist, such as {record} ({} in all)", missing.len());
            self.warn(Diagnostic::warning(warning).at(*span).hint(format!("those {what} are ignored")));
        }
        Ok(pairs)
    }

    /// Those that a link over `tables` could pair.
    fn labels(&self, known: Option<&KnownPairs>, tables: &[Rows]) -> Result<Vec<Label>> {
        let is_left = |row: u32| (row as usize) < tables[0].len();
        let known = self.known_pairs(known, tables)?;
        let labels = known.iter().filter(|pair| tables.len() == 1 || is_left(pair.rows[0]) != is_left(pair.rows[1]));
        Ok(labels.map(|pair| Label { rows: pair.rows.into(), same: pair.same }).collect())
    }

    pub(super) fn weights(&self, node: &Node) -> Result<Weights> {
        let records = self.value(node.operator.inputs()[0])?;
        let (Value::Records(records), Operator::Weights(weights)) = (records, &*self.operator(node)?) else {
            return Err(Failure::internal("a node has no weights"));
        };
        let (tables, (link, columns)) = (records.tables(), self.prepare(&weights.link)?);
        let labels = self.labels(weights.labels.as_ref(), &tables)?;
        let learning = (!weights.written.is_complete()).then(|| Learning { written: weights.written.clone(), labels });
        let (program, learned) = self.linker(&records)?.weigh(&link, columns, learning.as_ref())?;
        learned.into_iter().for_each(|learned| self.report_lesson(weights, learned));
        match program.score {
            Some(Score::Model(model)) => Ok(model.weights()),
            _ => Err(Failure::internal("a link has no weights")),
        }
    }

    fn report_lesson(&self, weights: &plan::Weights, learned: Learned) {
        let warn = |warning: String, hint: &str| self.warn(Diagnostic::warning(warning).at(weights.span).hint(hint));
        if !learned.defaulted.is_empty() {
            let names = learned.defaulted.iter().map(|&place| &weights.link.comparisons()[place].name).join("`, `");
            warn(
                format!("there are too few matches to learn from, so the weights of `{names}` are mostly defaults"),
                "a weight that is written, as in `exact => 6.5`, is not learned",
            );
        }
        if learned.unsure {
            warn(
                "the data does not show clearly where matches end, so the learned weights are careful".to_owned(),
                "the pairs just under the threshold deserve review; decided pairs can be given as `labels`",
            );
        }
        self.lessons.borrow_mut().push(Lesson { link: weights.name.clone(), learned });
    }

    pub fn link(&self, id: &NodeId) -> Result<Rc<LinkResult>> {
        if let Value::Link(link) = self.value(id)? { Ok(link) } else { mismatch(id) }
    }

    pub(super) fn link_result(&self, node: &Node) -> Result<Rc<LinkResult>> {
        self.value(node.operator.inputs()[0])?;
        let Operator::Link { link, weights } = &*self.operator(node)? else {
            return Err(Failure::internal("a node is no link"));
        };
        let asks_questions = self.plan().nodes().any(|(_, node)| matches!(node.operator, Operator::Questions { .. }));
        let aim = if self.aim.get() == Aim::Links && asks_questions { Aim::LinksAndScores } else { self.aim.get() };
        let weights = weights.as_ref().filter(|_| aim != Aim::Blocks).map(|id| self.statistic(id)).transpose()?;
        let (records, (mut operator, columns)) = (self.records_of(link)?, self.prepare(link)?);
        if let (Some(Statistic::Weights(weights)), Some(Score::Model(model))) =
            (weights, &mut operator.plan.program.score)
        {
            *model = Model::with(model.clone(), &weights);
        }
        if let Some((ranking, best)) = operator.plan.ranking.as_mut().zip(link.best.as_ref()) {
            ranking.decisions = self.labels(best.decisions.as_ref(), &records.tables())?;
        }
        let matched = self.linker(&records)?.link(&operator, columns, aim)?;
        self.warn_of_skipped(link, &matched.linked);
        Ok(Rc::new(LinkResult { operator, matched, sides: records.tables() }))
    }

    fn warn_of_skipped(&self, link: &Link, linked: &Linked) {
        // Blocks that the matcher derives have no key to point at.
        let skipped = linked.skipped.iter().filter_map(|skipped| Some((skipped, link.keys.get(skipped.key)?)));
        for (skipped, key) in skipped.filter(|(_, key)| !key.is_minhash()) {
            let (name, value, size) = (&key.text, &skipped.largest_value, skipped.largest_size);
            let blocks = match skipped.blocks {
                1 => format!("1 block of `{name}` is over its `max`, and skipped: '{value}'"),
                count => {
                    format!("{count} blocks of `{name}` are over its `max`, and skipped; the largest is '{value}'")
                }
            };
            self.warn(Diagnostic::warning(format!("{blocks}, with {size} records")).at(key.span));
        }
    }

    pub(super) fn pairs(&self, link: &NodeId, which: Pairs, [left, right]: &[NodeId; 2]) -> Result<Rows> {
        let (link, sides) = (self.link(link)?, [self.rows(left)?, self.rows(right)?]);
        if which == Pairs::Best {
            return gather_ranked(&link.matched.linked.ranked, sides.each_ref(), self.memory());
        }
        let Some(stored) = &link.matched.stored else {
            return gather(link.matched.held(which), sides.each_ref(), self.memory());
        };
        let pairs = &stored.pairs[which as usize];
        let [left, right] = [0, 1].map(|side| self.backend([pairs]).fetch(&sides[side], &pairs.only([side]), 0));
        Ok(left?.beside(right?).beside(pairs.only([2, 3])))
    }

    pub(super) fn entities(&self, node: &Node) -> Result<Rows> {
        let Operator::Entities(entities) = &node.operator else {
            return Err(Failure::internal("a node has no entities"));
        };
        let results: Vec<_> = entities.links.iter().map(|link| self.link(&link.link)).try_collect()?;
        let Operator::Entities(entities) = &*self.operator(node)? else { return mismatch(&entities.records) };
        let (records, clustering) = (self.rows(&entities.records)?, entities.clustering);
        let decisions = self.known_pairs(entities.decisions.as_ref(), std::slice::from_ref(&records))?;
        let mut ranges: Vec<std::ops::Range<usize>> = Vec::new();
        for side in &entities.sides {
            let start = ranges.last().map_or(0, |range| range.end);
            ranges.push(start..start + self.rows(side)?.len());
        }
        let mut links = Vec::new();
        for (link, result) in entities.links.iter().zip(&results) {
            // To the clustering, these are links that link nothing, and guard those after them.
            for (side, guard) in &link.guards {
                let (guard, columns) = self.prepare(guard)?;
                links.push(LinkEvidence {
                    tables: vec![ranges[*side].clone()],
                    matched: None,
                    program: guard.plan.program,
                    columns,
                });
            }
            let (matched, tables) = (&result.matched, link.sides.iter().map(|&side| ranges[side].clone()).collect());
            let program: Program = matched.program.for_clustering(clustering.linkage);
            links.push(LinkEvidence { tables, matched: Some(matched), program, columns: matched.columns.clone() });
        }
        // The first link's tables come first among the records.
        let numbered_by =
            Some(&results[0].matched).filter(|link| link.columns.tables().sizes().total_rows() == records.len());
        self.backend([&records])
            .entities(&EntityBuilder { clustering, links, decisions: &decisions, numbered_by }, &records)
    }

    pub(super) fn questions(
        &self,
        entities: &NodeId,
        links: &[NodeId],
        decisions: Option<&NodeId>,
    ) -> Result<Vec<Batch>> {
        let (members, plan) = (self.rows(entities)?, self.plan());
        let results: Vec<_> = links.iter().map(|link| self.link(link)).try_collect()?;
        let links = results.iter().zip(links).filter_map(|(result, id)| match plan.behind_steps(id) {
            Operator::Link { link, .. } => Some(AskedLink { matched: &result.matched, sides: &result.sides, link }),
            _ => None,
        });
        let decisions =
            decisions.map(|table| self.rows(table)?.whole(self.memory(), "to hold its decisions")).transpose()?;
        questions::choose(&members, &links.collect_vec(), decisions.as_deref(), &self.scanner())
    }
}
