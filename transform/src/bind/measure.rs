//! Measures, and the statistics that some of them take from whole relations.

use hil_lang::Diagnostic;
use hil_lang::ast::{self, ExprKind};
use hil_matcher::measure::{NumericMeasure, SetMeasure, TextMeasure, WordMeasure};

use super::Binder;
use super::call::{check_arity, find};
use crate::NodeId;
use crate::expr::{Expr, Late, Measure, Op};
use crate::failure::{Result, all, error, fail};
use crate::functions::Shape;
use crate::plan::Operator;
use crate::reading::Target;
use crate::types::Type;

#[derive(Clone, Copy)]
pub(super) enum Likeness {
    Texts(TextMeasure),
    Sets(SetMeasure),
    /// Of sets whose elements are compared by a measure of their own.
    Hybrid(fn(TextMeasure) -> SetMeasure),
    Wording,
    Words(WordMeasure),
    Numbers(NumericMeasure),
    DaysApart,
}

/// A call of a measure that takes statistics from whole relations, and that measure with them.
pub(super) type Weighted = ((Option<SetMeasure>, Vec<Expr>), Measure);

const MEASURES: &[(&[&str], Likeness)] = &[
    (&["levenshtein"], Likeness::Texts(TextMeasure::Levenshtein)),
    (&["damerau_levenshtein"], Likeness::Texts(TextMeasure::DamerauLevenshtein)),
    (&["hamming"], Likeness::Texts(TextMeasure::Hamming)),
    (&["affine_gap"], Likeness::Texts(TextMeasure::AffineGap)),
    (&["levenshtein_similarity"], Likeness::Texts(TextMeasure::LevenshteinSimilarity)),
    (&["jaro"], Likeness::Texts(TextMeasure::Jaro)),
    (&["jaro_winkler"], Likeness::Texts(TextMeasure::JaroWinkler)),
    (&["smith_waterman"], Likeness::Texts(TextMeasure::SmithWaterman)),
    (&["jaccard"], Likeness::Sets(SetMeasure::Jaccard)),
    (&["dice"], Likeness::Sets(SetMeasure::Dice)),
    (&["overlap"], Likeness::Sets(SetMeasure::Overlap)),
    (&["cosine"], Likeness::Sets(SetMeasure::Cosine)),
    (&["tfidf"], Likeness::Sets(SetMeasure::TfIdf)),
    (&["text_similarity"], Likeness::Wording),
    (&["coverage"], Likeness::Words(WordMeasure::Coverage)),
    (&["contrast"], Likeness::Words(WordMeasure::Contrast)),
    (&["uniqueness"], Likeness::Words(WordMeasure::Uniqueness)),
    (&["common_neighbors", "common_neighbours"], Likeness::Sets(SetMeasure::CommonNeighbors)),
    (&["adamic_adar"], Likeness::Sets(SetMeasure::AdamicAdar)),
    (&["soft_tfidf"], Likeness::Hybrid(SetMeasure::SoftTfIdf)),
    (&["monge_elkan"], Likeness::Hybrid(SetMeasure::MongeElkan)),
    (&["max_similarity"], Likeness::Hybrid(SetMeasure::MaxSimilarity)),
    (&["avg_similarity"], Likeness::Hybrid(SetMeasure::AvgSimilarity)),
    (&["numeric_distance"], Likeness::Numbers(NumericMeasure::Distance)),
    (&["numeric_similarity"], Likeness::Numbers(NumericMeasure::Similarity)),
    (&["days_apart"], Likeness::DaysApart),
];

impl Likeness {
    pub fn named(name: &str) -> Option<Self> {
        find(MEASURES, name)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        MEASURES.iter().map(|(names, _)| names[0])
    }
}

