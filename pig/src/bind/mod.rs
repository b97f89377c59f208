//! From Pig's syntax to typed expressions over the rows of one table.

pub(crate) mod bridge;
mod call;
mod convert;
mod duplicates;
mod generate;
mod names;
mod nested;

pub(super) use call::check_calls;
pub use call::function_names;
pub(super) use duplicates::check_fields;
pub(super) use generate::Generated;
use hil_lang::pig::ast::{self, ExprKind};
use hil_lang::pig::{Field, Type};
use hil_lang::{Diagnostic, Span};
use hil_matcher::program::Relation as Comparison;
use hil_pig_values::{Caster, Regex};
use hil_transform::bind::{Binder as RuleBinder, ItemKind};
use hil_transform::expr::{Expr, Op};
use hil_transform::failure::{Result, all, both, error, fail};
use hil_transform::query::Query;
use hil_transform::relation::SourceNames;
use hil_transform::types::{Field as CoreField, Type as CoreType};

use super::program::{Node, Program};
use super::table::Table;
use super::typed::{Typed, common_type};
use crate::compiler::PigCompiler;

/// A type may have so many parts, so deep. Each `GROUP` or `TOTUPLE` can double them.
const MAX_TYPE_SIZE: (usize, usize) = (100_000, 48);

pub(super) struct Binder<'a> {
    pub compiler: &'a PigCompiler<'a>,
    program: &'a Program,
    node: &'a Node,
    /// Binds the calls of the rule language's functions, and hands out slots and variables.
    rules: RuleBinder<'a>,
    pub row: Typed,
    /// The row's number, from 1.
    pub number: Expr,
    pub provenance: Option<(Vec<Expr>, SourceNames)>,
    /// The tuples of the bags that it is inside, innermost last.
    tuples: Vec<Typed>,
    /// What the braces of a `FOREACH` have assigned.
    aliases: Vec<(String, Typed)>,
    /// Values that are worked out once, each into its slot, before the expressions that use them.
    pub prelude: Vec<(usize, Expr)>,
    /// A function of the rules may have asked for facts about the rows.
    pub needs_rows: bool,
    /// Of what is being bound.
    span: Span,
}

impl<'a> Binder<'a> {
    pub fn new(compiler: &'a PigCompiler<'a>, node: &'a Node, table: &Table) -> Result<Self> {
        // As a relation, the table can give a function such as `tfidf` its statistics.
        let fields = table.rows.types.iter().map(|ty| CoreField::new("", ty.clone())).collect();
        let mut rules = RuleBinder::new(compiler);
        rules.add_item(&[], ItemKind::Relation(compiler.standalone(&node.alias, fields, &table.rows).into()))?;
        let (program, number) = (compiler.program, rules.items[0].position());
        let (tuples, aliases, prelude) = Default::default();
        let (row, provenance) = (table.row(), table.provenance());
        Ok(Self {
            compiler,
            program,
            node,
            rules,
            row,
            number,
            provenance,
            tuples,
            aliases,
            prelude,
            needs_rows: false,
            span: node.span,
        })
    }

    /// The rows that its expressions are over. The table's own columns come first.
    pub fn query(&self) -> Query {
        let rows = self.rules.items[0].relation().map(|relation| self.compiler.numbered(&relation.table));
        self.prelude
            .iter()
            .fold(Query::scan(&rows.unwrap_or_default(), 0), |query, value| query.extend(vec![value.clone()]))
    }

    pub fn value(&mut self, syntax: &ast::Expr) -> Result<Typed> {
        let outer = std::mem::replace(&mut self.span, syntax.span);
        let value = self.compound(syntax).and_then(|value| check_size(value.ty()).map(|()| value));
        self.span = outer;
        value.map_err(|failure| failure.at(syntax.span))
    }

    pub fn value_as(&mut self, syntax: &ast::Expr, ty: &Type, what: &str) -> Result<Typed> {
        let value = self.value(syntax)?;
        if common_type(value.ty(), ty).as_ref() != Some(ty) {
            return fail(error(format!("expected {what}, and this is {}", value.ty().name()), syntax.span));
        }
        self.cast(value, ty)
    }

    pub fn condition(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        Ok(self.value_as(syntax, &Type::Boolean, "a condition")?.expr)
    }

