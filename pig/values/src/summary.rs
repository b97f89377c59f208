//! `SUM`, `AVG`, `MIN`, `MAX` and `COUNT`.

use arrow::array::{Array, ArrayRef, ListArray};
use bigdecimal::{BigDecimal, Zero};
use serde::{Deserialize, Serialize};

use crate::java::number::divide_to_34_digits;
use crate::{Builder, Caster, Reader, Result, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Summary {
    Count,
    Sum,
    Avg,
    Min,
    Max,
}

impl Summary {
    pub const NAMES: [(&str, Self); 5] =
        [("COUNT", Self::Count), ("SUM", Self::Sum), ("AVG", Self::Avg), ("MIN", Self::Min), ("MAX", Self::Max)];

    /// Also by the name of the class for one type, such as `LongSum`.
    pub fn named(name: &str) -> Option<Self> {
        let types = ["Int", "Long", "Float", "Double", "String", "DateTime", "BigInteger", "BigDecimal"];
        let typed = types.into_iter().find_map(|ty| name.strip_prefix(ty)).filter(|&rest| rest != "Count");
        let name = typed.map_or(name.to_owned(), str::to_uppercase);
        Self::NAMES.into_iter().find(|(known, _)| *known == name).map(|(_, summary)| summary)
    }

    /// The type that values of `ty` are cast to first, and that of the result; `None` if it does not take them.
    pub fn types(self, ty: &Type) -> Option<(Type, Type)> {
        let operand = if *ty == Type::Bytes && self != Self::Count { Type::Double } else { ty.clone() };
        let result = match (self, &operand) {
            (Self::Count, _) | (Self::Sum, Type::Int | Type::Long) => Type::Long,
            (Self::Min | Self::Max, ty) if !ty.is_complex() && *ty != Type::Boolean => operand.clone(),
            (Self::Sum, Type::BigInteger) => Type::BigInteger,
            (Self::Sum | Self::Avg, Type::BigInteger | Type::BigDecimal) => Type::BigDecimal,
            (Self::Sum | Self::Avg, Type::Int | Type::Long | Type::Float | Type::Double) => Type::Double,
            _ => return None,
        };
        Some((operand, result))
    }

    /// The least, the greatest or the total of two values, of which the first may be null.
    pub(crate) fn step(self, so_far: Value, next: &Value) -> Value {
        match (self, &so_far, next) {
            (Self::Count, ..) => so_far,
            (Self::Sum | Self::Avg, Value::Null, Value::Int(_)) => next.long().into(),
            (Self::Sum | Self::Avg, Value::Null, Value::Float(_)) => next.double().into(),
            (_, Value::Null, _) => next.clone(),
            (Self::Sum | Self::Avg, Value::Long(total), _) => total.wrapping_add(next.long()).into(),
            (Self::Sum | Self::Avg, Value::BigInteger(total), Value::BigInteger(next)) => (total + next).into(),
            (Self::Sum | Self::Avg, Value::BigDecimal(total), Value::BigDecimal(next)) => {
                (total + next).with_scale(total.fractional_digit_count().max(next.fractional_digit_count())).into()
            }
            (Self::Sum | Self::Avg, ..) => (so_far.double() + next.double()).into(),
            (_, Value::Float(_) | Value::Double(_), _) if so_far.double().is_nan() || next.double().is_nan() => {
                if next.double().is_nan() { next.clone() } else { so_far }
            }
            _ if next.order(&so_far).is_lt() == (self == Self::Min) => next.clone(),
            _ => so_far,
        }
    }

    /// The result, after `count` steps.
    pub(crate) fn finish(self, total: &Value, count: usize) -> Value {
        match (self, total) {
            (Self::Count, _) => (count as i64).into(),
            (Self::Avg, Value::Long(_) | Value::Double(_)) => (total.double() / count as f64).into(),
            (Self::Avg, Value::BigInteger(_) | Value::BigDecimal(_)) => {
                match Caster::default().cast(total, &Type::BigDecimal) {
                    Value::BigDecimal(total) if !total.is_zero() => {
                        divide_to_34_digits(&total, &BigDecimal::from(count as u64)).into()
                    }
                    zero => zero,
                }
            }
            _ => total.clone(),
        }
    }

    /// Of each list of values of `ty`. Their order does not matter.
    pub fn of_lists(self, lists: &ListArray, ty: &Type, result: &Type) -> Result<ArrayRef> {
        let (values, mut present) = (Reader::new(lists.values(), ty), Vec::new());
        let of_row = |row: usize| {
            let places = lists.offsets()[row] as usize..lists.offsets()[row + 1] as usize;
            let places = places.filter(|&place| lists.values().is_valid(place));
            if lists.is_null(row) || self == Self::Count {
                return Ok(lists.is_valid(row).then(|| places.count() as i64).into());
            }
            present.clear();
            present.extend(places.map(|place| values.get(place)));
            match ty {
                // Rounding depends on the order of a sum, and which of two equal values is picked on theirs.
                Type::Float | Type::Double => present.sort_unstable_by(|a, b| a.double().total_cmp(&b.double())),
                Type::DateTime | Type::BigDecimal => present.sort_by_cached_key(Value::packed),
                _ => {}
            }
            Ok(self.finish(&present.iter().fold(Value::Null, |so_far, next| self.step(so_far, next)), present.len()))
        };
        Builder::collect(result, (0..lists.len()).map(of_row))
    }
}
