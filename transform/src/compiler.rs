//! The state of compiling one script into a plan. A name is compiled when it is first needed, and only once.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{Int64Array, StringViewArray};
use hil_lang::ast::Name;
use hil_lang::{Diagnostic, Span};
use hil_storage::Escaping;
use itertools::Itertools;

use crate::NodeId;
use crate::catalog::{Catalog, SourceSchema};
use crate::expr::{Expr, Late, Op, SideTable};
use crate::failure::{Failure, Result, fail};
use crate::functions::user::Function;
use crate::plan::{Operator, Plan, Report, Reported, TableRef};
use crate::reading::Tally;
use crate::relation::{Hidden, Index, Relation, SourceNames, align_relations};
use crate::script::Script;
use crate::types::{Field, Type};

/// How long a chain of definitions may be, each waiting for the next.
const MAX_CHAIN: usize = 500;

/// What a caller adds to a script.
#[derive(Clone, Default)]
pub struct Options {
    pub params: Vec<(String, String)>,
    pub functions: Vec<Function>,
    /// The names that it binds to sources.
    pub inputs: Vec<String>,
    /// Of the files whose options do not say.
    pub escaping: Escaping,
    /// On a cluster, no registered function can be called.
    pub is_distributed: bool,
    /// The one that a store keeps. Its decisions are the store's, in place of those that the rules name.
    pub stored_entity: Option<String>,
    /// Where the expressions count the cells that they cannot read.
    pub tally: Tally,
}

/// Compiles what a name defines. Expressions name relations, whose queries have expressions; this breaks the cycle.
pub trait Definitions {
    fn relation(&self, compiler: &Compiler, name: &Name) -> Result<Arc<Relation>>;
    fn index(&self, compiler: &Compiler, name: &Name) -> Result<Rc<Index>>;
    /// A statement of the Pig Latin that is in the script.
    fn pig_relation(&self, compiler: &Compiler, statement: usize) -> Result<Relation>;
}

/// Which of the things under one name is meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Aspect {
    Param,
    Relation,
    /// One that has no name, and goes by its text.
    Derived,
    Link,
    Index,
    /// With the statement of Pig Latin's, whose alias need not be its own.
    PigTable(usize),
    PigGrouping(usize),
}

/// `None` for what failed to compile.
type Compiled = Option<Rc<dyn Any>>;

pub struct Compiler<'a> {
    pub script: &'a Script,
    pub options: &'a Options,
    pub(crate) catalog: &'a dyn Catalog,
    pub(crate) definitions: Box<dyn Definitions + 'a>,
    pub(crate) plan: &'a RefCell<Plan>,
    compiled: RefCell<HashMap<(Aspect, String), Compiled>>,
    open: RefCell<Vec<(Aspect, String)>>,
    /// What the errors of new nodes point at.
    span: Cell<Option<Span>>,
    pub(crate) used: RefCell<HashSet<String>>,
    pub(crate) sources: RefCell<BTreeMap<String, (Rc<SourceSchema>, NodeId)>>,
    /// The lineage that the rules ask for, by the span of the fusion.
    pub(crate) lineages: RefCell<HashMap<Span, Report>>,
    /// Each statistic by its byte offset in the rules, which is how stores of formats 1 and 2 name it.
    pub statistics_by_offset: RefCell<BTreeMap<String, NodeId>>,
    pub diagnostics: RefCell<Vec<Diagnostic>>,
}

impl<'a> Compiler<'a> {
    /// The script's nodes are added to `plan`, and share those that it has already.
    pub fn new(
        script: &'a Script,
        options: &'a Options,
        catalog: &'a dyn Catalog,
        definitions: impl Definitions + 'a,
        plan: &'a RefCell<Plan>,
    ) -> Self {
        let (compiled, open, span, used, sources, lineages, statistics_by_offset, diagnostics) = Default::default();
        Self {
            script,
            options,
            catalog,
            definitions: Box::new(definitions),
            plan,
            compiled,
            open,
            span,
            used,
            sources,
            lineages,
            statistics_by_offset,
            diagnostics,
        }
    }

    pub fn warn(&self, warning: Diagnostic) {
        self.diagnostics.borrow_mut().push(warning);
    }

    pub fn is_relation(&self, name: &str) -> bool {
        self.script.definitions.contains_key(name) || self.options.inputs.iter().any(|input| input == name)
    }

    /// Whether anything so far has needed a name that the script defines.
    pub fn has_used(&self, name: &str) -> bool {
        self.used.borrow().contains(name)
    }

