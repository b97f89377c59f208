//! What a grouping makes of a column.

use datafusion::functions_aggregate::expr_fn::{array_agg, count, first_value, max, min, sum};
use datafusion::logical_expr::Expr as PlanExpr;
use serde::{Deserialize, Serialize};

use super::slot_column;
use super::stages::in_stages;
use crate::functions::user::{Function, by_name};
use crate::types::Type;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Aggregator {
    Count,
    Min,
    Max,
    Sum,
    /// In no order.
    List,
    /// The value of the row that has the least in this slot.
    FirstBy(usize),
    Registered(#[serde(with = "by_name")] Function),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Aggregated {
    aggregator: Aggregator,
    slot: usize,
    /// Of the result.
    pub ty: Type,
}

impl Aggregator {
    pub fn of(self, slot: usize, ty: Type) -> Aggregated {
        Aggregated { aggregator: self, slot, ty }
    }
}

impl Aggregated {
    pub(super) fn expr(&self) -> PlanExpr {
        let values = slot_column(self.slot);
        match &self.aggregator {
            Aggregator::Count => count(values),
            Aggregator::Min => min(values),
            Aggregator::Max => max(values),
            Aggregator::Sum => sum(values),
            Aggregator::List => array_agg(values),
            Aggregator::FirstBy(order) => first_value(values, vec![slot_column(*order).sort(true, false)]),
            Aggregator::Registered(function) => in_stages(function, values),
        }
    }

    /// What gives the results of `all` from their results on parts of each group, which are in the slots from `first`.
    ///
    /// `None` if such results would be as large as the rows.
    pub fn merging(all: &[Self], first: usize) -> Option<Vec<Self>> {
        let merged = |(own, slot): (&Self, usize)| {
            let aggregator = match &own.aggregator {
                Aggregator::Count | Aggregator::Sum => Aggregator::Sum,
                Aggregator::Min | Aggregator::Max => own.aggregator.clone(),
                Aggregator::FirstBy(order) => {
                    let is_order = |other: &Self| other.slot == *order && other.aggregator == own.aggregator;
                    Aggregator::FirstBy(first + all.iter().position(is_order)?)
                }
                Aggregator::List | Aggregator::Registered(_) => return None,
            };
            Some(aggregator.of(slot, own.ty.clone()))
        };
        all.iter().zip(first..).map(merged).collect()
    }
}
