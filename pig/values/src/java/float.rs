//! Floats and doubles as Java prints them up to version 18, which is not always with the fewest digits.
//!
//! The method is Steele and White's: take digits off an exact fraction until what is left is within a margin of
//! error. Java's margins, and the overflows of its arithmetic, decide the last digit, so both are reproduced.

use std::cmp::Ordering;
use std::io::Write;

use bigdecimal::ToPrimitive;
use bigdecimal::num_bigint::BigUint;

pub(crate) trait Float: ryu::Float + Into<f64> {
    /// The bits of a normal number's significand.
    const PRECISION: i32;
    /// The power of two that is the least positive number.
    const LEAST_POWER: i32;
}

impl Float for f32 {
    const PRECISION: i32 = 24;
    const LEAST_POWER: i32 = -149;
}

impl Float for f64 {
    const PRECISION: i32 = 53;
    const LEAST_POWER: i32 = -1074;
}

/// Plain from a thousandth up to ten million, and else as `1.0E7`.
pub(crate) fn write_float<T: Float>(number: T, out: &mut Vec<u8>) {
    let signed: f64 = number.into();
    let size = signed.abs();
    // In this range Java's digits are the shortest.
    if size == 0.0 || (1e-3..1e7).contains(&size) {
        return out.extend_from_slice(ryu::Buffer::new().format_finite(number).as_bytes());
    }
    if signed < 0.0 {
        out.push(b'-');
    }
    if !size.is_finite() {
        return out.extend_from_slice(if size.is_nan() { "NaN" } else { "Infinity" }.as_bytes());
    }
    let binary = Binary::new::<T>(size);
    let decimal = match binary.whole() {
        Some(whole) => Decimal::of_whole(whole, binary.top() - binary.precision - 1),
        None => {
            let fraction = Fraction::new(&binary);
            match fraction.word_size() {
                Some(bits) => fraction.in_words(bits),
                // Big integers are slow, and give the shortest digits for all but these.
                None if binary.odd == 1 || binary.precision < T::PRECISION || size >= 1e7 => fraction.in_big_integers(),
                None => Decimal::of_text(ryu::Buffer::new().format_finite(number)),
            }
        }
    };
    decimal.write_with_exponent(out);
}

/// A positive number, as `odd` times two to the `power`.
struct Binary {
    odd: u64,
    power: i32,
    /// The bits that its type has for it, which are fewer if it is subnormal.
    precision: i32,
}

impl Binary {
    fn new<T: Float>(size: f64) -> Self {
        let (biased, fraction) = ((size.to_bits() >> 52) as i32, size.to_bits() & ((1 << 52) - 1));
        let significand = if biased == 0 { fraction } else { fraction | (1 << 52) };
        let zeros = significand.trailing_zeros();
        let mut binary = Self { odd: significand >> zeros, power: biased.max(1) - 1075 + zeros as i32, precision: 0 };
        binary.precision = T::PRECISION.min(binary.top() - T::LEAST_POWER + 1);
        binary
    }

    fn width(&self) -> i32 {
        self.odd.ilog2() as i32 + 1
    }

    /// The power of two of its highest bit.
    fn top(&self) -> i32 {
        self.power + self.width() - 1
    }

    /// If it is a whole number that fits a `long`.
    fn whole(&self) -> Option<u64> {
        (self.power >= 0 && self.top() < 63).then(|| self.odd << self.power)
    }

    /// The power of ten of its first digit, or one more. The logarithm is estimated by its tangent at 1.5.
    #[expect(clippy::approx_constant, reason = "the estimate must round as Java's does")]
    fn estimated_exponent(&self) -> i32 {
        let leading = self.odd as f64 / (1_u64 << self.odd.ilog2()) as f64;
        ((leading - 1.5) * 0.289529654 + 0.176091259 + f64::from(self.top()) * 0.301029995663981).floor() as i32
    }
}

/// Two to one power, times five to another.
#[derive(Clone, Copy)]
struct Scale {
    twos: i32,
    fives: i32,
}

impl Scale {
    /// What it adds to the bits of a number that it multiplies, at most.
    fn bits(self) -> i32 {
        self.twos + 5_u64.checked_pow(self.fives as u32).map_or(64, |fives| 64 - (fives - 1).leading_zeros() as i32)
    }

    fn word(self) -> i64 {
        5_i64.wrapping_pow(self.fives as u32).wrapping_shl(self.twos as u32)
    }

    fn big(self) -> BigUint {
        BigUint::from(5_u32).pow(self.fives as u32) << self.twos as u32
    }
}

/// A number divided by ten to the `exponent`, as `odd` times `numerator` over `denominator`.
struct Fraction {
    odd: u64,
    numerator: Scale,
    denominator: Scale,
    /// Over the same denominator: how far the digits may be from the number.
    margin: Scale,
    exponent: i32,
}

