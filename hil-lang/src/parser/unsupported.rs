//! SQL that the language lacks. It is looked for only at a syntax error, so none of its words is reserved.

use super::Parser;
use crate::Diagnostic;
use crate::lexer::TokenKind;

struct Feature {
    /// Tokens, with `^` before the one that the parser stopped at. `_` is any token, and `;` a statement's start too.
    /// `name(…` stands for being directly inside a call of that name.
    patterns: &'static [&'static str],
    message: &'static str,
    hint: &'static str,
}

const FEATURES: [Feature; 19] = [
    Feature {
        patterns: &[") ^over", "^qualify", "qualify ^_"],
        message: "window functions are not supported",
        hint: "for a total beside each row, join to a `group by`; for one row of each group, use `fuse by` with `on order`",
    },
    Feature {
        patterns: &["; ^with"],
        message: "`with` is not supported",
        hint: "name each query in a statement of its own: `insert into Name select …;`",
    },
    Feature {
        patterns: &["in ( ^select", "exists ( ^select"],
        message: "`in` and `exists` cannot take a query",
        hint: "join to `(select distinct …)`; for the rows with no partner, use `left join` and `is null`",
    },
    Feature {
        patterns: &["( ^select"],
        message: "a query cannot be a value",
        hint: "put it after `from`, as in `from people p, (select max(age) as oldest from people) m`",
    },
    Feature {
        patterns: &["^union select", "^union all", "^union distinct", "union ^select", "union ^all", "union ^distinct"],
        message: "`union` is not supported",
        hint: "`insert into` one name from each query, or read `from outer_union(A, B)`",
    },
    Feature {
        patterns: &["^intersect select", "intersect ^select"],
        message: "`intersect` is not supported",
        hint: "`join` the two, and `select distinct`",
    },
    Feature {
        patterns: &["^except select", "except ^select", "^minus select", "minus ^select"],
        message: "one query cannot be subtracted from another",
        hint: "`left join` the second, and keep the rows where its key `is null`",
    },
    Feature {
        patterns: &["cast(… ^as", "try_cast(… ^as", "^: :"],
        message: "casts are not supported",
        hint: "convert with `int(x)`, `number(x)`, `text(x)` or `date(x)`",
    },
    Feature {
        patterns: &["extract(… ^from"],
        message: "`extract` is not supported",
        hint: "use `year(d)`, `month(d)`, `day(d)`, `hour(d)` or `minute(d)`",
    },
    Feature {
        patterns: &["interval ^_"],
        message: "intervals are not supported",
        hint: "compare dates with `days_apart(a, b)` or `years_apart(a, b)`",
    },
    Feature {
        patterns: &["; ^update", "; ^delete", "; ^merge", "; ^alter", "; ^drop"],
        message: "a relation cannot be changed",
        hint: "make another with `insert into Name select …;`",
    },
    Feature {
        patterns: &["create ^table", "create ^view", "create ^or replace", "create ^temporary"],
        message: "`create` makes only links and entities",
        hint: "`insert into Name select …;` makes a relation, and `store Name into 'path';` writes it",
    },
    Feature {
        patterns: &["^values ("],
        message: "`values` is not supported",
        hint: "write a `select` with no `from`, as in `insert into Towns select 'Ely' as name;`",
    },
    Feature {
        patterns: &["select top ^_", "^fetch first", "fetch ^first"],
        message: "`top` and `fetch first` are not supported",
        hint: "end the query with `limit 10`",
    },
    Feature {
        patterns: &["limit _ ^offset"],
        message: "`offset` is not supported",
        hint: "leave the earlier rows out with `where`",
    },
    Feature {
        patterns: &[") ^filter ( where"],
        message: "`filter` is not supported",
        hint: "aggregates skip nulls, so write `sum(case when … then x end)`",
    },
    Feature {
        patterns: &[") ^within group"],
        message: "`within group` is not supported",
        hint: "sort the group's list, as in `join(sort(group(x)), ', ')`",
    },
    Feature {
        patterns: &[
            "join _ ^using (",
            "join _ _ ^using (",
            "join _ using ^(",
            "natural join _ ^_",
            "natural join _ _ ^_",
        ],
        message: "a join cannot go by the names of its columns",
        hint: "write its condition, as in `on a.id = b.id`",
    },
    Feature { patterns: &["^ilike"], message: "`ilike` is not supported", hint: "write `lower(x) like 'a%'`" },
];

impl Parser {
    /// An error for the SQL at this token, if it is some that the language lacks.
    pub(super) fn unsupported_sql(&self) -> Option<Diagnostic> {
        let feature = FEATURES.iter().find(|feature| feature.patterns.iter().any(|pattern| self.is_at(pattern)))?;
        Some(Diagnostic::error(feature.message).at(self.span()).hint(feature.hint))
    }

    fn is_at(&self, pattern: &str) -> bool {
        let (before, from_here) = pattern.split_once('^').unwrap_or(("", pattern));
        let follows = from_here.split(' ').enumerate().all(|(ahead, part)| is_spelt(&self.token(ahead).kind, part));
        if let Some(call) = before.strip_suffix("(… ") {
            return follows && self.enclosing_call().is_some_and(|name| is_spelt(name, call));
        }
        let mut earlier = self.tokens[..self.position].iter().rev();
        let precedes = |part| earlier.next().map_or(part == ";", |token| is_spelt(&token.kind, part));
        follows && before.split_whitespace().rev().all(precedes)
    }

    /// The token before the innermost bracket that is open.
    fn enclosing_call(&self) -> Option<&TokenKind> {
        let (mut earlier, mut closed) = (self.tokens[..self.position].iter().rev().map(|token| &token.kind), 0);
        while let Some(token) = earlier.next() {
            match token {
                TokenKind::Symbol("(") if closed == 0 => return earlier.next(),
                TokenKind::Symbol("(") => closed -= 1,
                TokenKind::Symbol(")") => closed += 1,
                TokenKind::Symbol(";") => break,
                _ => {}
            }
        }
        None
    }
}

fn is_spelt(token: &TokenKind, part: &str) -> bool {
    match token {
        _ if part == "_" => true,
        TokenKind::Word(word) => word.eq_ignore_ascii_case(part),
        TokenKind::Symbol(symbol) => *symbol == part,
        _ => false,
    }
}
