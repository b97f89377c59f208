//! From syntax to typed expressions: resolving names, checking types, and expanding users' functions.

mod aggregate;
mod call;
mod convert;
mod forms;
mod jaql;
mod measure;
mod operator;
mod params;
mod population;
mod registered;
mod resolve;
mod scope;
mod select;

use std::sync::Arc;

pub use call::{check_arity, function_names};
pub use convert::builtin;
use hil_lang::Span;
use hil_lang::ast::{self, ExprKind};
pub use resolve::Fusing;
pub use scope::{Item, ItemKind};
pub use select::Selected;

use crate::NodeId;
use crate::compiler::Compiler;
use crate::expr::{Expr, Literal, Op};
use crate::failure::{Result, all, error, fail};
use crate::plan::Operator;
use crate::relation::Relation;
use crate::types::Type;

/// How large an expression may grow as functions are expanded, in nodes and in depth.
const MAX_NODES: usize = 200_000;
const MAX_DEPTH: usize = 400;

/// What a name or an argument can stand for.
#[derive(Clone)]
pub enum Bound {
    Value(Expr),
    /// The row of an item of the scope, with its `_source` and `_key`.
    Row(usize),
    Relation(Arc<Relation>),
}

/// What functions such as `sum` may do with a value that is not a list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aggregates {
    Refused,
    /// There is no `group by`, so using one makes a single group.
    OverAll,
    OverGroup,
}

/// Takes the name and the arguments of a call of one of [`OBSERVATIONS`].
pub type Observer<'a> = &'a dyn Fn(&mut Binder, &ast::Name, &[ast::Expr]) -> Result<Expr>;

/// The functions by which an `expect` sees the results, with how many records each takes.
pub const OBSERVATIONS: [(&str, usize); 3] = [("same", 2), ("linked", 2), ("golden", 1)];

pub struct Binder<'a> {
    pub compiler: &'a Compiler<'a>,
    pub items: Vec<Item>,
    next_slot: usize,
    /// Names that come before columns: a link's `score`, or the columns of a `select` in its `order by`.
    pub preferred: Vec<(String, Expr)>,
    /// Names that come after columns: the columns of a `select` in its `group by` and `having`.
    pub fallbacks: Vec<(String, Expr)>,
    pub aggregates: Aggregates,
    /// In a blocking key, the one side that every name means.
    pub focus: Option<usize>,
    /// In a level of `compare`, the two values that a bare measure applies to.
    pub subject: Option<[Expr; 2]>,
    /// In a link, the two items whose statistics count together.
    pub linked: bool,
    /// In an `expect`, what binds the functions that see the results.
    pub observer: Option<Observer<'a>>,
    pub fusing: Option<Fusing>,
    /// Arguments and Jaql's bindings, innermost last.
    locals: Vec<(String, Bound)>,
    /// The users' functions being expanded.
    calls: Vec<&'a ast::Function>,
    /// The list that each variable runs over.
    variables: Vec<Expr>,
    open_variables: Vec<usize>,
    weighted: Vec<measure::Weighted>,
    /// What some texts have been found to hold.
    kinds: Vec<(Expr, population::TextKind)>,
    nodes: usize,
    /// The statement that it is for, and the statistics which that has asked for.
    statement: Option<(Span, Vec<&'static str>)>,
}

impl<'a> Binder<'a> {
    pub fn new(compiler: &'a Compiler<'a>) -> Self {
        Self {
            compiler,
            items: Vec::new(),
            next_slot: 0,
            preferred: Vec::new(),
            fallbacks: Vec::new(),
            aggregates: Aggregates::Refused,
            focus: None,
            subject: None,
            linked: false,
            observer: None,
            fusing: None,
            locals: Vec::new(),
            calls: Vec::new(),
            variables: Vec::new(),
            open_variables: Vec::new(),
            weighted: Vec::new(),
            kinds: Vec::new(),
            nodes: 0,
            statement: None,
        }
    }

    /// For a statement that may take statistics from whole relations.
    pub fn at(compiler: &'a Compiler<'a>, statement: Span) -> Self {
        Self { statement: Some((statement, Vec::new())), ..Self::new(compiler) }
    }

    /// Counts a statistic of the statement's, for [`Compiler::statistics_by_offset`].
    pub(crate) fn note_offset(&mut self, what: &'static str, id: Option<&NodeId>) {
        let Some((span, asked)) = &mut self.statement else { return };
        asked.push(what);
        let count = asked.iter().filter(|&&earlier| earlier == what).count();
        let offset = format!("{}:{} {what} {count}", span.file.number(), span.start);
        self.compiler.statistics_by_offset.borrow_mut().extend(id.map(|id| (offset, id.clone())));
    }

    /// Adds a node that takes something from whole relations.
    fn statistic(&mut self, what: &'static str, operator: Operator) -> NodeId {
        let id = self.compiler.add(operator, Vec::new()).id;
        self.note_offset(what, Some(&id));
        id
    }

    pub fn value(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        let bound = self.bind(syntax)?;
        self.to_value(bound, syntax.span)
    }

    pub fn values(&mut self, syntax: &[ast::Expr]) -> Result<Vec<Expr>> {
        all(syntax.iter().map(|syntax| self.value(syntax)))
    }

    pub fn condition(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        let value = self.value(syntax)?;
        match value.ty {
            Type::Bool | Type::Null => Ok(value.cast(&Type::Bool)),
            ref ty => fail(
                error(format!("expected a condition, found {ty}"), syntax.span)
                    .hint("compare it with something, or test it with `is not null`"),
            ),
        }
    }

