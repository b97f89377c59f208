//! Constants, casts, keys, and the nodes that run Pig's kernels.

use std::sync::Arc;

use hil_lang::Diagnostic;
use hil_lang::pig::{Field, Type};
use hil_pig_values::{Call, Reader, Value, is_castable};
use hil_transform::expr::pig::{Kernel, Site, Work};
use hil_transform::expr::{Expr, Literal, Op};
use hil_transform::failure::{Result, all, fail};
use hil_transform::types::Type as CoreType;

use super::Binder;
use crate::typed::{RAGGED, Typed, core_type};

impl Binder<'_> {
    pub(super) fn kernel(&self, work: Work, args: Vec<Expr>, ty: Type) -> Typed {
        const SHOWN_CHARACTERS: usize = 60;
        let written: String =
            self.compiler.script.sources().excerpt(self.span).chars().take(SHOWN_CHARACTERS).collect();
        let fate = match &work {
            Work::Call(call) if call.name == "width" => {
                "of another width than its `AS`, so that the later fields shift, as in Pig"
            }
            Work::Call(call) if call.name == "cast" => "cast to null",
            _ => "that it cannot use",
        };
        let site = Site {
            span: Some(self.span),
            fate: fate.into(),
            label: format!("`{written}`"),
            tally: self.compiler.options.tally.clone(),
        };
        Typed::new(Expr::new(Op::Pig(Arc::new(Kernel { work, site })), args, core_type(&ty)), ty)
    }

    pub(super) fn describe_call(&self, name: &str, operands: &[Typed], result: &Type) -> Call {
        Call {
            name: name.to_owned(),
            parameters: operands.iter().map(|operand| operand.ty().clone()).collect(),
            result: result.clone(),
            options: Vec::new(),
            is_spread: false,
            zone: self.program.zone.clone(),
            now: self.program.began / 1_000_000,
        }
    }

    /// A call on constants is made now, unless it fails: no row may ever reach it.
    pub(super) fn run(&self, call: Call, operands: Vec<Typed>) -> Typed {
        let ty = call.result.clone();
        let value =
            self.kernel(Work::Call(call), operands.into_iter().map(|operand| operand.expr).collect(), ty.clone());
        self.known_value(&value).filter(|_| !ty.is_complex()).map_or(value, |known| self.constant(&known, &ty))
    }

    pub(super) fn operator(&self, name: &str, operands: Vec<Typed>, result: Type) -> Typed {
        self.run(self.describe_call(name, &operands, &result), operands)
    }

    /// What an expression comes to, if that is the same for every row.
    pub fn known_value(&self, value: &Typed) -> Option<Value> {
        let array = value.expr.is_known().then(|| value.expr.evaluate(&[], 1))?.ok()?;
        Some(Reader::new(&array, value.ty()).get(0))
    }

    pub fn constant(&self, value: &Value, ty: &Type) -> Typed {
        let packed = || Literal::Bytes(value.packed().into());
        let literal = match ty {
            _ if value.is_null() => Literal::Null,
            Type::Boolean => Literal::Bool(*value == Value::Boolean(true)),
            Type::Int | Type::Long => Literal::Int(value.long()),
            Type::Float | Type::Double => Literal::Number(value.double()),
            Type::Text => Literal::Text(value.text().to_owned()),
            _ if ty.is_complex() => {
                let packed = Typed::new(Expr::literal(packed(), CoreType::Bytes), Type::Bytes);
                return self.kernel(
                    Work::Call(self.describe_call("cast", std::slice::from_ref(&packed), ty)),
                    vec![packed.expr],
                    ty.clone(),
                );
            }
            _ => packed(),
        };
        Typed::new(Expr::literal(literal, core_type(ty)), ty.clone())
    }

    /// It keeps its name.
    pub fn cast(&self, value: Typed, ty: &Type) -> Result<Typed> {
        let field = Field { name: value.field.name.clone(), ty: ty.clone() };
        let expr = match (value.ty(), ty) {
            _ if value.is_null() => Expr::null(core_type(ty)),
            (from, to) if from.is_like(to) => value.expr,
            (Type::Int, Type::Long) | (Type::Float, Type::Double) => value.expr,
            (Type::BigInteger | Type::BigDecimal | Type::DateTime, Type::Bytes) => value.expr,
            (Type::Tuple(from), Type::Tuple(to))
                if to.is_empty() && value.expr.op == Op::Record && !from.is_empty() =>
            {
                let items = all(value.items().into_iter().map(|item| Ok(self.cast(item, &Type::Bytes)?.expr)))?;
                Expr::new(Op::List, items, core_type(ty))
            }
            _ => self.operator("cast", vec![value], ty.clone()).expr,
        };
        Ok(Typed { expr, field })
    }

    /// A cast that the script asks for.
    pub fn checked_cast(&self, value: Typed, ty: &Type) -> Result<Typed> {
        let is_of_time =
            |ty: &Type, other: &Type| *ty == Type::DateTime && (*other == Type::Text || other.rank().is_some());
        if is_castable(value.ty(), ty) || is_of_time(ty, value.ty()) || is_of_time(value.ty(), ty) {
            return self.cast(value, ty);
        }
        fail(Diagnostic::error(format!("{} cannot be cast to {ty}", value.ty())))
    }

    /// A `bytearray` is taken for what is wanted. Anything else stays as it is.
    pub(super) fn untyped_as(&self, value: Typed, ty: &Type) -> Result<Typed> {
        if *value.ty() == Type::Bytes { self.cast(value, ty) } else { Ok(value) }
    }

    /// What is compared, grouped, joined and sorted in place of `value`.
    pub fn key(&self, value: Typed) -> Expr {
        match value.ty() {
            Type::Boolean | Type::Int | Type::Long | Type::Float | Type::Double | Type::Text => value.expr,
            _ => self.operator("key", vec![value], Type::Bytes).expr,
        }
    }

    /// The fields of some tuples, end to end. Its width is known only if theirs all are.
    pub fn joined(&self, tuples: Vec<Typed>) -> Result<Typed> {
        if tuples.iter().all(|tuple| !tuple.ty().fields().is_empty()) {
            return Ok(Typed::tuple(tuples.iter().flat_map(Typed::items).collect()));
        }
        let mut parts = all(tuples.into_iter().map(|tuple| Ok(self.cast(tuple, &RAGGED)?.expr)))?;
        let ty = core_type(&RAGGED);
        if parts.len() > 1 {
            parts = vec![Expr::new(Op::Flatten, [Expr::new(Op::List, parts, CoreType::list(ty.clone()))], ty)];
        }
        Ok(Typed::new(parts.remove(0), RAGGED))
    }
}
