//! Expressions that know their Pig types, and how those types meet.

use hil_lang::pig::{Field, Type};
use hil_transform::expr::pig::{Kernel, Site, Work};
use hil_transform::expr::{Expr, Literal, Op};
use hil_transform::types::{Field as CoreField, Type as CoreType};
use itertools::Itertools;

/// The core's type of a column that holds `ty`, which is [`hil_pig_values::data_type`] to Arrow.
pub(crate) fn core_type(ty: &Type) -> CoreType {
    let record = |types: Vec<CoreType>| {
        CoreType::Record(
            types.into_iter().enumerate().map(|(place, ty)| CoreField::new(place.to_string(), ty)).collect(),
        )
    };
    match ty {
        Type::Boolean => CoreType::Bool,
        Type::Int | Type::Long => CoreType::Int,
        Type::Float | Type::Double => CoreType::Number,
        Type::Text => CoreType::text(),
        Type::Tuple(fields) if fields.is_empty() => CoreType::list(CoreType::Bytes),
        Type::Tuple(fields) => record(fields.iter().map(|field| core_type(&field.ty)).collect()),
        Type::Bag(tuple) => CoreType::list(core_type(&tuple.ty)),
        Type::Map(values) => CoreType::list(record(vec![CoreType::text(), core_type(values)])),
        Type::BigInteger | Type::BigDecimal | Type::DateTime | Type::Bytes => CoreType::Bytes,
    }
}

/// A tuple of unknown width.
pub(crate) const RAGGED: Type = Type::Tuple(Vec::new());

/// The type that holds the values of both. A `bytearray` takes the type of what it meets.
pub(crate) fn common_type(a: &Type, b: &Type) -> Option<Type> {
    Some(match (a, b) {
        (Type::Bytes, ty) | (ty, Type::Bytes) => ty.clone(),
        (Type::Map(a), Type::Map(b)) => Type::map(common_type(a, b)?),
        (Type::Bag(a), Type::Bag(b)) => {
            Type::Bag(Box::new(Field { name: a.name.clone(), ty: common_type(&a.ty, &b.ty)? }))
        }
        (Type::Tuple(a), Type::Tuple(b)) if a.len() == b.len() => {
            Type::Tuple(a.iter().zip(b).map(|(a, b)| common_field(a, b)).collect())
        }
        (Type::Tuple(_), Type::Tuple(_)) => RAGGED,
        _ if a == b => a.clone(),
        _ => {
            if a.rank()? < b.rank()? {
                b.clone()
            } else {
                a.clone()
            }
        }
    })
}

/// A `bytearray` holds what no other type does.
pub(crate) fn common_field(a: &Field, b: &Field) -> Field {
    Field { name: a.name.clone().or_else(|| b.name.clone()), ty: common_type(&a.ty, &b.ty).unwrap_or_default() }
}

/// What `AS` makes of a field: whatever it leaves out stays as it is.
pub(crate) fn declared(actual: &Field, written: &Field) -> Field {
    let ty = match (&actual.ty, &written.ty) {
        (own, Type::Bytes) => own.clone(),
        (own @ Type::Tuple(_), Type::Tuple(written)) if written.is_empty() => own.clone(),
        (Type::Tuple(own), Type::Tuple(written)) if own.len() == written.len() => {
            Type::Tuple(own.iter().zip(written).map(|(field, written)| declared(field, written)).collect())
        }
        (Type::Bag(own), Type::Bag(written)) => Type::Bag(Box::new(declared(own, written))),
        (Type::Map(own), Type::Map(written)) if **written == Type::Bytes => Type::Map(own.clone()),
        (_, written) => written.clone(),
    };
    Field { name: written.name.clone().or_else(|| actual.name.clone()).filter(|name| !name.is_empty()), ty }
}

#[derive(Clone, Debug)]
pub(crate) struct Typed {
    pub expr: Expr,
    pub field: Field,
}

impl Typed {
    pub fn new(expr: Expr, ty: Type) -> Self {
        Self { expr, field: ty.into() }
    }

    pub fn null(ty: Type) -> Self {
        Self::new(Expr::null(core_type(&ty)), ty)
    }

    pub fn text(text: &str) -> Self {
        Self::new(Expr::text(text), Type::Text)
    }

    pub fn long(number: i64) -> Self {
        Self::new(Expr::int(number), Type::Long)
    }

    pub fn truth(condition: Expr) -> Self {
        Self::new(condition, Type::Boolean)
    }

    pub fn tuple(values: Vec<Self>) -> Self {
        if values.is_empty() {
            return Self::new(Expr::new(Op::List, [], core_type(&RAGGED)), RAGGED);
        }
        let numbered =
            values.into_iter().enumerate().map(|(place, value)| ((place.to_string(), value.expr), value.field));
        let (exprs, fields) = numbered.unzip();
        Self::new(Expr::record(exprs), Type::Tuple(fields))
    }

    pub fn ty(&self) -> &Type {
        &self.field.ty
    }

    pub fn named(self, name: Option<String>) -> Self {
        Self { field: Field { name, ..self.field }, ..self }
    }

    pub fn is_null(&self) -> bool {
        self.expr.as_literal() == Some(&Literal::Null)
    }

    /// As `DUMP` prints it.
    pub fn printed(self) -> Expr {
        let kernel = Kernel { work: Work::Print(self.field.ty), site: Site::default() };
        Expr::new(Op::Pig(kernel.into()), [self.expr], CoreType::text())
    }

    /// A field of a tuple. Past the end of one of unknown width, it is null.
    pub fn item(&self, place: usize) -> Self {
        match self.ty().fields().get(place).cloned() {
            Some(field) if self.expr.op == Op::Record => Self { expr: self.expr.args[place].clone(), field },
            Some(field) => Self { expr: self.expr.clone().field(place), field },
            None => Self::new(
                Expr::new(Op::Element, [self.expr.clone(), Expr::int(place as i64)], CoreType::Bytes),
                Type::Bytes,
            ),
        }
    }

    /// The fields of a tuple, if its width is known.
    pub fn items(&self) -> Vec<Self> {
        (0..self.ty().fields().len()).map(|place| self.item(place)).collect_vec()
    }

    /// This, where `source` is not null.
    pub fn unless_null(self, source: &Expr) -> Self {
        if source.op == Op::Record {
            return self;
        }
        let ty = self.expr.ty.clone();
        Self { expr: Expr::new(Op::Case, [source.clone().null_test().negated(), self.expr], ty), ..self }
    }
}
