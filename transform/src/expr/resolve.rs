//! The parts of an expression that wait for the value of another node, and filling those in.

use std::any::Any;
use std::sync::Arc;

use hil_fusion::Taxonomy;
use hil_fusion::resolve::Function as Resolver;
use hil_lang::Diagnostic;
use hil_matcher::measure::{Corpus, Vocabulary, WordIndex};
use hil_matcher::shared;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Expr, Literal, Measure, Op, SideTable};
use crate::NodeId;
use crate::failure::{Failure, Result};
use crate::reading::Reading;
use crate::reading::profile::Kind;
use crate::types::Type;

/// A table, or the node that will give it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "T: Serialize + DeserializeOwned + Any + Send + Sync")]
pub enum Late<T> {
    Pending(NodeId),
    Known(#[serde(with = "shared")] Arc<T>),
}

impl<T> Clone for Late<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Pending(id) => Self::Pending(id.clone()),
            Self::Known(table) => Self::Known(table.clone()),
        }
    }
}

/// Tables are large, and most that are equal are the same one.
impl<T: PartialEq> PartialEq for Late<T> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Pending(a), Self::Pending(b)) => a == b,
            (Self::Known(a), Self::Known(b)) => Arc::ptr_eq(a, b) || a == b,
            _ => false,
        }
    }
}

impl<T> Late<T> {
    pub fn known(&self) -> Result<&Arc<T>> {
        match self {
            Self::Known(table) => Ok(table),
            Self::Pending(id) => Err(unresolved(id)),
        }
    }

    fn pending(&self) -> Option<&NodeId> {
        if let Self::Pending(id) = self { Some(id) } else { None }
    }
}

pub(super) fn unresolved(what: impl std::fmt::Display) -> Failure {
    Failure::internal(format!("`{what}` has no value yet"))
}

/// The value of a node, as an expression uses it.
pub enum Fact {
    /// Whether the first of a column's two readings holds; `None` if no cell depends on it.
    Convention(Option<bool>),
    Kind(Option<Kind>),
    Corpus(Arc<Corpus>),
    Vocabulary(Arc<Vocabulary>),
    WordIndex(Arc<WordIndex>),
    Table(Arc<SideTable>),
    Taxonomy(Arc<Taxonomy>),
}

pub struct Resolving<'a> {
    pub fact: &'a dyn Fn(&NodeId) -> Result<Fact>,
    pub warnings: Vec<Diagnostic>,
}

/// How a text is ordered: by number or by time if the texts that it meets hold such, and else as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TextOrder {
    /// What those texts hold, as far as that is known.
    pub kinds: Vec<Kind>,
    pub pending_kinds: Vec<NodeId>,
    pub as_number: Reading,
    pub as_time: Reading,
}

impl Op {
    /// The nodes that it waits for.
    pub(crate) fn facts(&self) -> Vec<&NodeId> {
        match self {
            Self::Read(reading) => reading.pending().collect(),
            Self::TextOrder(order) => {
                order.pending_kinds.iter().chain(order.as_number.pending()).chain(order.as_time.pending()).collect()
            }
            Self::IfDates(id) | Self::Pick(_, Some(id)) => vec![id],
            Self::Lookup(table) | Self::Translate(table) => table.pending().into_iter().collect(),
            Self::CommonAncestor(taxonomy) => taxonomy.pending().into_iter().collect(),
            Self::Measure(Measure::Sets(_, Some(corpus))) => corpus.pending().into_iter().collect(),
            Self::Measure(Measure::Words(_, Some(index))) => index.pending().into_iter().collect(),
            Self::Measure(Measure::Wording(vocabulary)) => vocabulary.pending().into_iter().collect(),
            _ => Vec::new(),
        }
    }
}

impl Expr {
    /// Puts in the value of each node that it names, and asks for none that it turns out not to need.
    ///
    /// Returns whether there was any.
    pub fn resolve(&mut self, resolving: &mut Resolving) -> Result<bool> {
        if let Op::IfDates(id) = &self.op {
            let are_dates = matches!((resolving.fact)(id)?, Fact::Kind(Some(Kind::Dates)));
            *self = self.args.swap_remove(usize::from(!are_dates));
            return self.resolve(resolving).map(|_| true);
        }
        let mut has_changed = false;
        for arg in &mut self.args {
            has_changed |= arg.resolve(resolving)?;
        }
        match (&self.op, self.op.facts().first()) {
            (Op::TextOrder(order), _) => *self = order.key(&self.args, resolving)?,
            (Op::Read(reading), Some(_)) => self.op = Op::Read(resolved(reading, resolving)?.into()),
            (op, Some(id)) => self.op = op.with((resolving.fact)(id)?).ok_or_else(|| unresolved(id))?,
            (Op::Compare(_), None) if self.args.iter().all(|arg| arg.op == Op::OrderKey) => {
                self.args = self.args.drain(..).map(Self::without_order_key).collect();
            }
            _ if !has_changed => return Ok(false),
            _ => {}
        }
        // One that fails is left, since no row may ever reach it.
        if self.is_constant()
            && let Ok(folded) = self.clone().folded()
        {
            *self = folded;
        }
        Ok(true)
    }

