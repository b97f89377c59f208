//! What source columns say about how their text is read.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use hil_lang::{Diagnostic, Span};
use hil_storage::ReadSet;
use hil_storage::held::Chunk;
use itertools::Itertools;

use crate::expr::lists;
use crate::failure::Result;
use crate::live::Decided;
use crate::live::keeping::Keeping;
use crate::lower::load::Source;
use crate::operators::fuse::Report;
use crate::reading::date::DayOrder;
use crate::reading::number::DecimalMark;
use crate::reading::profile::{Evidence, Verdict};
use crate::reading::{Column, Convention, Reading, Tally, Target};
use crate::types::{Origin, SourceColumn};

/// Something that a column may leave open.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Question {
    column: Arc<SourceColumn>,
    about_dates: bool,
}

impl Question {
    /// For when the result depends on the answer.
    pub fn error(&self) -> Diagnostic {
        self.told(Diagnostic::error, "and the result depends on it")
    }

    /// For when that is not known.
    pub fn doubt(&self) -> Diagnostic {
        self.told(Diagnostic::warning, "so a run stops if its result depends on that")
    }

    fn told(&self, severity: fn(String) -> Diagnostic, consequence: &str) -> Diagnostic {
        let (subject, options) = if self.about_dates {
            ("whether the day or the month comes first", "`with (dates: 'dmy')` or `with (dates: 'mdy')`")
        } else {
            ("whether its decimal mark is a point or a comma", "`with (decimal: '.')` or `with (decimal: ',')`")
        };
        let SourceColumn { source, name, .. } = &*self.column;
        severity(format!("the column `{name}` of `{source}` does not settle {subject}, {consequence}"))
            .hint(format!("say which on `load {source}`: {options}"))
    }

    pub fn source(&self) -> &str {
        &self.column.source
    }

    /// Where a store keeps its answer.
    fn site(&self) -> String {
        format!("{} {:?} {}", self.column.source, self.column.path, if self.about_dates { "dates" } else { "decimal" })
    }

    fn verdict(&self, source: &Source) -> Result<Verdict> {
        let path = &self.column.path;
        let texts = |chunk: Chunk| {
            let path = path[1..].to_vec();
            Chunk::deferred(chunk.rows(), move || Ok(texts_at(chunk.load()?, &path)?))
        };
        let cells = source.relation.rows.chunks(path[0]).into_iter().map(texts).collect_vec();
        let evidence = if self.about_dates {
            Evidence::of_day_order(&cells)
        } else {
            Evidence::of_decimal_mark(&cells, source.points_may_group)
        };
        Ok(evidence?.verdict())
    }
}

/// What outlasts one pass over a script.
#[derive(Default)]
pub(crate) struct Sourced {
    pub sources: RefCell<HashMap<String, Result<Rc<Source>>>>,
    /// What Pig's loaders have read in this segment, since a check may need the data for its schema.
    pub tables: RefCell<Option<super::Recall>>,
    pub read: RefCell<ReadSet>,
    verdicts: RefCell<HashMap<Question, Verdict>>,
    /// The fusions whose lineage is asked for.
    pub traced: RefCell<HashMap<Span, Report>>,
    /// Whether something draws on a sample of the candidates of links.
    pub wants_samples: Cell<bool>,
    /// If the passes are for a store; and that's decisions.
    pub keeping: Option<Keeping>,
    pub decisions: RefCell<Vec<Decided>>,
}

impl Sourced {
    pub fn for_store(keeping: Keeping, decisions: Vec<Decided>) -> Self {
        Self { keeping: Some(keeping), decisions: decisions.into(), ..Self::default() }
    }
}

pub(crate) struct Facts<'a> {
    sourced: &'a Sourced,
    /// The one open question that gets its second answer in this pass; the others get their first.
    flipped: Option<&'a Question>,
    /// The open questions that this pass has met.
    pub guessed: RefCell<BTreeSet<Question>>,
    pub tally: Tally,
}

