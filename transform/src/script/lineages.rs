//! Lineage that comes with its golden records. The pass that checks finds out which fusions are asked for theirs.

use std::cell::RefCell;
use std::collections::HashMap;

use hil_lang::Span;
use hil_storage::held::Batch;

use crate::operators::fuse::Report;
use crate::types::Field;

type Lineage = (Vec<Field>, Vec<Batch>);

/// A fusion is known by the span of its query.
pub(crate) struct Lineages<'a> {
    wanted: &'a RefCell<HashMap<Span, Report>>,
    made: RefCell<HashMap<Span, (Report, Lineage)>>,
}

impl<'a> Lineages<'a> {
    pub fn new(wanted: &'a RefCell<HashMap<Span, Report>>) -> Self {
        Self { wanted, made: RefCell::default() }
    }

    pub fn ask(&self, query: Span, kind: Report) -> Option<Lineage> {
        self.wanted.borrow_mut().insert(query, kind);
        self.made.borrow().get(&query).filter(|(made, _)| *made == kind).map(|(_, lineage)| lineage.clone())
    }

    pub fn wanted(&self, query: Span) -> Option<Report> {
        self.wanted.borrow().get(&query).copied()
    }

    pub fn offer(&self, query: Span, kind: Report, fields: Vec<Field>, batches: Vec<Batch>) {
        self.made.borrow_mut().insert(query, (kind, (fields, batches)));
    }
}
