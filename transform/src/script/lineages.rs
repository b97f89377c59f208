//! Lineage that comes with its golden records. The pass that checks finds out which fusions are asked for theirs.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use hil_lang::Span;
use hil_storage::held::Batch;

use crate::types::Field;

type Lineage = (Vec<Field>, Vec<Batch>);

/// A fusion is known by the span of its query.
pub(crate) struct Lineages<'a> {
    wanted: &'a RefCell<HashSet<Span>>,
    made: RefCell<HashMap<Span, Lineage>>,
}

impl<'a> Lineages<'a> {
    pub fn new(wanted: &'a RefCell<HashSet<Span>>) -> Self {
        Self { wanted, made: RefCell::default() }
    }

    pub fn ask(&self, query: Span) -> Option<Lineage> {
        self.wanted.borrow_mut().insert(query);
        self.made.borrow().get(&query).cloned()
    }

    pub fn is_wanted(&self, query: Span) -> bool {
        self.wanted.borrow().contains(&query)
    }

    pub fn offer(&self, query: Span, fields: Vec<Field>, batches: Vec<Batch>) {
        self.made.borrow_mut().insert(query, (fields, batches));
    }
}
