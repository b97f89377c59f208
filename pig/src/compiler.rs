//! The state of compiling a program, beside that of the rule file around it.

use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;

use hil_lang::Span;
use hil_lang::pig::Field;
use hil_transform::NodeId;
use hil_transform::compiler::{Aspect, Compiler};
use hil_transform::failure::Result;
use hil_transform::plan::{Input, Operator, TableRef};

use crate::files::{Files, Read, Reads};
use crate::formats::Sink;
use crate::program::{Node, Program};
use crate::table::{Table, column_types};

pub struct Pig<'a> {
    pub program: &'a Program,
    pub files: &'a dyn Files,
    pub reads: &'a Reads,
    /// Every segment is checked, before the earlier ones have made the files that later ones read.
    pub is_blind: bool,
    /// What the compiled plan takes for granted.
    pub assumptions: RefCell<Vec<Assumption>>,
    /// The nodes of those that the data has refuted.
    pub refuted: Vec<NodeId>,
}

/// That a dimension of a `CUBE` has no null. If it has, its type is another, and the script must be compiled again.
pub struct Assumption {
    /// It matters if this node is needed.
    pub input: NodeId,
    /// It holds if this one has no rows.
    pub nulls: NodeId,
}

#[derive(Clone, Copy)]
pub struct PigCompiler<'a> {
    pub(crate) rules: &'a Compiler<'a>,
    pub(crate) pig: &'a Pig<'a>,
    pub(crate) program: &'a Program,
    /// An expression can name a relation, whose statement has expressions; this breaks the cycle.
    pub(crate) lower: fn(&PigCompiler, usize) -> Result<Table>,
}

impl<'a> Deref for PigCompiler<'a> {
    type Target = Compiler<'a>;

    fn deref(&self) -> &Compiler<'a> {
        self.rules
    }
}

impl PigCompiler<'_> {
    pub(crate) fn pig_table(&self, node: usize) -> Result<Rc<Table>> {
        let (alias, span) = (self.program.alias(node), self.program.span(node));
        self.once(Aspect::PigTable(node), alias, Some(span), || (self.lower)(self, node).map(Rc::new))
    }

    pub(crate) fn sink(&self, node: &Node, fields: Vec<Field>) -> Sink {
        let zone = self.program.zone.as_ref().and_then(|name| name.parse().ok()).unwrap_or_default();
        let (tally, memory) = (self.options.tally.clone(), self.pig.files.memory().clone());
        Sink { fields, alias: node.alias.clone(), zone, tally, memory }
    }

    /// A table with these `fields`, whose rows `read` gives when the plan runs. No other has the same `name`.
    pub(crate) fn read(
        &self,
        name: String,
        span: Span,
        fields: &[Field],
        input: Option<&TableRef>,
        read: Rc<Read>,
    ) -> Table {
        let operator = Operator::Input(
            Input::Pig(self.pig.reads.add(name, read)),
            input.map(|input| input.id.clone()).into_iter().collect(),
        );
        Table { fields: fields.to_vec(), rows: self.add_at(span, operator, column_types(fields)), ..Table::default() }
    }
}