/// What is left after a digit.
struct Remainder {
    may_round_down: bool,
    may_round_up: bool,
    to_half: Ordering,
}

impl Fraction {
    fn new(binary: &Binary) -> Self {
        let exponent = binary.estimated_exponent();
        let (above, below) = ((-exponent).max(0), exponent.max(0));
        // Half the gap to the next number. Below a power of two the gap is narrower, and Java uses that on both sides.
        let margin = above + binary.top() - binary.precision - i32::from(binary.odd == 1);
        let common = margin.min(below);
        Self {
            odd: binary.odd,
            numerator: Scale { twos: above + binary.power - common, fives: above },
            denominator: Scale { twos: below - common, fives: below },
            margin: Scale { twos: margin - common, fives: above },
            exponent,
        }
    }

    /// The bits of the integers that Java works it out in, unless it needs big ones.
    fn word_size(&self) -> Option<u32> {
        let tenfold = Scale { twos: self.denominator.twos + 1, fives: self.denominator.fives + 1 };
        let needed = tenfold.bits().max(self.odd.ilog2() as i32 + 1 + self.numerator.bits());
        [32, 64].into_iter().find(|&bits| needed < bits as i32)
    }

    fn in_words(&self, bits: u32) -> Decimal {
        let wrapped = |number: i64| (number << (64 - bits)) >> (64 - bits);
        let (mut rest, mut margin) = (self.odd as i64 * self.numerator.word(), self.margin.word());
        let unit = self.denominator.word();
        self.digits(|| {
            let digit = rest / unit;
            (rest, margin) = (rest % unit * 10, wrapped(margin.wrapping_mul(10)));
            let remainder = Remainder {
                may_round_down: margin <= 0 || rest < margin,
                may_round_up: margin <= 0 || wrapped(rest.wrapping_add(margin)) > 10 * unit,
                to_half: rest.cmp(&(5 * unit)),
            };
            (digit as u64, remainder)
        })
    }

    fn in_big_integers(&self) -> Decimal {
        let (mut rest, mut margin) = (self.numerator.big() * self.odd, self.margin.big());
        let unit = self.denominator.big();
        let (half, tenfold) = (&unit * 5_u32, &unit * 10_u32);
        self.digits(|| {
            let digit = (&rest / &unit).to_u64().unwrap_or(0);
            rest -= &unit * digit;
            rest *= 10_u32;
            margin *= 10_u32;
            let may_round_up = &rest + &margin >= tenfold;
            (digit, Remainder { may_round_down: rest < margin, may_round_up, to_half: rest.cmp(&half) })
        })
    }

    fn digits(&self, mut next_digit: impl FnMut() -> (u64, Remainder)) -> Decimal {
        let (mut digits, mut remainder) = next_digit();
        let mut power = self.exponent;
        let is_overestimate = digits == 0 && !remainder.may_round_up;
        // Java takes a second digit wherever it expects to write an exponent.
        let mut needs_digit = is_overestimate || !(-3..8).contains(&self.exponent);
        while needs_digit || !(remainder.may_round_down || remainder.may_round_up) {
            let (digit, rest) = next_digit();
            (digits, remainder, power, needs_digit) = (10 * digits + digit, rest, power - 1, false);
        }
        let is_nearer_up = remainder.to_half.then((digits % 2).cmp(&0)).is_gt();
        let rounds_up = remainder.may_round_up && (!remainder.may_round_down || is_nearer_up);
        Decimal { digits: digits + u64::from(rounds_up), power }
    }
}

/// `digits` times ten to the `power`.
struct Decimal {
    digits: u64,
    power: i32,
}

impl Decimal {
    /// Java rounds off only the decimal places that fit within `spare_bits`, and prints all the others.
    fn of_whole(whole: u64, spare_bits: i32) -> Self {
        let places = (1_u64 << spare_bits.max(0)).ilog10();
        let unit = 10_u64.pow(places);
        Self { digits: (whole + unit / 2) / unit, power: places as i32 }
    }

    /// Such as `-0.00012` or `1.2e-7`, without its sign.
    fn of_text(text: &str) -> Self {
        let (significand, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let places = significand.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
        let digits = significand.bytes().filter(u8::is_ascii_digit);
        Self {
            digits: digits.fold(0, |number, digit| 10 * number + u64::from(digit - b'0')),
            power: exponent.parse().unwrap_or(0) - places,
        }
    }

    fn write_with_exponent(&self, out: &mut Vec<u8>) {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(self.digits);
        let exponent = self.power + digits.len() as i32 - 1;
        let (first, rest) = digits.split_at(1);
        let rest = rest.trim_end_matches('0');
        // Writing to memory cannot fail.
        let _ = write!(out, "{first}.{}E{exponent}", if rest.is_empty() { "0" } else { rest });
    }
}