    /// Compiles something once. Its errors are reported here, so that whatever needs it stays quiet.
    pub fn once<T: Clone + 'static>(
        &self,
        aspect: Aspect,
        name: &str,
        span: Option<Span>,
        compile: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let key = (aspect, name.to_owned());
        self.used.borrow_mut().extend((aspect != Aspect::Param).then(|| name.to_owned()));
        if let Some(compiled) = self.compiled.borrow().get(&key) {
            return compiled.as_ref().and_then(|value| value.downcast_ref().cloned()).ok_or_else(Failure::default);
        }
        if let Some(start) = self.open.borrow().iter().position(|open| *open == key) {
            let open = self.open.borrow();
            let others = open[start..].iter().map(|(_, other)| other.as_str()).filter(|&other| other != name);
            let cycle = [name].into_iter().chain(others.dedup()).chain([name]).join(" -> ");
            return fail(Diagnostic::error(format!("`{name}` depends on itself: {cycle}")));
        }
        if self.open.borrow().len() >= MAX_CHAIN {
            return fail(Diagnostic::error(format!(
                "more than {MAX_CHAIN} relations depend on each other in one chain"
            )));
        }
        self.open.borrow_mut().push(key.clone());
        let compiled = self.at(span, compile);
        self.open.borrow_mut().pop();
        self.compiled.borrow_mut().insert(key, compiled.clone().ok().map(|value| Rc::new(value) as Rc<dyn Any>));
        compiled.map_err(|failure| {
            self.diagnostics.borrow_mut().extend(failure.0);
            Failure::default()
        })
    }

    /// Points the errors of `compile` at `span`, and so those of the nodes that it adds when they run.
    pub fn at<T>(&self, span: impl Into<Option<Span>>, compile: impl FnOnce() -> Result<T>) -> Result<T> {
        let span = span.into();
        let outer = self.span.replace(span);
        let compiled = compile();
        self.span.set(outer);
        compiled.map_err(|failure| failure.at(span))
    }

    /// A node whose columns have `types`. One that gives no rows has none.
    pub fn add(&self, operator: Operator, types: Vec<Type>) -> TableRef {
        self.add_at(self.span.get(), operator, types)
    }

    /// The same, for one whose errors point at `span`.
    pub fn add_at(&self, span: impl Into<Option<Span>>, operator: Operator, types: Vec<Type>) -> TableRef {
        let open = self.open.borrow();
        let owner = open.iter().rfind(|(aspect, _)| ![Aspect::Param, Aspect::Derived].contains(aspect));
        let owner = owner.map_or("output", |(_, name)| name);
        TableRef { id: self.plan.borrow_mut().add(owner, operator, types.clone(), span.into()), types }
    }

    /// Names a result for the summary and for progress. A pack's own steps are none of the user's business.
    pub fn step(&self, name: &str, reported: Reported, input: &TableRef) -> TableRef {
        let is_in_pack = self.script.definitions.get(name).is_some_and(|(name, _)| self.script.is_pack(name.span.file));
        let reported = if is_in_pack { Reported::Never } else { reported };
        let step = Operator::Step { input: input.id.clone(), name: name.to_owned(), reported, hints: Vec::new() };
        self.add(step, input.types.clone())
    }

    /// The values of `exprs`, which are worked out each time that they are read.
    pub fn view(&self, input: &TableRef, exprs: Vec<Expr>) -> TableRef {
        self.project(input, exprs, false)
    }

    pub(crate) fn project(&self, input: &TableRef, exprs: Vec<Expr>, is_stored: bool) -> TableRef {
        let types = exprs.iter().map(|expr| expr.ty.clone()).collect();
        if exprs.iter().map(Expr::as_column).eq((0..input.types.len()).map(Some)) {
            return TableRef { id: input.id.clone(), types };
        }
        self.add(Operator::Project { input: input.id.clone(), exprs, is_stored }, types)
    }

    /// With one more column, which numbers the rows from 1.
    pub fn numbered(&self, input: &TableRef) -> TableRef {
        self.add(Operator::Number(input.id.clone()), [&input.types[..], &[Type::Int]].concat())
    }

    /// The rows of each part in turn.
    pub fn union(&self, parts: &[TableRef], types: Vec<Type>) -> TableRef {
        match parts {
            [only] => TableRef { id: only.id.clone(), types },
            _ => self.add(Operator::Union(parts.iter().map(|part| part.id.clone()).collect()), types),
        }
    }

    /// The place of a source among the `load` statements, and then the caller's inputs. Any other comes last.
    pub(crate) fn source_rank(&self, source: Expr) -> Expr {
        let loads = self.script.loads().map(|load| &load.name).sorted_by_key(|name| name.span).map(|name| &name.text);
        let names: StringViewArray = loads.chain(&self.options.inputs).map(Some).collect();
        let count = names.iter().len() as i64;
        let ranks = SideTable::new(names, Arc::new(Int64Array::from_iter_values(0..count)));
        Expr::new(Op::Lookup(Late::Known(ranks)), [source], Type::Int).or_else(Expr::int(count))
    }

    pub fn one_row(&self) -> TableRef {
        self.add(Operator::OneRow, vec![Type::Int])
    }

    /// The rows of `table` whose numbers are in the first column of `numbers`, and then the other columns of that.
    pub fn fetch(&self, table: &TableRef, numbers: &TableRef) -> TableRef {
        let fetch = Operator::Fetch { table: table.id.clone(), numbers: numbers.id.clone() };
        self.add(fetch, [&table.types, &numbers.types[1..]].concat())
    }

    /// A relation that is its own source, with its row numbers as keys. `table` starts with the columns of `fields`.
    pub fn standalone(&self, name: &str, fields: Vec<Field>, table: &TableRef) -> Relation {
        let row = Expr::column(table.types.len(), Type::Int);
        let columns = fields.iter().enumerate().map(|(column, field)| Expr::column(column, field.ty.clone()));
        let exprs = columns.chain([Expr::text(name), row.clone().into_text(), row]).collect();
        Relation::new(name, fields, SourceNames::one(name), self.view(&self.numbered(table), exprs).id)
    }

    /// All rows of `parts`, in order, with their columns united by name.
    pub fn outer_union(&self, name: &str, parts: &[Arc<Relation>]) -> Result<Relation> {
        let (fields, sources, columns) = align_relations(name, parts)?;
        let views = parts.iter().zip(columns).map(|(part, exprs)| self.view(&part.table, exprs)).collect_vec();
        Ok(Relation::new(name, fields.clone(), sources, self.union(&views, Hidden::after(&fields)).id))
    }
}
