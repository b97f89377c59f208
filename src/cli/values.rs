//! Reading the values of options. Each error says what was expected.

use std::num::NonZeroUsize;
use std::str::FromStr;

use bytesize::ByteSize;

type Parsed<T> = Result<T, &'static str>;

pub fn name_and_value(argument: &str) -> Parsed<(String, String)> {
    let (name, value) = argument.split_once('=').ok_or("expected a name, `=` and a value")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn size(argument: &str) -> Parsed<ByteSize> {
    argument.parse().or(Err("expected a size, such as 300MB or 2GB"))
}

pub fn whole<T: FromStr>(argument: &str) -> Parsed<T> {
    argument.parse().or(Err("expected a whole number"))
}

pub fn positive(argument: &str) -> Parsed<NonZeroUsize> {
    argument.parse().or(Err("expected a whole number, 1 or more"))
}

pub fn decimal(argument: &str) -> Parsed<f64> {
    argument.parse().or(Err("expected a number, such as 0.9"))
}

pub fn port(argument: &str) -> Parsed<u16> {
    argument.parse().or(Err("expected a port, from 0 to 65535"))
}
