//! The values that a condition turned on.

use arrow::array::ArrayRef;
use hil_engine::Executor;
use hil_lang::ast::{self, ExprKind};
use hil_runner::comparison::texts;
use hil_transform::bind::Binder;
use hil_transform::types::Type;
use itertools::Itertools;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Term {
    /// As the rules write it.
    pub text: String,
    pub value: Option<String>,
    #[serde(skip)]
    pub is_text: bool,
}

/// The columns, calls and sums in `syntax`, outermost first.
fn parts<'s>(syntax: &'s ast::Expr, found: &mut Vec<&'s ast::Expr>) {
    use ast::BinaryOp::{Add, Concat, Divide, Multiply, Remainder, Subtract};
    let (is_shown, inner): (bool, Vec<&ast::Expr>) = match &syntax.kind {
        ExprKind::Null | ExprKind::Bool(_) | ExprKind::Int(_) | ExprKind::Number(_) | ExprKind::Text(_) => return,
        ExprKind::And(all) | ExprKind::Or(all) | ExprKind::List(all) | ExprKind::Tuple(all) => {
            (false, all.iter().collect())
        }
        ExprKind::Not(only) | ExprKind::Negate(only) | ExprKind::IsNull(only) => (false, vec![only]),
        ExprKind::Binary(op, a, b) => {
            (matches!(op, Add | Subtract | Multiply | Divide | Remainder | Concat), vec![a, b])
        }
        ExprKind::Between { value, low, high } => (false, vec![value, low, high]),
        ExprKind::Call { arguments, .. } => (true, arguments.iter().collect()),
        _ => (true, Vec::new()),
    };
    found.extend(is_shown.then_some(syntax));
    inner.into_iter().for_each(|inner| parts(inner, found));
}

/// On the one row of `columns`, which are the binder's slots.
pub(super) fn terms(
    binder: &mut Binder,
    executor: &Executor,
    condition: &ast::Expr,
    columns: &[ArrayRef],
) -> Vec<Term> {
    let mut found = Vec::new();
    parts(condition, &mut found);
    let sources = binder.compiler.script.sources();
    // What is no value on its own, such as a relation that a function takes, is passed over.
    let term = |syntax: &ast::Expr| {
        let value = binder
            .value(syntax)
            .and_then(|value| executor.resolve(value))
            .ok()
            .filter(|value| !matches!(value.ty, Type::Record(_)))?;
        let (text, is_text) = (sources.excerpt(syntax.span), matches!(value.ty, Type::Text(_)));
        Some(Term { text, value: texts(&value.evaluate(columns, 1).ok()?).pop()?, is_text })
    };
    found.into_iter().filter_map(term).unique_by(|term| term.text.clone()).collect()
}

impl std::fmt::Display for Term {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.value {
            Some(value) if self.is_text => write!(f, "{} is {}", self.text, hil_lang::quote::text(value)),
            value => write!(f, "{} is {}", self.text, value.as_deref().unwrap_or("null")),
        }
    }
}
