//! Fusing groups, and reporting where the values came from.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Float64Array, Int64Array, StringViewArray, UInt32Array};
use arrow::compute::{interleave, take};
use hil_fusion::resolve::{Fused, Fusion, Trace, Witness, fuse};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::take_all;
use crate::expr::{Expr, cast};
use crate::failure::Result;
use crate::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Report {
    /// The ids, the source and key of the group's first row, and a value for each resolution.
    Golden,
    /// The ids, then `column, value, function, source, key`.
    Lineage,
    Conflicts,
    /// `column, source, accuracy, claims`.
    Accuracy,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fuse {
    pub fusion: Fusion,
    pub report: Report,
    /// For each resolution; `None` for one that only serves another.
    pub labels: Vec<Option<Label>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Label {
    pub column: String,
    pub functions: Vec<String>,
    /// The golden value as text, over the columns of [`Report::Golden`].
    pub value: Expr,
    pub candidate_type: Type,
}

impl Fuse {
    pub(super) fn run(&self, columns: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        let trace = match self.report {
            Report::Lineage => Trace::Lineage,
            Report::Conflicts => Trace::Conflicts,
            Report::Golden | Report::Accuracy => Trace::Nothing,
        };
        let fused = fuse(&self.fusion, columns, trace)?;
        let identity = [self.fusion.source, self.fusion.tie_order.key];
        let leading: Vec<ArrayRef> =
            self.fusion.ids.iter().chain(&identity).map(|&column| columns[column].clone()).collect();
        let golden = [take_all(&leading, &fused.first_rows)?, fused.values.clone()].concat();
        match self.report {
            Report::Golden => Ok(golden),
            Report::Accuracy => Ok(self.accuracies(&fused)),
            Report::Lineage | Report::Conflicts => {
                self.witnesses(fused, &golden, columns, &leading[self.fusion.ids.len()..])
            }
        }
    }

    fn accuracies(&self, fused: &Fused) -> Vec<ArrayRef> {
        let rows = || fused.accuracies.iter().filter_map(|row| Some((self.labels[row.resolution].as_ref()?, row)));
        vec![
            Arc::new(StringViewArray::from_iter_values(rows().map(|(label, _)| &label.column))),
            Arc::new(StringViewArray::from_iter_values(rows().map(|(_, row)| &row.source))),
            Arc::new(Float64Array::from_iter_values(rows().map(|(_, row)| (row.accuracy * 1e4).round() / 1e4))),
            Arc::new(Int64Array::from_iter_values(rows().map(|(_, row)| row.claims as i64))),
        ]
    }

    fn witnesses(
        &self,
        fused: Fused,
        golden: &[ArrayRef],
        columns: &[ArrayRef],
        identity: &[ArrayRef],
    ) -> Result<Vec<ArrayRef>> {
        // Lineage shows the golden value, and conflicts show each candidate's own.
        let shows_golden = self.report == Report::Lineage;
        let texts = self.labels.par_iter().zip(&self.fusion.resolutions).map(|(label, resolution)| match label {
            Some(label) if shows_golden => label.value.evaluate(golden, fused.first_rows.len()),
            Some(label) => cast(&columns[resolution.column], &label.candidate_type, &Type::text()),
            None => Ok(Arc::new(StringViewArray::new_null(0)) as ArrayRef),
        });
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let place = |witness: &Witness| {
            (witness.resolution as usize, if shows_golden { witness.group } else { witness.row } as usize)
        };
        let mut witnesses = fused.witnesses;
        witnesses.retain(|witness| {
            self.labels[place(witness).0].is_some() && texts[place(witness).0].is_valid(place(witness).1)
        });
        // A record with several rows stands behind a value once.
        let record = |witness: &Witness| {
            [0, 1].map(|part| arrow::array::AsArray::as_string_view(&identity[part]).value(witness.row as usize))
        };
        witnesses.dedup_by(|a, b| shows_golden && place(a) == place(b) && record(a) == record(b));

        let numbers = |of: &dyn Fn(&Witness) -> u32| UInt32Array::from_iter_values(witnesses.iter().map(of));
        let names =
            StringViewArray::from_iter(self.labels.iter().map(|label| label.as_ref().map(|label| &label.column)));
        let chains = self.labels.iter().map(|label| label.as_ref().map_or(&[][..], |label| &label.functions));
        let starts: Vec<u32> =
            chains.clone().scan(0, |next, chain| Some(std::mem::replace(next, *next + chain.len() as u32))).collect();
        let functions = StringViewArray::from_iter_values(chains.flatten());
        let values = if witnesses.is_empty() {
            Arc::new(StringViewArray::new_null(0))
        } else {
            interleave(
                &texts.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
                &witnesses.iter().map(place).collect::<Vec<_>>(),
            )?
        };
        let mut result = take_all(&golden[..self.fusion.ids.len()], &numbers(&|witness| witness.group))?;
        result.push(take(&names, &numbers(&|witness| witness.resolution), None)?);
        result.push(values);
        result.push(take(
            &functions,
            &numbers(&|witness| starts[witness.resolution as usize] + witness.function),
            None,
        )?);
        result.extend(take_all(identity, &numbers(&|witness| witness.row))?);
        Ok(result)
    }
}
