//! Mathematics.

use bigdecimal::{RoundingMode, Signed};

use super::{Builtin, Context, builtin};
use crate::java::number::printed_decimal;
use crate::{Result, Value};

macro_rules! of_double {
    ($name:literal, $method:ident) => {
        builtin(&[$name], &["double -> double"], |_, arguments| Ok(arguments[0].double().$method().into()))
    };
}

pub(super) const FUNCTIONS: &[Builtin] = &[
    of_double!("ACOS", acos),
    of_double!("ASIN", asin),
    of_double!("ATAN", atan),
    of_double!("CBRT", cbrt),
    of_double!("CEIL", ceil),
    of_double!("COS", cos),
    of_double!("COSH", cosh),
    of_double!("EXP", exp),
    of_double!("FLOOR", floor),
    of_double!("LOG", ln),
    of_double!("LOG10", log10),
    of_double!("SIN", sin),
    of_double!("SINH", sinh),
    of_double!("SQRT", sqrt),
    of_double!("TAN", tan),
    of_double!("TANH", tanh),
    builtin(
        &["ABS", "IntAbs", "LongAbs", "FloatAbs", "DoubleAbs", "BigIntegerAbs", "BigDecimalAbs"],
        &[
            "double -> double",
            "float -> float",
            "int -> int",
            "long -> long",
            "biginteger -> biginteger",
            "bigdecimal -> bigdecimal",
        ],
        |_, arguments| {
            Ok(match &arguments[0] {
                Value::Int(number) => number.wrapping_abs().into(),
                Value::Long(number) => number.wrapping_abs().into(),
                Value::BigInteger(number) => number.abs().into(),
                Value::BigDecimal(number) => number.abs().into(),
                other => other.double().abs().into(),
            })
        },
    ),
    builtin(&["ROUND", "FloatRound", "DoubleRound"], &["double -> long", "float -> int"], |_, arguments| {
        let number = arguments[0].double();
        let rounded = number.floor() + f64::from(number - number.floor() >= 0.5);
        Ok(if let Value::Float(_) = arguments[0] { (rounded as i32).into() } else { (rounded as i64).into() })
    }),
    builtin(
        &["ROUND_TO", "FloatRoundTo", "DoubleRoundTo"],
        &["double, int -> double", "double, int, int -> double", "float, int -> float", "float, int, int -> float"],
        round_to,
    ),
];

fn round_to(_: &mut Context, arguments: &[Value]) -> Result<Value> {
    use RoundingMode::{Ceiling, Down, Floor, HalfDown, HalfEven, HalfUp, Up};
    let number = arguments[0].double();
    let exact = printed_decimal(number).ok_or_else(|| format!("{} has no digits to round", arguments[0]))?;
    let mode = arguments.get(2).map_or(6, Value::long);
    let modes = [Up, Down, Ceiling, Floor, HalfUp, HalfDown, HalfEven, HalfEven];
    let rounding =
        modes.get(mode as usize).ok_or_else(|| format!("{mode} is not a way of rounding; they go from 0 to 7"))?;
    // No double has a digit further from the point.
    let rounded = exact.with_scale_round(arguments[1].long().clamp(-400, 400), *rounding);
    if mode == 7 && rounded != exact {
        return Err(format!("{} needs rounding, which mode 7 forbids", arguments[0]));
    }
    let rounded = Value::from(rounded).double();
    Ok(if let Value::Float(_) = arguments[0] { (rounded as f32).into() } else { rounded.into() })
}
