//! Typed expressions over numbered columns.
//!
//! hil evaluates them itself, so the same expression runs in a join, in the matcher and on a single record.

mod cast;
mod currencies;
mod evaluate;
mod integers;
mod lists;
pub mod pig;
mod resolve;
mod scalars;
mod sharing;
mod side_table;

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::compute::SortOptions;
pub use cast::cast;
pub use evaluate::evaluate_all;
use hil_fusion::Taxonomy;
use hil_fusion::combine::Statistic;
use hil_fusion::resolve::Function as Resolver;
use hil_matcher::measure::{Corpus, NumericMeasure, SetMeasure, TextMeasure, Vocabulary, WordIndex, WordMeasure};
use hil_matcher::program::{Arithmetic, Relation as Comparison};
use pig::Kernel;
pub use resolve::{Fact, Late, Resolving, TextOrder};
use serde::{Deserialize, Serialize};
pub use side_table::SideTable;

use crate::NodeId;
use crate::functions::user::Function as UserFunction;
use crate::functions::{Arity, Function};
use crate::reading::{Reading, Tally};
use crate::types::{Field, Type};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Op {
    Column(usize),
    /// The element of an enclosing [`Op::Map`].
    Variable(usize),
    Literal(Literal),
    Call(Function),
    /// Between types that hold each other's values, or from a date to its number.
    Cast,
    /// Of a text and, where they are known, the source and number of its row.
    Read(Arc<Reading>),
    Not,
    And,
    Or,
    IsNull,
    /// Conditions and values in turn, then the value otherwise.
    Case,
    /// As [`Op::Case`], but a null condition gives null.
    StrictCase,
    Compare(Comparison),
    Arithmetic(Arithmetic),
    Remainder,
    Coalesce,
    /// Bytes that sort as the arguments do, nulls last.
    SortKey,
    /// Bytes that sort as one argument does, and null if that is.
    OrderKey,
    /// Of the arguments of [`Op::Read`]: bytes that order the text. It waits to know what such texts hold.
    TextOrder(Arc<TextOrder>),
    /// The first of two values if a text holds dates, and else the second.
    IfDates(NodeId),
    Record,
    Field(usize),
    List,
    /// Of a list and the value to make of each element.
    Map(usize),
    Flatten,
    /// Of a list and a list of flags.
    Keep,
    /// Of a list and lists of keys.
    Sort(Vec<Direction>),
    /// Of a list and how many of its first elements to keep.
    Take,
    Distinct,
    /// Of a list and a list of keys: the first element for each key, in the order of the keys.
    Unique,
    /// Of a list and a position from 0; a negative one counts from the end.
    Element,
    /// Each element's position from 0.
    Positions,
    /// Of a value and a list.
    In,
    /// The decimal digits of a text's hash.
    Digest,
    Lookup(Late<SideTable>),
    Translate(Late<SideTable>),
    Measure(Measure),
    /// Of a list, and perhaps a list of keys. It may wait for a taxonomy.
    Pick(Resolver, Option<NodeId>),
    Statistic(Statistic),
    /// Of a list of integers, or of numbers that were read from text. It fails where it would lose a digit.
    ExactSum,
    /// A statistic, unless the list of texts that it is of has amounts in several currencies.
    InOneCurrency(#[serde(skip, default = "Tally::ambient")] Tally),
    /// An integer as a number. It fails where that would round it.
    ExactCast,
    CommonAncestor(Late<Taxonomy>),
    /// A function that the caller has registered, of values or of one list.
    User(#[serde(with = "crate::functions::user::by_name")] UserFunction),
    /// One of Pig's functions or operators.
    Pig(Arc<Kernel>),
    /// A value from Pig Latin as rules have it: blank text, and a number that is not finite, are null.
    Import,
    /// Stands for a column of a grouping or fusion until that is planned.
    Aggregate(Aggregate),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Direction {
    pub descending: bool,
    pub nulls_first: bool,
}

impl Direction {
    pub fn nulls_last(descending: bool) -> Self {
        Self { descending, nulls_first: false }
    }
}

impl From<Direction> for SortOptions {
    fn from(Direction { descending, nulls_first }: Direction) -> Self {
        Self { descending, nulls_first }
    }
}

/// A date or timestamp is an `Int` under its type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Literal {
    Null,
    Bool(bool),
    Int(i64),
    Number(f64),
    Text(String),
    Bytes(Arc<[u8]>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Measure {
    Texts(TextMeasure),
    Sets(SetMeasure, Option<Late<Corpus>>),
    Wording(Late<Vocabulary>),
    Words(WordMeasure, Option<Late<WordIndex>>),
    Numbers(NumericMeasure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Aggregate {
    Count,
    Min,
    Max,
    /// The group's values as a list, in the order of their rows if `ordered`.
    Collect {
        ordered: bool,
    },
    /// Each function with its name, and any taxonomy. Columns in them are numbers of arguments; the first is the value.
    Resolve(Vec<(Resolver, String, Option<NodeId>)>),
    /// One that the caller has registered, which runs in three stages.
    User(#[serde(with = "crate::functions::user::by_name")] UserFunction),
}

impl Op {
    /// Whether its arguments are a text and, where they are known, the source and number of its row.
    pub fn reads_text(&self) -> bool {
        matches!(self, Self::Read(_) | Self::TextOrder(_))
    }
}

impl Expr {
    pub fn new(op: Op, args: impl Into<Vec<Expr>>, ty: Type) -> Self {
        Self { op, args: args.into(), ty }
    }

    pub fn column(slot: usize, ty: Type) -> Self {
        Self::new(Op::Column(slot), [], ty)
    }

    pub fn literal(literal: Literal, ty: Type) -> Self {
        Self::new(Op::Literal(literal), [], ty)
    }

    pub fn null(ty: Type) -> Self {
        Self::literal(Literal::Null, ty)
    }

    pub fn text(text: &str) -> Self {
        Self::literal(Literal::Text(text.to_owned()), Type::text())
    }

    pub fn int(value: i64) -> Self {
        Self::literal(Literal::Int(value), Type::Int)
    }

    pub fn bool(value: bool) -> Self {
        Self::literal(Literal::Bool(value), Type::Bool)
    }

    pub fn record(fields: Vec<(String, Expr)>) -> Self {
        let (fields, args): (Vec<_>, Vec<_>) =
            fields.into_iter().map(|(name, value)| (Field::new(name, value.ty.clone()), value)).unzip();
        Self::new(Op::Record, args, Type::Record(fields.into()))
    }

    /// A field by its place. That of a record written out is just its expression.
    pub fn field(mut self, place: usize) -> Self {
        match (&self.op, &self.ty) {
            (Op::Record, _) => self.args.swap_remove(place),
            (_, Type::Record(fields)) => {
                let ty = fields[place].ty.clone();
                Self::new(Op::Field(place), [self], ty)
            }
            _ => Self::null(Type::Null),
        }
    }

    pub fn cast(self, ty: &Type) -> Self {
        if self.ty == Type::Null {
            Self::null(ty.clone())
        } else if self.ty.data_type() == ty.data_type() {
            self
        } else {
            Self::new(Op::Cast, [self], ty.clone())
        }
    }

    pub fn into_text(self) -> Self {
        self.cast(&Type::text())
    }

    pub fn negated(self) -> Self {
        Self::new(Op::Not, [self], Type::Bool)
    }

    pub fn null_test(self) -> Self {
        Self::new(Op::IsNull, [self], Type::Bool)
    }

    /// Of two values of one type.
    pub fn compare(self, comparison: Comparison, other: Expr) -> Self {
        Self::new(Op::Compare(comparison), [self, other], Type::Bool)
    }

    /// This value, or else `other`, which has the same type.
    pub fn or_else(self, other: Expr) -> Self {
        let ty = self.ty.clone();
        Self::new(Op::Coalesce, [self, other], ty)
    }

    /// `None` if there are no conditions.
    pub fn conjunction(mut conditions: Vec<Expr>) -> Option<Self> {
        if conditions.len() > 1 { Some(Self::new(Op::And, conditions, Type::Bool)) } else { conditions.pop() }
    }

    pub fn into_conjuncts(self) -> Vec<Expr> {
        if self.op == Op::And { self.args.into_iter().flat_map(Self::into_conjuncts).collect() } else { vec![self] }
    }

    pub fn as_column(&self) -> Option<usize> {
        if let Op::Column(slot) = self.op { Some(slot) } else { None }
    }

    pub fn as_literal(&self) -> Option<&Literal> {
        if let Op::Literal(literal) = &self.op { Some(literal) } else { None }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Op::Literal(Literal::Text(text)) = &self.op { Some(text) } else { None }
    }

    /// This node and all below it, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|expr| pending.extend(expr.args.iter().rev())))
    }

    pub fn depth(&self) -> usize {
        1 + self.args.iter().map(Self::depth).max().unwrap_or(0)
    }

    pub fn slots(&self) -> BTreeSet<usize> {
        self.nodes().filter_map(Self::as_column).collect()
    }

    pub fn has_aggregate(&self) -> bool {
        self.nodes().any(|expr| matches!(expr.op, Op::Aggregate(_)))
    }

    /// The variables of the maps around this expression that it uses.
    pub fn free_variables(&self) -> BTreeSet<usize> {
        let mut free: BTreeSet<usize> = self.args.iter().flat_map(Self::free_variables).collect();
        match self.op {
            Op::Variable(variable) => drop(free.insert(variable)),
            Op::Map(variable) => drop(free.remove(&variable)),
            _ => {}
        }
        free
    }

    /// Whether it is the same for every row.
    pub fn is_constant(&self) -> bool {
        self.slots().is_empty() && !self.has_aggregate() && self.free_variables().is_empty()
    }

    /// Whether it has one value, which waits for no node.
    pub fn is_known(&self) -> bool {
        self.is_constant() && self.nodes().all(|node| node.op.facts().is_empty())
    }

    /// With `columns[i]` in place of column `i`.
    pub fn substitute(&self, columns: &[Expr]) -> Expr {
        self.replace(&mut |node| {
            let value = match node.op {
                Op::Column(slot) => columns[slot].clone(),
                Op::Field(place) => node.args[0].substitute(columns).field(place),
                _ => return None,
            };
            Some(Expr { ty: node.ty.clone(), ..value })
        })
    }

    /// The same, with its readings no longer asking which row they are on.
    pub fn without_rows(&self) -> Expr {
        self.replace(&mut |node| {
            node.op.reads_text().then(|| Expr::new(node.op.clone(), [node.args[0].without_rows()], node.ty.clone()))
        })
    }

    /// Replaces each outermost node for which `replacement` gives something.
    pub fn replace(&self, replacement: &mut impl FnMut(&Expr) -> Option<Expr>) -> Expr {
        replacement(self).unwrap_or_else(|| {
            Self::new(
                self.op.clone(),
                self.args.iter().map(|arg| arg.replace(replacement)).collect::<Vec<_>>(),
                self.ty.clone(),
            )
        })
    }

    /// Whether some row could draw a warning or an error: in a reading, or as the pattern or length of a function.
    pub fn can_object(&self) -> bool {
        self.nodes().any(|node| match node.op {
            Op::Call(function) => {
                function.0.arity != Arity::Repeating && !node.args.iter().skip(1).all(Self::is_constant)
            }
            Op::Arithmetic(_) | Op::Cast => node.ty == Type::Int || node.ty == Type::Date,
            _ => matches!(
                node.op,
                Op::ExactSum | Op::ExactCast | Op::InOneCurrency(_) | Op::Read(_) | Op::User(_) | Op::Pig(_)
            ),
        })
    }

    /// Whether it is a column, or a field of such a path.
    pub fn is_path(&self) -> bool {
        matches!(self.op, Op::Column(_)) || matches!(self.op, Op::Field(_)) && self.args[0].is_path()
    }

    /// The same over only what it reads: column `i` of the result is `paths[i]`, which are added to as needed.
    pub fn over_paths(&self, paths: &mut Vec<Expr>) -> Expr {
        self.replace(&mut |node| node.is_path().then(|| Self::column(place_in(paths, node.clone()), node.ty.clone())))
    }

    pub fn renumber(&self, new_slot: impl Fn(usize) -> usize) -> Expr {
        self.replace(&mut |expr| Some(Self::column(new_slot(expr.as_column()?), expr.ty.clone())))
    }
}

/// The place of `expr` in `known`, to which it is added if it is new.
pub fn place_in<T: PartialEq>(known: &mut Vec<T>, expr: T) -> usize {
    known.iter().position(|other| *other == expr).unwrap_or_else(|| {
        known.push(expr);
        known.len() - 1
    })
}