impl<'a> Facts<'a> {
    pub fn new(sourced: &'a Sourced, flipped: Option<&'a Question>, tally: Tally) -> Self {
        Self { sourced, flipped, guessed: RefCell::default(), tally }
    }

    pub fn reading(&self, origin: &Origin, target: Target) -> Result<Reading> {
        let mut columns = Vec::new();
        for column in &origin.columns {
            let convention = self.convention(column, &target, origin.marks_rewritten)?;
            columns.push((
                column.source.as_str(),
                Column { label: format!("`{}.{}`", column.source, column.name), convention },
            ));
        }
        let by_source = columns
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|_| !origin.detached)
            .map(|same| (same[0].0.to_owned(), agreed(same)));
        Ok(Reading { target, by_source: by_source.collect(), otherwise: agreed(&columns), tally: self.tally.clone() })
    }

    fn convention(&self, column: &Arc<SourceColumn>, target: &Target, marks_rewritten: bool) -> Result<Convention> {
        let Some(Ok(source)) = self.sourced.sources.borrow().get(&column.source).cloned() else {
            return Ok(Convention::default());
        };
        let mut convention = source.convention;
        let answer = |about_dates| self.answer(Question { column: column.clone(), about_dates }, &source);
        match target {
            Target::Int | Target::Number | Target::Digits if marks_rewritten => convention.decimal = None,
            Target::Int | Target::Number | Target::Digits if convention.decimal.is_none() => {
                convention.decimal =
                    answer(false)?.map(|first| if first { DecimalMark::Point } else { DecimalMark::Comma });
            }
            Target::Date(None) | Target::Timestamp(None) if convention.order.is_none() => {
                convention.order = answer(true)?.map(|first| if first { DayOrder::Dmy } else { DayOrder::Mdy });
            }
            _ => {}
        }
        Ok(convention)
    }

    /// Whether the first of the two readings holds; `None` if no cell depends on it.
    fn answer(&self, question: Question, source: &Source) -> Result<Option<bool>> {
        let known = self.sourced.verdicts.borrow().get(&question).copied();
        let verdict = match (known, &self.sourced.keeping) {
            (Some(verdict), _) => verdict,
            (None, Some(keeping)) => keeping.fixed(&question.site(), || question.verdict(source))?,
            (None, None) => question.verdict(source)?,
        };
        self.sourced.verdicts.borrow_mut().insert(question.clone(), verdict);
        Ok(match verdict {
            Verdict::Moot => None,
            Verdict::First | Verdict::Second => Some(verdict == Verdict::First),
            Verdict::Unsettled => {
                let first = self.flipped != Some(&question);
                self.guessed.borrow_mut().insert(question);
                Some(first)
            }
        })
    }
}

/// What several columns have in common.
fn agreed(columns: &[(&str, Column)]) -> Column {
    let conventions = || columns.iter().map(|(_, column)| column.convention);
    let convention = Convention {
        decimal: conventions().filter_map(|convention| convention.decimal).all_equal_value().ok(),
        order: conventions().filter_map(|convention| convention.order).all_equal_value().ok(),
        years_from: conventions().next().unwrap_or_default().years_from,
    };
    let label = if columns.is_empty() {
        "an expression".to_owned()
    } else {
        columns.iter().map(|(_, column)| &column.label).join(" or ")
    };
    Column { label, convention }
}

/// The texts that a path of fields leads to, through any lists on the way.
fn texts_at(values: ArrayRef, path: &[usize]) -> Result<ArrayRef> {
    match (values.as_struct_opt(), path) {
        (Some(records), [field, rest @ ..]) => texts_at(records.column(*field).clone(), rest),
        _ if values.as_list_opt::<i32>().is_some() => texts_at(lists::compact(&values)?.values().clone(), path),
        _ => Ok(values),
    }
}
