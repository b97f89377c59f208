//! Conditions on the keys of a table's partitions, as in `day >= '2024-01-01' and country in ('uk', 'ie')`.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::hadoop::datum::Datum;
use crate::hadoop::tokens::Tokens;
use crate::hadoop::types::Column;
use crate::hadoop_formats::text_cells::scalar;
use crate::limits::MAX_DEPTH;
use crate::{Error, Result};

const OPERATORS: [(&str, &[Ordering]); 8] = [
    ("=", &[Equal]),
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<>", &[Less, Greater]),
    ("<", &[Less]),
    ("<=", &[Less, Equal]),
    (">", &[Greater]),
    (">=", &[Greater, Equal]),
];

pub(super) enum Filter {
    /// The place of a key, how it may stand to a value, and that value.
    Compare(usize, &'static [Ordering], Datum),
    All(Vec<Filter>),
    Any(Vec<Filter>),
}

impl Filter {
    pub fn parse(text: &str, keys: &[Column]) -> Result<Self> {
        static TOKEN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"'(?:[^']|'')*'|[<>=!]+|[\w.-]+|\S").expect("it is valid"));
        if keys.is_empty() {
            return Err(
                Error::new("a query chooses partitions, and the table has none").hint("filter its rows with `where`")
            );
        }
        let names = keys.iter().map(|key| &key.name).join("`, `");
        let hint = format!("it compares the columns that the table is partitioned by, `{names}`, with values");
        let mut parser = Parser { tokens: Tokens::new(text, &TOKEN, "the query", hint), keys };
        let filter = parser.any(MAX_DEPTH)?;
        parser.tokens.end("`and` or `or`").map(|()| filter)
    }

    /// Nothing holds of null.
    pub fn holds(&self, values: &[Datum]) -> bool {
        match self {
            Self::Compare(key, allowed, other) => {
                let own = values.get(*key).filter(|value| !value.is_null());
                own.and_then(|value| value.partial_cmp(other)).is_some_and(|order| allowed.contains(&order))
            }
            Self::All(filters) => filters.iter().all(|filter| filter.holds(values)),
            Self::Any(filters) => filters.iter().any(|filter| filter.holds(values)),
        }
    }
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    keys: &'a [Column],
}

impl Parser<'_> {
    fn list(&mut self, between: &str, mut item: impl FnMut(&mut Self) -> Result<Filter>) -> Result<Vec<Filter>> {
        let mut items = vec![item(self)?];
        while self.tokens.takes(between) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn any(&mut self, room: usize) -> Result<Filter> {
        self.list("or", |outer| outer.list("and", |parser| parser.one(room)).map(Filter::All)).map(Filter::Any)
    }

    fn one(&mut self, room: usize) -> Result<Filter> {
        if room > 0 && self.tokens.takes("(") {
            return self.any(room - 1).and_then(|inner| self.tokens.expect(")").map(|()| inner));
        }
        let keys = self.keys;
        let key = self
            .tokens
            .read("a partition column", |name| keys.iter().position(|key| key.name.eq_ignore_ascii_case(name)))?;
        let value = |parser: &mut Self, allowed| {
            let read = |token: &str| match token.strip_prefix('\'') {
                Some(quoted) => scalar(&quoted.strip_suffix('\'')?.replace("''", "'"), &keys[key].ty),
                // A fraction would be cut off, and a bare word is more likely a column.
                None if keys[key].ty.arrow().is_integer() => token.parse().ok().map(Datum::Int),
                None if keys[key].ty.is_text() => token.parse::<i64>().ok().and_then(|_| scalar(token, &keys[key].ty)),
                None => scalar(token, &keys[key].ty),
            };
            parser
                .tokens
                .read(&format!("a value of the type {}", keys[key].ty), read)
                .map(|value| Filter::Compare(key, allowed, value))
        };
        if self.tokens.takes("in") {
            let choices = self.tokens.expect("(").and_then(|()| self.list(",", |parser| value(parser, &[Equal])))?;
            return self.tokens.expect(")").map(|()| Filter::Any(choices));
        }
        let operator = |token: &str| OPERATORS.iter().find(|(known, _)| *known == token).map(|(_, allowed)| *allowed);
        let allowed = self.tokens.read("a comparison", operator)?;
        value(self, allowed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hadoop::types::parse_columns;

    #[test]
    fn keys_are_compared_as_their_types() {
        let keys = parse_columns("n int, c string").unwrap();
        let holds = |text, values: &[Datum]| Filter::parse(text, &keys).unwrap().holds(values);
        let values = [Datum::Int(10), Datum::Bytes("o'x".into())];
        assert!(holds("n > 9 AND c = 'o''x'", &values));
        assert!(holds("n = 1 and c = 'a' or n in (2, 10)", &values));
        assert!(!holds("n = 1 and (c = 'a' or n in (2, 10))", &values));
        assert!(!holds("n != 1 or n < 1", &[Datum::Null, Datum::Null]));
        for wrong in ["", "x = 1", "n = 1.5", "n = 'a'", "c = n", "n = 1 n", "(n = 1", "c = 'a", &"(".repeat(100_000)] {
            assert!(Filter::parse(wrong, &keys).is_err(), "{wrong}");
        }
    }
}