    fn compound(&mut self, syntax: &ast::Expr) -> Result<Typed> {
        let mut junction = |op, operands: &[ast::Expr]| {
            Ok(Typed::truth(Expr::new(
                op,
                all(operands.iter().map(|operand| self.condition(operand)))?,
                CoreType::Bool,
            )))
        };
        match &syntax.kind {
            ExprKind::And(operands) => junction(Op::And, operands),
            ExprKind::Or(operands) => junction(Op::Or, operands),
            ExprKind::Null => Ok(Typed::null(Type::Bytes)),
            ExprKind::Literal(text, ty) => self.literal(text, ty),
            ExprKind::Column(column) => self.column(column),
            ExprKind::Range(..) => fail(Diagnostic::error("a range of fields cannot stand here")),
            ExprKind::Project(base, columns) => self.project(base, columns),
            ExprKind::Lookup(map, key) => self.lookup(map, key.as_deref()),
            ExprKind::Cast(ty, operand) => {
                let operand = self.value(operand)?;
                self.checked_cast(operand, ty)
            }
            ExprKind::Negate(operand) => {
                let operand = self.value(operand)?;
                self.arithmetic("negate", vec![operand])
            }
            ExprKind::Not(operand) => Ok(Typed::truth(self.condition(operand)?.negated())),
            ExprKind::IsNull(operand) => Ok(Typed::truth(self.value(operand)?.expr.null_test())),
            ExprKind::Binary("matches", text, pattern) => self.matches(text, pattern),
            ExprKind::Binary(operator, left, right) => {
                let (left, right) = both(self.value(left), self.value(right))?;
                match comparison(operator) {
                    Some(comparison) => self.compare(comparison, left, right).map(Typed::truth),
                    None => self.arithmetic(operator, vec![left, right]),
                }
            }
            ExprKind::In(subject, values) => {
                let subject = self.value(subject).map(|subject| self.shared(subject))?;
                Ok(Typed::truth(Expr::new(
                    Op::Or,
                    all(values.iter().map(|value| self.equals(&subject, value)))?,
                    CoreType::Bool,
                )))
            }
            ExprKind::Case { subject, branches, otherwise } => {
                self.case(subject.as_deref(), branches, otherwise.as_deref())
            }
            ExprKind::Call(name, arguments) => self.call(name, arguments),
            ExprKind::Tuple(values) => self.call_named("TOTUPLE", values),
            ExprKind::Bag(values) => self.call_named("TOBAG", values),
            // Pig does not infer the type of a constant map's values.
            ExprKind::Map(values) if syntax.is_constant() => {
                let map = self.call_named("TOMAP", values)?;
                self.cast(map, &Type::map(Type::Bytes))
            }
            ExprKind::Map(values) => self.call_named("TOMAP", values),
        }
    }

    fn literal(&mut self, text: &str, ty: &Type) -> Result<Typed> {
        let value = match ty {
            Type::Int if let Ok(number) = text.parse::<i32>() => Some(number.into()),
            Type::Int | Type::Long => text.parse::<i64>().ok().map(Into::into),
            _ => Caster::default().parse(text, ty),
        };
        let value = value
            .ok_or_else(|| Diagnostic::error("this number is too large").hint("`BI` after it makes a biginteger"))?;
        Ok(self.constant(&value, &value.kind()))
    }

    fn lookup(&mut self, map: &ast::Expr, key: Option<&str>) -> Result<Typed> {
        let map = self.value(map).and_then(|map| self.untyped_as(map, &Type::map(Type::Bytes)))?;
        let Type::Map(values) = map.ty().clone() else {
            return fail(Diagnostic::error(format!("`#` looks into a map, and this is {}", map.ty().name())));
        };
        Ok(self.operator("#", vec![map, key.map_or(Typed::null(Type::Text), Typed::text)], *values))
    }

    fn matches(&mut self, text: &ast::Expr, pattern: &ast::Expr) -> Result<Typed> {
        let operands = all([text, pattern].map(|operand| self.value_as(operand, &Type::Text, "a chararray")))?;
        if let Some(Err(cause)) = operands[1].expr.as_text().map(|written| Regex::new(written, true)) {
            return fail(error(cause, pattern.span));
        }
        Ok(self.operator("matches", operands, Type::Boolean))
    }

    /// In a rule file, text is read as a number where it meets one, since its tables are text.
    fn as_number(&self, ty: &Type) -> Type {
        if self.program.is_embedded && *ty == Type::Text { Type::Double } else { ty.clone() }
    }

