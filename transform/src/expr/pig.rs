//! One of Pig's functions as a node of an expression.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringViewBuilder};
use hil_lang::pig::Type;
use hil_lang::{Diagnostic, Span};
use hil_pig_values::{Call, Reader, Summary};
use serde::{Deserialize, Serialize};

use crate::failure::Result;
use crate::functions::Arguments;
use crate::reading::{Remark, Tally};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub work: Work,
    pub site: Site,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Work {
    Call(Call),
    /// Of a list of values of `operand`.
    Summary {
        summary: Summary,
        operand: Type,
        result: Type,
    },
    /// A value of this type, as `DUMP` prints it.
    Print(Type),
}

/// What its errors and warnings are about.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Site {
    pub span: Option<Span>,
    pub label: String,
    /// What befalls the values that it reports.
    pub fate: std::borrow::Cow<'static, str>,
    #[serde(skip, default = "Tally::ambient")]
    pub tally: Tally,
}

/// Where a call is written is no part of what it means.
impl PartialEq for Site {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Site {
    pub fn note(&self, discarded: &[String]) {
        discarded.iter().for_each(|text| self.tally.note(&self.label, Remark::Lost(self.fate.clone()), None, text));
    }
}

impl Kernel {
    pub fn evaluate(&self, arguments: &Arguments) -> Result<ArrayRef> {
        let values = match &self.work {
            Work::Call(call) => call.evaluate(&arguments.arrays, arguments.rows).map(|(values, discarded)| {
                self.site.note(&discarded);
                values
            }),
            Work::Summary { summary, operand, result } => {
                summary.of_lists(arguments.arrays[0].as_list(), operand, result)
            }
            Work::Print(ty) => {
                let (values, reader) = (&arguments.arrays[0], Reader::new(&arguments.arrays[0], ty));
                let (mut texts, mut bytes) = (StringViewBuilder::with_capacity(arguments.rows), Vec::new());
                for row in 0..arguments.rows {
                    bytes.clear();
                    reader.write(row.min(values.len() - 1), &mut bytes);
                    texts.append_value(String::from_utf8_lossy(&bytes));
                }
                Ok(Arc::new(texts.finish()) as ArrayRef)
            }
        };
        Ok(values.map_err(|cause| Diagnostic { span: self.site.span, ..Diagnostic::error(cause) })?)
    }
}