    /// For an operator that can order values of any type, which is quicker than ordering their bytes.
    pub fn without_order_key(mut self) -> Self {
        if self.op == Op::OrderKey { self.args.swap_remove(0) } else { self }
    }

    /// A text that the rules spell out, as `reading` has it, with a warning if it cannot be read.
    pub(crate) fn read_literal(self, reading: Reading) -> Result<(Self, Option<Diagnostic>)> {
        let (wanted, ty) = (reading.target.description(), reading.target.ty());
        let written = self.as_text().unwrap_or_default().to_owned();
        let value = Self::new(Op::Read(reading.quiet().into()), [self], ty).folded()?;
        let is_lost = value.as_literal() == Some(&Literal::Null) && !hil_storage::is_blank(&written);
        let warning = || Diagnostic::warning(format!("'{written}' cannot be read as {wanted}, and counts as null"));
        Ok((value, is_lost.then(warning)))
    }
}

fn resolved(reading: &Reading, resolving: &Resolving) -> Result<Reading> {
    reading.resolved(|id| match (resolving.fact)(id)? {
        Fact::Convention(is_first) => Ok(is_first),
        _ => Err(unresolved(id)),
    })
}

impl Op {
    fn with(&self, fact: Fact) -> Option<Self> {
        Some(match (self, fact) {
            (Self::Lookup(_), Fact::Table(table)) => Self::Lookup(Late::Known(table)),
            (Self::Translate(_), Fact::Table(table)) => Self::Translate(Late::Known(table)),
            (Self::CommonAncestor(_), Fact::Taxonomy(taxonomy)) => Self::CommonAncestor(Late::Known(taxonomy)),
            (Self::Pick(function, _), Fact::Taxonomy(taxonomy)) => {
                Self::Pick(Resolver::with_taxonomy(function, taxonomy), None)
            }
            (Self::Measure(Measure::Sets(measure, _)), Fact::Corpus(corpus)) => {
                Self::Measure(Measure::Sets(*measure, Some(Late::Known(corpus))))
            }
            (Self::Measure(Measure::Words(measure, _)), Fact::WordIndex(index)) => {
                Self::Measure(Measure::Words(*measure, Some(Late::Known(index))))
            }
            (Self::Measure(_), Fact::Vocabulary(vocabulary)) => {
                Self::Measure(Measure::Wording(Late::Known(vocabulary)))
            }
            _ => return None,
        })
    }
}

impl TextOrder {
    /// `args` are as for [`Op::Read`].
    fn key(&self, args: &[Expr], resolving: &mut Resolving) -> Result<Expr> {
        let (mut kinds, text) = (self.kinds.clone(), args[0].clone());
        for id in &self.pending_kinds {
            let Fact::Kind(kind) = (resolving.fact)(id)? else { return Err(unresolved(id)) };
            kinds.extend(kind);
        }
        let dates = kinds.iter().filter(|&&kind| kind == Kind::Dates).count();
        let reading = match dates {
            _ if kinds.is_empty() || kinds.contains(&Kind::Text) => None,
            0 => Some(&self.as_number),
            _ => (dates == kinds.len()).then_some(&self.as_time),
        };
        let key = match reading.map(|reading| resolved(reading, resolving)).transpose()? {
            None => return Ok(Expr::new(Op::OrderKey, [text], Type::Bytes)),
            Some(reading) if text.as_text().is_some() => {
                let (value, warning) = text.clone().read_literal(reading)?;
                resolving.warnings.extend(warning);
                value
            }
            Some(reading) => {
                let ty = reading.target.ty();
                Expr::new(Op::Read(reading.into()), args, ty)
            }
        };
        if !kinds.contains(&Kind::LongIntegers) {
            return Ok(Expr::new(Op::OrderKey, [key], Type::Bytes));
        }
        // Where the numbers round to one, the digits decide.
        let exact = Expr::new(Op::SortKey, [key.clone(), text], Type::Bytes);
        Ok(Expr::new(Op::Case, [key.null_test(), Expr::null(Type::Bytes), exact], Type::Bytes))
    }
}