    fn arithmetic(&mut self, operator: &str, operands: Vec<Typed>) -> Result<Typed> {
        let ty = operands.iter().try_fold(Type::Bytes, |ty, operand| common_type(&ty, &self.as_number(operand.ty())));
        let untyped = if operator == "%" { Type::Long } else { Type::Double };
        let Some(ty) = ty.map(|ty| if ty == Type::Bytes { untyped } else { ty }).filter(|ty| ty.rank().is_some())
        else {
            let found = operands.iter().map(|operand| operand.ty().name()).collect::<Vec<_>>().join(" and ");
            let hint =
                if operator == "+" { "`CONCAT` joins texts, and `(int)x` casts" } else { "`(int)x` and the like cast" };
            return fail(Diagnostic::error(format!("arithmetic takes numbers, and not {found}")).hint(hint));
        };
        let operands = all(operands.into_iter().map(|operand| self.cast(operand, &ty)))?;
        Ok(self.operator(operator, operands, ty))
    }

    /// The type that values of two types are compared in.
    pub fn comparable(&self, a: &Type, b: &Type) -> Result<Type> {
        let ty = common_type(a, b).or_else(|| common_type(&self.as_number(a), &self.as_number(b)));
        let mismatch = || Diagnostic::error(format!("{} cannot be compared with {}", a.name(), b.name()));
        Ok(ty.ok_or_else(|| mismatch().hint("cast one of them, as in `(int)x` or `(chararray)x`"))?)
    }

    fn compare(&mut self, comparison: Comparison, left: Typed, right: Typed) -> Result<Expr> {
        let ty = self.comparable(left.ty(), right.ty())?;
        if ty.is_complex() && !matches!(comparison, Comparison::Eq | Comparison::NotEq) {
            return fail(Diagnostic::error(format!("a {} can be compared only with `==` and `!=`", ty.name())));
        }
        let (left, right) = (self.cast(left, &ty)?, self.cast(right, &ty)?);
        Ok(self.key(left).compare(comparison, self.key(right)))
    }

    fn equals(&mut self, subject: &Typed, syntax: &ast::Expr) -> Result<Expr> {
        // Pig reads `(1)` as a tuple, but not among these.
        let value = self.value(syntax).map(|value| self.unwrapped(value, subject.ty()))?;
        self.compare(Comparison::Eq, subject.clone(), value).map_err(|failure| failure.at(syntax.span))
    }

    fn unwrapped(&self, value: Typed, other: &Type) -> Typed {
        if matches!(value.ty(), Type::Tuple(fields) if fields.len() == 1) && !other.is_complex() {
            value.item(0)
        } else {
            value
        }
    }

    fn case(
        &mut self,
        subject: Option<&ast::Expr>,
        branches: &[(ast::Expr, ast::Expr)],
        otherwise: Option<&ast::Expr>,
    ) -> Result<Typed> {
        let subject = subject.map(|subject| self.value(subject).map(|subject| self.shared(subject))).transpose()?;
        let conditions = all(branches.iter().map(|(condition, _)| match &subject {
            Some(subject) => self.equals(subject, condition),
            None => self.condition(condition),
        }));
        let values = all(branches.iter().map(|(_, value)| value).chain(otherwise).map(|value| self.value(value)));
        let (conditions, values) = both(conditions, values)?;
        let ty = values.iter().try_fold(Type::Bytes, |ty, value| {
            let mismatch =
                || Diagnostic::error(format!("one branch gives {}, and another {}", ty.name(), value.ty().name()));
            common_type(&ty, value.ty()).ok_or_else(|| mismatch().hint("cast one of them"))
        })?;
        let ty = values.iter().map(Typed::ty).find(|first| first.is_like(&ty)).cloned().unwrap_or(ty);
        // Pig names it after the branch that it tries first, which is the last if there is a subject.
        let namesake = values.get(if subject.is_some() { branches.len().saturating_sub(1) } else { 0 });
        let name = namesake.and_then(|value| value.field.name.clone());
        let values = all(values.into_iter().map(|value| Ok(self.cast(value, &ty)?.expr)))?;
        let args: Vec<Expr> = itertools::interleave(conditions, values).collect();
        Ok(Typed { expr: Expr::new(Op::StrictCase, args, super::typed::core_type(&ty)), field: Field { name, ty } })
    }
}

fn comparison(operator: &str) -> Option<Comparison> {
    use Comparison::{Eq, Greater, GreaterEq, Less, LessEq, NotEq};
    let known = [("==", Eq), ("!=", NotEq), ("<", Less), ("<=", LessEq), (">", Greater), (">=", GreaterEq)];
    known.into_iter().find(|(spelling, _)| *spelling == operator).map(|(_, comparison)| comparison)
}

pub(super) fn check_size(ty: &Type) -> Result<()> {
    let ((parts, depth), (most_parts, most_depth)) = (ty.size(), MAX_TYPE_SIZE);
    if parts > most_parts || depth > most_depth {
        return fail(Diagnostic::error(format!(
            "this has over {most_parts} fields, or over {most_depth} levels of them"
        )));
    }
    Ok(())
}
