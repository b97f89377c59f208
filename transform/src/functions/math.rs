//! Functions on numbers.

use arrow::array::ArrayRef;

use super::Arity::Optional;
use super::Shape::{Int, Number};
use super::{Arguments, Builtin, builtin};
use crate::failure::Result;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin(&["abs"], &[Number], Number, |args| unary(args, f64::abs)),
    builtin(&["floor"], &[Number], Number, |args| unary(args, f64::floor)),
    builtin(&["ceil", "ceiling"], &[Number], Number, |args| unary(args, f64::ceil)),
    builtin(&["sqrt"], &[Number], Number, |args| unary(args, f64::sqrt)),
    builtin(&["exp"], &[Number], Number, |args| unary(args, f64::exp)),
    builtin(&["ln"], &[Number], Number, |args| unary(args, f64::ln)),
    builtin(&["log2"], &[Number], Number, |args| unary(args, f64::log2)),
    builtin(&["log10"], &[Number], Number, |args| unary(args, f64::log10)),
    builtin(&["power", "pow"], &[Number, Number], Number, |args| {
        let (base, exponent) = (args.number(0), args.number(1));
        Ok(args.numbers(|row| Some(base(row)?.powf(exponent(row)?))))
    }),
    builtin(&["round"], &[Number, Int], Number, |args| {
        let (value, places) = (args.number(0), args.int(1));
        Ok(args.numbers(|row| round(value(row)?, if args.has(1) { places(row)?.clamp(-308, 308) } else { 0 })))
    })
    .with(Optional(1)),
    builtin(&["km_apart"], &[Number, Number, Number, Number], Number, |args| {
        let [a, b, c, d] = [0, 1, 2, 3].map(|place| args.number(place));
        Ok(args.numbers(|row| hil_matcher::measure::km_apart((a(row)?, b(row)?), (c(row)?, d(row)?))))
    }),
];

fn unary(args: &Arguments, function: fn(f64) -> f64) -> Result<ArrayRef> {
    let value = args.number(0);
    Ok(args.numbers(|row| value(row).map(function)))
}

/// Halves go away from zero. The point is moved in decimal, so that 1.005 rounds as it is written.
fn round(value: f64, places: i64) -> Option<f64> {
    let shift = |value: f64, places: i64| format!("{value}e{places}").parse::<f64>().ok();
    if places == 0 { Some(value.round()) } else { shift(shift(value, places)?.round(), -places).or(Some(value)) }
}