    fn to_value(&self, bound: Bound, span: Span) -> Result<Expr> {
        match bound {
            Bound::Value(value) => Ok(value),
            Bound::Row(item) if self.items[item].optional => {
                let (row, is_missing) =
                    (Expr::record(self.items[item].content()), self.items[item].position().null_test());
                Ok(Expr::new(Op::Case, [is_missing, Expr::null(row.ty.clone()), row.clone()], row.ty))
            }
            Bound::Row(item) => Ok(Expr::record(self.items[item].content())),
            Bound::Relation(relation) => {
                fail(error(format!("`{}` is a relation, and a value is needed here", relation.name), span))
            }
        }
    }

    fn bind(&mut self, syntax: &ast::Expr) -> Result<Bound> {
        let bound = match &syntax.kind {
            ExprKind::Name(name) => self.name(name),
            ExprKind::Dollar(name) => self.dollar(name),
            ExprKind::Field(base, name) => self.bind(base).and_then(|base| self.field(base, name)).map(Bound::Value),
            _ => self.compound(syntax).and_then(Expr::folded).map(Bound::Value),
        };
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            return fail(too_large().at(syntax.span));
        }
        bound.map_err(|failure| failure.at(syntax.span))
    }

    fn compound(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        Ok(match &syntax.kind {
            ExprKind::Name(_) | ExprKind::Dollar(_) | ExprKind::Field(..) => self.value(syntax)?,
            ExprKind::Null => Expr::null(Type::Null),
            ExprKind::Bool(value) => Expr::bool(*value),
            ExprKind::Int(value) => Expr::int(*value),
            ExprKind::Number(value) => Expr::literal(Literal::Number(*value), Type::Number),
            ExprKind::Text(text) => Expr::text(text),
            ExprKind::Star => return fail(error("`*` can stand only in `select` and `count(*)`", syntax.span)),
            ExprKind::Record(fields) => Expr::record(self.fields(fields)?),
            ExprKind::List(elements) | ExprKind::Tuple(elements) => {
                let (elements, ty) = convert::united(self.values(elements)?)?;
                Expr::new(Op::List, elements, Type::list(ty))
            }
            ExprKind::Element(list, position) => self.element(list, position)?,
            ExprKind::Call { name, arguments, distinct } => self.call(name, arguments, *distinct)?,
            ExprKind::Lookup { index, key } => self.lookup(index, key)?,
            ExprKind::Negate(operand) => {
                let operand = self.value(operand)?;
                self.arithmetic(ast::BinaryOp::Subtract, Expr::int(0), operand)?
            }
            ExprKind::Not(operand) => self.condition(operand)?.negated(),
            ExprKind::And(operands) => {
                Expr::new(Op::And, all(operands.iter().map(|operand| self.condition(operand)))?, Type::Bool)
            }
            ExprKind::Or(operands) => {
                Expr::new(Op::Or, all(operands.iter().map(|operand| self.condition(operand)))?, Type::Bool)
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right)?,
            ExprKind::IsNull(operand) => self.value(operand)?.null_test(),
            ExprKind::Between { value, low, high } => {
                let bounds = [
                    self.binary(ast::BinaryOp::GreaterEq, value, low)?,
                    self.binary(ast::BinaryOp::LessEq, value, high)?,
                ];
                Expr::new(Op::And, bounds, Type::Bool)
            }
            ExprKind::Case { subject, branches, otherwise } => {
                self.case(subject.as_deref(), branches, otherwise.as_deref())?
            }
            ExprKind::Block { bindings, result } => self.block(bindings, result)?,
            ExprKind::For { variable, list, body } => self.comprehension(variable, list, body)?,
            ExprKind::Pipe { input, each, stage } => self.pipe(input, each.as_ref(), stage)?,
        })
    }

    /// Counts a value that is about to be copied into another, since that is how expressions grow without bound.
    fn copied(&mut self, bound: Bound) -> Result<Bound> {
        if let Bound::Value(value) = &bound {
            self.nodes += value.nodes().count();
            if value.depth() > MAX_DEPTH {
                return fail(too_large());
            }
        }
        Ok(bound)
    }

    /// The list of what `body` makes of each element of `list`.
    pub fn map(&mut self, list: Expr, body: impl FnOnce(&mut Self, Expr) -> Result<Expr>) -> Result<Expr> {
        let element = self.enter(&list);
        let body = body(self, element.clone());
        self.leave(list, &element, body)
    }

    /// What stands for each element of `list`, until [`Self::leave`].
    pub fn enter(&mut self, list: &Expr) -> Expr {
        // Two maps over one list share a variable, so that they compare equal, unless one is inside the other.
        let reusable = |variable: &usize| self.variables[*variable] == *list && !self.open_variables.contains(variable);
        let variable = (0..self.variables.len()).find(reusable).unwrap_or_else(|| {
            self.variables.push(list.clone());
            self.variables.len() - 1
        });
        self.open_variables.push(variable);
        Expr::new(Op::Variable(variable), [], list.ty.element().cloned().unwrap_or(Type::Null))
    }

    pub fn leave(&mut self, list: Expr, element: &Expr, body: Result<Expr>) -> Result<Expr> {
        let (variable, body) = (self.open_variables.pop().unwrap_or_default(), body?);
        if body == *element {
            return Ok(list);
        }
        let ty = Type::list(body.ty.clone());
        Ok(Expr::new(Op::Map(variable), [list, body], ty))
    }
}

fn too_large() -> hil_lang::Diagnostic {
    hil_lang::Diagnostic::error("this expression is too large once its functions are expanded")
        .hint("work out its parts as columns first, with `insert into`")
}
