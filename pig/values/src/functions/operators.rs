//! Arithmetic, casts and the other operators. Both sides of one have the same type.

use bigdecimal::{BigDecimal, Zero};

use super::{Builtin, Context, builtin};
use crate::java::number::{MAX_DIGITS, divide};
use crate::{Result, Type, Value};

/// `$whole` is for `int` and `long`, which wrap; `$exact` for `bigdecimal`.
macro_rules! arithmetic {
    ($operator:tt, $whole:ident, $exact:expr) => {
        |_, operands| match operands {
            [Value::Int(a), Value::Int(b)] => Ok(a.$whole(*b).into()),
            [Value::Long(a), Value::Long(b)] => Ok(a.$whole(*b).into()),
            [Value::Float(a), Value::Float(b)] => Ok((a $operator b).into()),
            [Value::BigInteger(a), Value::BigInteger(b)] => bounded((a $operator b).into()),
            [Value::BigDecimal(a), Value::BigDecimal(b)] => bounded($exact(a, b).into()),
            _ => Ok((operands[0].double() $operator operands[1].double()).into()),
        }
    };
}

pub(super) const OPERATORS: &[Builtin] = &[
    builtin(&["+"], &[], arithmetic!(+, wrapping_add, |a, b| finer(a + b, a, b))),
    builtin(&["-"], &[], arithmetic!(-, wrapping_sub, |a, b| finer(a - b, a, b))),
    builtin(&["*"], &[], arithmetic!(*, wrapping_mul, product)),
    builtin(&["/"], &[], |context, operands| {
        const DIVIDE: super::Kernel = arithmetic!(/, wrapping_div, divide);
        if is_zero(&operands[1]) { Ok(Value::Null) } else { DIVIDE(context, operands) }
    }),
    builtin(&["%"], &[], |context, operands| {
        const REMAINDER: super::Kernel = arithmetic!(%, wrapping_rem, |a, b| a % b);
        if is_zero(&operands[1]) {
            Err(format!("{} % 0 divides by zero", operands[0]))
        } else {
            REMAINDER(context, operands)
        }
    }),
    builtin(&["negate"], &[], |_, operands| {
        Ok(match &operands[0] {
            Value::Int(number) => number.wrapping_neg().into(),
            Value::Long(number) => number.wrapping_neg().into(),
            Value::BigInteger(number) => (-number).into(),
            Value::BigDecimal(number) => (-number).into(),
            other => (-other.double()).into(),
        })
    }),
    builtin(&["cast"], &[], |context, operands| Ok(context.caster.cast(&operands[0], &context.call.result))),
    builtin(&["key"], &[], |_, operands| Ok(operands[0].key())),
    builtin(&["matches"], &[], |context, operands| {
        Ok(context.regex(operands[1].text(), true)?.is_match(operands[0].text())?.into())
    }),
    builtin(&["#"], &[], |_, operands| {
        Ok(if let Value::Map(entries) = &operands[0] {
            entries.get(operands[1].text()).cloned().into()
        } else {
            Value::Null
        })
    }),
    builtin(&["."], &[], |context, operands| Ok(project(&opened(context, &operands[0]), &operands[1..]))),
    builtin(&[".."], &[], |_, operands| {
        Ok(Value::Tuple(operands[0].items().iter().skip(operands[1].long() as usize).cloned().collect()))
    }),
    builtin(&["width"], &[], |context, operands| {
        if operands[0].items().len() as i64 != operands[1].long() {
            context.caster.discard(&operands[0]);
        }
        Ok(operands[0].clone())
    }),
    builtin(&["flatten"], &[], |_, operands| Ok(flattened(&operands[0]))),
    builtin(&["random"], &[], random),
];

/// Bytes that are projected are read as a bag or a tuple.
fn opened(context: &mut Context, value: &Value) -> Value {
    match value {
        Value::Bytes(bytes) if bytes.starts_with(b"{") => context.caster.read(bytes, &Type::bag([])),
        Value::Bag(_) => value.clone(),
        _ => context.caster.cast(value, &Type::Tuple(Vec::new())),
    }
}

/// Some fields of a value whose type is known only now.
fn project(value: &Value, places: &[Value]) -> Value {
    let fields =
        |tuple: &Value| Value::Tuple(places.iter().map(|place| tuple.item(place.long() as usize).clone()).collect());
    match (value, places) {
        (Value::Bag(tuples), _) => Value::Bag(tuples.iter().map(fields).collect()),
        (Value::Tuple(_), [_, _, ..]) => fields(value),
        _ => fields(value).item(0).clone(),
    }
}

/// The tuples that `FLATTEN` makes of a value whose type is known only now.
fn flattened(value: &Value) -> Value {
    match value {
        Value::Bag(_) => value.clone(),
        Value::Tuple(_) => Value::Bag(vec![value.clone()]),
        Value::Map(entries) => Value::Bag(
            entries.iter().map(|(key, value)| Value::Tuple(vec![key.as_str().into(), value.clone()])).collect(),
        ),
        _ => Value::singles([value.clone()]),
    }
}

fn is_zero(number: &Value) -> bool {
    match number {
        Value::BigDecimal(number) => number.is_zero(),
        _ => number.double().to_bits() == 0,
    }
}

fn finer(result: BigDecimal, a: &BigDecimal, b: &BigDecimal) -> BigDecimal {
    result.with_scale(a.fractional_digit_count().max(b.fractional_digit_count()))
}

fn product(a: &BigDecimal, b: &BigDecimal) -> BigDecimal {
    let ((a, a_scale), (b, b_scale)) = (a.as_bigint_and_scale(), b.as_bigint_and_scale());
    BigDecimal::new(&*a * &*b, a_scale + b_scale)
}

fn bounded(number: Value) -> Result<Value> {
    let digits = match &number {
        Value::BigInteger(number) => number.bits() * 3 / 10,
        Value::BigDecimal(number) => number.digits().max(number.fractional_digit_count().unsigned_abs()),
        _ => 0,
    };
    if digits > MAX_DIGITS { Err(format!("the result has over {MAX_DIGITS} digits")) } else { Ok(number) }
}

/// Of a row's number, a seed, and whether to give what Java's `Random` would at that row.
fn random(context: &mut Context, operands: &[Value]) -> Result<Value> {
    const MULTIPLIER: u64 = 0x5_DEEC_E66D;
    let (row, seed) = (operands[0].long(), operands[1].long().cast_unsigned());
    // The tuples of a bag share the number of their row.
    context.run = (row, if context.run.0 == row { context.run.1 + 1 } else { 0 });
    if operands[2] != Value::Boolean(true) || context.run.1 > 0 {
        let place = [row.to_le_bytes(), context.run.1.to_le_bytes()];
        return Ok(
            ((xxhash_rust::xxh3::xxh3_64_with_seed(place.as_flattened(), seed) >> 11) as f64 / 2_f64.powi(53)).into()
        );
    }
    // The generator is linear, so its steps can be squared.
    let after = |steps: u64| {
        let (mut state, mut step) = (seed ^ MULTIPLIER, (MULTIPLIER, 11_u64));
        for bit in 0..u64::BITS - steps.leading_zeros() {
            state = if steps >> bit & 1 == 1 { state.wrapping_mul(step.0).wrapping_add(step.1) } else { state };
            step = (step.0.wrapping_mul(step.0), step.1.wrapping_mul(step.0.wrapping_add(1)));
        }
        state & ((1 << 48) - 1)
    };
    let steps = 2 * row.cast_unsigned();
    Ok(((((after(steps - 1) >> 22) << 27) + (after(steps) >> 21)) as f64 / 2_f64.powi(53)).into())
}
