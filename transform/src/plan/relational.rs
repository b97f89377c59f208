//! What the relational operators do.

use serde::{Deserialize, Serialize};

use crate::expr::Expr;
use crate::functions::user::{Function, by_name};
use crate::types::Type;

/// Operators that take each row on its own, and so run on one batch after another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pipeline(pub Vec<RowOperator>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RowOperator {
    Filter(Expr),
    Project(Vec<Expr>),
    /// One row for each element of the lists in these columns, which are equally long.
    Unnest(Vec<usize>),
}

impl Pipeline {
    /// As [`Expr::can_object`].
    pub fn can_object(&self) -> bool {
        self.0.iter().any(|operator| match operator {
            RowOperator::Filter(condition) => condition.can_object(),
            RowOperator::Project(exprs) => exprs.iter().any(Expr::can_object),
            RowOperator::Unnest(_) => false,
        })
    }

    /// The column of its input that one of its results is a copy of, if it is one.
    pub fn source_of(&self, result: usize) -> Option<usize> {
        self.0.iter().try_rfold(result, |column, operator| match operator {
            RowOperator::Filter(_) => Some(column),
            RowOperator::Project(exprs) => exprs[column].as_column(),
            RowOperator::Unnest(lists) => (!lists.contains(&column)).then_some(column),
        })
    }

    pub(super) fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.0.iter_mut().flat_map(|operator| match operator {
            RowOperator::Filter(condition) => std::slice::from_mut(condition),
            RowOperator::Project(exprs) => exprs,
            RowOperator::Unnest(_) => &mut [],
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinType {
    Inner,
    Left,
    Right,
    Full,
}

/// Its rows come in no order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Join {
    pub kind: JoinType,
    /// A left and a right column that must be equal.
    pub keys: Vec<(usize, usize)>,
    /// Over the left columns and then the right ones, as are the `outputs`.
    pub condition: Option<Expr>,
    pub outputs: Vec<usize>,
}

impl Join {
    /// Of its outputs, given those of its sides.
    pub fn types(&self, sides: [&[Type]; 2]) -> Vec<Type> {
        let both = sides.concat();
        self.outputs.iter().map(|&column| both[column].clone()).collect()
    }
}

/// What a grouping makes of a column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Aggregator {
    Count,
    Min,
    Max,
    Sum,
    /// In no order.
    List,
    /// The value of the row that has the least in this column.
    FirstBy(usize),
    Registered(#[serde(with = "by_name")] Function),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aggregated {
    pub aggregator: Aggregator,
    pub column: usize,
    /// Of the result.
    pub ty: Type,
}

impl Aggregator {
    pub fn of(self, column: usize, ty: Type) -> Aggregated {
        Aggregated { aggregator: self, column, ty }
    }
}

impl Aggregated {
    /// Of a grouping by `keys`.
    pub fn types(keys: &[Type], all: &[Self]) -> Vec<Type> {
        keys.iter().chain(all.iter().map(|result| &result.ty)).cloned().collect()
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = usize> {
        let order = if let Aggregator::FirstBy(order) = self.aggregator { Some(order) } else { None };
        [self.column].into_iter().chain(order)
    }

    pub(crate) fn renumber(&self, new_column: impl Fn(usize) -> usize) -> Self {
        let aggregator = match &self.aggregator {
            Aggregator::FirstBy(order) => Aggregator::FirstBy(new_column(*order)),
            other => other.clone(),
        };
        aggregator.of(new_column(self.column), self.ty.clone())
    }

    /// What gives the results of `all` from their results on parts of each group, which are in the columns from `first`.
    ///
    /// `None` if such results would be as large as the rows.
    pub fn merging(all: &[Self], first: usize) -> Option<Vec<Self>> {
        let merged = |(result, column): (&Self, usize)| {
            let aggregator = match &result.aggregator {
                Aggregator::Count | Aggregator::Sum => Aggregator::Sum,
                Aggregator::Min | Aggregator::Max => result.aggregator.clone(),
                Aggregator::FirstBy(order) => {
                    let is_order = |other: &Self| other.column == *order && other.aggregator == result.aggregator;
                    Aggregator::FirstBy(first + all.iter().position(is_order)?)
                }
                Aggregator::List | Aggregator::Registered(_) => return None,
            };
            Some(aggregator.of(column, result.ty.clone()))
        };
        all.iter().zip(first..).map(merged).collect()
    }
}
