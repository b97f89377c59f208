//! What links and entities do.

use hil_lang::Span;
use hil_matcher::Cardinality;
use hil_matcher::blocking::KeyKind;
use hil_matcher::cluster::Clustering;
use hil_matcher::program::Relation;
use hil_model::Written;
use serde::{Deserialize, Serialize};

use crate::NodeId;
use crate::expr::{Expr, Op};
use crate::types::Type;

/// Its expressions are over two records and their score.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub records: NodeId,
    /// The slots of each side's columns, in order. Any other slot is the score.
    pub slots: [Vec<usize>; 2],
    pub is_one_table: bool,
    pub keys: Vec<BlockKey>,
    pub score: Option<Scoring>,
    /// Each with its name.
    pub rules: Vec<(String, Expr)>,
    pub checks: Vec<Expr>,
    pub review: Option<Expr>,
    pub cardinality: Option<Cardinality>,
    /// The place of a rule whose links stand whatever the cardinality.
    pub exempt_rule: Option<u32>,
    pub best: Option<Best>,
}

/// As [`Ranking`](hil_matcher::Ranking).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Best {
    pub count: usize,
    pub lead: f64,
    pub rivals_by: Option<Expr>,
    pub decisions: Option<KnownPairs>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlockKey {
    /// The left and the right value of each.
    pub parts: Vec<[Expr; 2]>,
    pub kind: KeyKind,
    /// As the rules write it.
    pub text: String,
    pub span: Span,
}

impl BlockKey {
    /// Its large blocks are expected, and their values mean nothing to a reader.
    pub fn is_minhash(&self) -> bool {
        let is_minhash = |part: &Expr| matches!(&part.op, Op::Call(function) if function.0.names == ["minhash"]);
        self.parts.iter().flatten().any(is_minhash)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Scoring {
    Formula(Expr),
    /// A weight or a prior that is not written is neutral.
    Model {
        comparisons: Vec<Comparison>,
        prior: f64,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub name: String,
    /// The two texts that it is named after, for missing values and frequencies.
    pub subject: Option<[Expr; 2]>,
    pub levels: Vec<Level>,
    /// The weight of `else`.
    pub otherwise: f64,
    pub by_degree: bool,
    pub has_role: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Level {
    pub condition: Expr,
    /// As the rules write it.
    pub text: String,
    pub weight: f64,
    pub by_frequency: bool,
}

impl Link {
    /// Those of its `compare`.
    pub fn comparisons(&self) -> &[Comparison] {
        if let Some(Scoring::Model { comparisons, .. }) = &self.score { comparisons } else { &[] }
    }

    /// The name of the rule whose place is `place`.
    pub fn rule_name(&self, place: &Expr) -> Expr {
        let names = self.rules.iter().zip(0..);
        let cases = names
            .flat_map(|((name, _), number)| [place.clone().compare(Relation::Eq, Expr::int(number)), Expr::text(name)]);
        Expr::new(Op::Case, cases.chain([Expr::null(Type::text())]).collect::<Vec<_>>(), Type::text())
    }

    pub(super) fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let mut exprs: Vec<&mut Expr> = self.keys.iter_mut().flat_map(|key| key.parts.as_flattened_mut()).collect();
        match &mut self.score {
            Some(Scoring::Formula(formula)) => exprs.push(formula),
            Some(Scoring::Model { comparisons, .. }) => {
                for Comparison { subject, levels, .. } in comparisons {
                    exprs.extend(
                        levels.iter_mut().map(|level| &mut level.condition).chain(subject.iter_mut().flatten()),
                    );
                }
            }
            None => {}
        }
        exprs
            .into_iter()
            .chain(self.rules.iter_mut().map(|(_, rule)| rule))
            .chain(&mut self.checks)
            .chain(&mut self.review)
            .chain(self.best.iter_mut().flat_map(|best| &mut best.rivals_by))
    }

    /// Which sides have records with one link at most.
    pub fn single_sides(&self) -> [bool; 2] {
        Cardinality::single_sides(self.cardinality.or(self.best.as_ref().map(|_| Cardinality::ManyToOne)))
    }
}

impl Comparison {
    /// As the rules write it, where the one after the last is `else`.
    pub fn level_text(&self, level: usize) -> &str {
        self.levels.get(level).map_or("else", |level| &level.text)
    }
}

/// All that a link's `compare` takes from the data: the weights that are not written, and frequencies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    pub name: String,
    pub link: Link,
    pub written: Written,
    pub labels: Option<KnownPairs>,
    pub span: Span,
}

/// Pairs that a person has called the same, or not, in [`PAIR_COLUMNS`](crate::PAIR_COLUMNS).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownPairs {
    pub table: NodeId,
    /// What messages call them, and where the rules name them. Without it, records that do not exist draw no warning.
    pub written: Option<(String, Span)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pairs {
    Links,
    Review,
    Best,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entities {
    /// The tables of the links, each once.
    pub sides: Vec<NodeId>,
    /// Their union.
    pub records: NodeId,
    pub links: Vec<EntityLink>,
    pub clustering: Clustering,
    pub decisions: Option<KnownPairs>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EntityLink {
    pub link: NodeId,
    /// The places of its one or two tables among the sides.
    pub sides: Vec<usize>,
    /// For a link across two tables, its checks as they apply within one of them.
    pub guards: Vec<(usize, Link)>,
}

impl Entities {
    pub(super) fn inputs(&self) -> impl Iterator<Item = &NodeId> {
        let guards = self.links.iter().flat_map(|link| &link.guards).map(|(_, guard)| &guard.records);
        let links = self.links.iter().map(|link| &link.link).chain(guards);
        links.chain(&self.sides).chain([&self.records]).chain(self.decisions.iter().map(|decisions| &decisions.table))
    }
}