impl Binder<'_> {
    pub(super) fn likeness_call(&mut self, likeness: Likeness, name: &str, arguments: &[ast::Expr]) -> Result<Expr> {
        check_arity(name, arguments.len(), 2..=if matches!(likeness, Likeness::Hybrid(_)) { 3 } else { 2 })?;
        let operands = all(arguments[..2].iter().map(|argument| {
            let value = self.value(argument)?;
            let operand = match likeness {
                Likeness::Texts(_) | Likeness::Wording | Likeness::Words(_) => self.fit(value, Shape::Text),
                Likeness::Numbers(_) => self.fit(value, Shape::Number),
                Likeness::DaysApart => self.convert(value, Target::Date(None)).map(|date| date.cast(&Type::Number)),
                _ if value.ty.element().is_some() => self.fit(value, Shape::Texts),
                _ => self.call_builtin_named("tokens", vec![value]),
            };
            operand.map_err(|failure| failure.at(argument.span))
        }))?;
        let measure = match likeness {
            Likeness::Texts(measure) => Measure::Texts(measure),
            Likeness::Wording => self.weighted(None, &operands)?,
            Likeness::Words(WordMeasure::Coverage) => Measure::Words(WordMeasure::Coverage, None),
            Likeness::Words(measure) => {
                let index = self.compiler.add(Operator::WordIndex(self.documents(&operands[1..])?), Vec::new());
                Measure::Words(measure, Some(Late::Pending(index.id)))
            }
            Likeness::Numbers(measure) => Measure::Numbers(measure),
            Likeness::DaysApart => Measure::Numbers(NumericMeasure::Distance),
            Likeness::Sets(measure) => self.set_measure(measure, &operands)?,
            Likeness::Hybrid(measure) => self.set_measure(measure(inner_measure(arguments.get(2))?), &operands)?,
        };
        Ok(Expr::new(Op::Measure(measure), operands, Type::Number))
    }

    /// `expr` and, in a link, the same expression on the other side, if that is another relation with such columns.
    fn on_linked_sides(&self, expr: &Expr) -> Vec<Expr> {
        let mirrored = || {
            let own = self.only_item(expr).filter(|_| self.linked)?;
            let (from, to) = (&self.items[own], self.items.get(1 - own)?);
            let (relation, other) = (
                from.relation()?,
                to.relation().filter(|other| Some(&other.name) != from.relation().map(|relation| &relation.name))?,
            );
            let mut complete = true;
            let mirrored = expr.replace(&mut |node| {
                let Op::Column(slot) = node.op else { return None };
                let column = match (slot - from.slots.start).checked_sub(relation.fields.len()) {
                    Some(hidden) => Some(other.fields.len() + hidden),
                    None => other.find(&relation.fields[slot - from.slots.start].name).ok().flatten(),
                };
                let column = column
                    .map(|column| to.column(column))
                    .filter(|column| column.ty.data_type() == node.ty.data_type());
                complete &= column.is_some();
                column
            });
            complete.then_some(mirrored)
        };
        [expr.clone()].into_iter().chain(mirrored()).collect()
    }

    fn set_measure(&mut self, measure: SetMeasure, operands: &[Expr]) -> Result<Measure> {
        if measure.needs_corpus() { self.weighted(Some(measure), operands) } else { Ok(Measure::Sets(measure, None)) }
    }

    /// A set measure, or else `text_similarity`, with its statistics. Several thresholds on it share them.
    fn weighted(&mut self, measure: Option<SetMeasure>, operands: &[Expr]) -> Result<Measure> {
        let call = (measure, operands.to_vec());
        if let Some((_, known)) = self.weighted.iter().find(|(known, _)| *known == call) {
            return Ok(known.clone());
        }
        let documents = self.documents(operands)?;
        let weighted = match measure {
            Some(measure) => {
                Measure::Sets(measure, Some(Late::Pending(self.statistic("tokens", Operator::Corpus(documents)))))
            }
            None => Measure::Wording(Late::Pending(self.statistic("terms", Operator::Vocabulary(documents)))),
        };
        self.weighted.push((call, weighted.clone()));
        Ok(weighted)
    }

    /// Each with the relation whose equal columns count once, however many aliases or lookups reach them.
    fn documents(&self, operands: &[Expr]) -> Result<Vec<(Option<String>, NodeId)>> {
        let all_constant = operands.iter().all(Expr::is_constant);
        let documents = |operand: &Expr| {
            let is_looked_up = operand.nodes().any(|node| matches!(node.op, Op::Lookup(_)));
            let relation =
                self.only_item(operand).and_then(|item| self.items[item].relation()).filter(|_| !is_looked_up);
            let documents = self.population(operand).ok_or_else(|| {
                Diagnostic::error("this measure weighs tokens by how many records hold them, so each argument must come from one relation")
            })?;
            Ok((
                (!all_constant).then(|| relation.map(|relation| relation.name.clone()).unwrap_or_default()),
                documents.id,
            ))
        };
        operands.iter().filter(|operand| all_constant || !operand.is_constant()).map(documents).collect()
    }

    /// How many records hold the value: of both sides in a link, and else of its relation.
    pub(super) fn frequency(&mut self, value: Expr) -> Result<Expr> {
        let key = self.fit(value, Shape::Text)?;
        let mut parts = Vec::new();
        for side in self.on_linked_sides(&key) {
            let item = self
                .only_item(&side)
                .filter(|_| side.free_variables().is_empty() && !side.has_aggregate())
                .map(|item| &self.items[item]);
            let Some((item, relation)) = item.and_then(|item| Some((item, item.relation()?))) else {
                return fail(Diagnostic::error("`frequency` takes a value of one relation's records"));
            };
            let value = side.renumber(|slot| slot - item.slots.start);
            parts.push(self.compiler.view(&relation.table, [&[value][..], &relation.identity()].concat()));
        }
        let counts = Operator::Counts(self.compiler.union(&parts, vec![Type::text(); 3]).id);
        let table = Late::Pending(self.statistic("frequency", counts));
        let digest = Expr::new(Op::Digest, [key.clone()], Type::text());
        let count = Expr::new(Op::Lookup(table), [digest], Type::Int).or_else(Expr::int(1));
        Ok(Expr::new(Op::Case, [key.null_test(), Expr::null(Type::Int), count], Type::Int))
    }
}

fn inner_measure(syntax: Option<&ast::Expr>) -> Result<TextMeasure> {
    let Some(syntax) = syntax else { return Ok(TextMeasure::JaroWinkler) };
    let name = if let ExprKind::Name(name) | ExprKind::Text(name) = &syntax.kind { name.as_str() } else { "" };
    match Likeness::named(name) {
        Some(Likeness::Texts(measure)) if !measure.is_distance() => Ok(measure),
        _ => fail(error("expected `jaro_winkler`, `jaro`, `levenshtein_similarity` or `smith_waterman`", syntax.span)),
    }
}
