//! Tokens and comments, each with the space or the line break that goes before it.

use super::WIDTH;
use crate::Span;
use crate::ast::{Script, StatementKind};
use crate::lexer::TokenKind;
use crate::parser::Marks;

const CLAUSES: [&str; 15] = [
    "select", "from", "where", "group", "having", "order", "limit", "fuse", "block", "score", "compare", "prior",
    "match", "check", "review",
];
const LATE_CLAUSES: [&str; 2] = ["labels", "cardinality"];
const JOINS: [&str; 7] = ["join", "left", "right", "full", "inner", "cross", "outer"];

/// The keywords after which a clause's word is part of the same phrase.
const PHRASE_STARTS: [&str; 4] = ["as", "fuse", "all", "on"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword that starts a clause.
    Clause,
    Keyword,
    /// A name or a literal.
    Operand,
    Symbol,
    Comment,
}

#[derive(Debug)]
pub(super) struct Piece {
    pub text: String,
    pub kind: Kind,
    /// The line ends before it: 2 leaves a line blank.
    pub breaks: usize,
    pub has_space: bool,
    pub starts_statement: bool,
    span: Span,
    /// Whether it must have a space before it just if it had one.
    is_verbatim: bool,
}

impl Piece {
    pub fn is(&self, texts: &[&str]) -> bool {
        self.kind != Kind::Operand && texts.contains(&self.text.as_str())
    }

    pub fn opens(&self) -> bool {
        self.is(&["(", "[", "{", "case"])
    }

    pub fn closes(&self) -> bool {
        self.is(&[")", "]", "}", "end"])
    }

    fn ends_value(&self) -> bool {
        self.kind == Kind::Operand || self.closes() || self.is(&["null", "true", "false"])
    }
}

pub(super) fn of(text: &str, script: &Script, marks: &Marks) -> Vec<Piece> {
    let tokens = marks.tokens.iter().enumerate().filter_map(|(place, token)| match token.kind {
        TokenKind::End => None,
        _ if marks.keywords.contains(&place) => Some((token.span, Kind::Keyword)),
        TokenKind::Symbol(_) => Some((token.span, Kind::Symbol)),
        _ => Some((token.span, Kind::Operand)),
    });
    let mut spans: Vec<_> = tokens.chain(marks.comments.iter().map(|&span| (span, Kind::Comment))).collect();
    spans.sort_by_key(|(span, _)| span.start);
    let mut verbatim = marks.verbatim.clone();
    verbatim.sort();

    let (mut pieces, mut end, mut verbatim_end) = (Vec::<Piece>::new(), 0, 0);
    let mut verbatim = verbatim.into_iter().peekable();
    for (span, kind) in spans {
        let is_verbatim = span.start < verbatim_end;
        while let Some(next) = verbatim.next_if(|next| next.start <= span.start) {
            verbatim_end = verbatim_end.max(next.end);
        }
        let (gap, own) = (&text[end..span.start], text[span.range()].trim_end());
        let text =
            if kind == Kind::Keyword && span.start >= verbatim_end { own.to_lowercase() } else { own.to_owned() };
        let breaks = gap.matches('\n').count().max(gap.matches('\r').count()).min(2);
        pieces.push(Piece {
            text,
            kind,
            breaks,
            has_space: !gap.is_empty(),
            starts_statement: false,
            span,
            is_verbatim,
        });
        end = span.end;
    }
    space(&mut pieces);
    for statement in &script.statements {
        let [start, end] =
            [statement.span.start, statement.span.end].map(|at| pieces.partition_point(|piece| piece.span.start < at));
        let has_clauses =
            matches!(statement.kind, StatementKind::Select(_) | StatementKind::Insert(_) | StatementKind::Link(_));
        break_statement(&mut pieces[start..end], has_clauses);
    }
    pieces
}

fn space(pieces: &mut [Piece]) {
    for place in 1..pieces.len() {
        let (before, [own, after @ ..]) = pieces.split_at_mut(place) else { return };
        let (last, earlier) = (&before[place - 1], |count: usize| place.checked_sub(count).map(|place| &before[place]));
        if own.is_verbatim || own.kind == Kind::Comment || last.kind == Kind::Comment {
            own.has_space |= !own.is_verbatim;
            continue;
        }
        if own.is(&[",", ";"]) {
            // A comma that leads its line moves up.
            let breaks = std::mem::take(&mut own.breaks);
            after
                .first_mut()
                .filter(|_| own.text == ",")
                .into_iter()
                .for_each(|next| next.breaks = next.breaks.max(breaks));
        }
        let is_negated = last.is(&["-"]) && !earlier(2).is_some_and(Piece::ends_value) && !own.is(&["-"]);
        let is_ratio = last.is(&[":"]) && earlier(3).is_some_and(|word| word.is(&["cardinality"]));
        own.has_space = match own.text.as_str() {
            _ if is_negated || is_ratio || last.is(&["(", "[", ".", "!", "@"]) => false,
            _ if own.is(&[",", ";", ")", "]", ".", ":", "!"]) || last.is(&["fn", "jaql"]) => false,
            "(" | "[" if earlier(2).is_some_and(|pipe| pipe.is(&["->"])) => own.has_space,
            "(" | "[" if last.kind == Kind::Operand => false,
            "(" | "[" if last.closes() => own.has_space,
            _ if own.is(&["}"]) || last.is(&["{"]) => own.has_space,
            _ => true,
        };
    }
}

/// A statement starts a line. If it does not fit on one, so does each of its clauses.
fn break_statement(pieces: &mut [Piece], has_clauses: bool) {
    let width: usize =
        pieces.iter().skip(1).map(|piece| piece.text.chars().count() + usize::from(piece.has_space)).sum();
    let is_long = width + pieces[0].text.len() >= WIDTH || pieces[1..].iter().any(|piece| piece.breaks > 0);
    let mut depth = 0_usize;
    for place in 0..pieces.len() {
        let follows = |words: &[&str]| place > 0 && pieces[place - 1].is(words);
        let own = &pieces[place];
        let is_clause = (own.is(&CLAUSES) || own.is(&LATE_CLAUSES)) && !follows(&PHRASE_STARTS)
            || own.is(&JOINS) && !follows(&JOINS)
            || own.is(&["best"]) && pieces.get(place + 1).is_some_and(is_count);
        let own = &mut pieces[place];
        if is_clause && (has_clauses || depth > 0) {
            own.kind = Kind::Clause;
            own.breaks = own.breaks.max(usize::from(is_long && depth == 0));
        }
        depth = (depth + usize::from(own.opens())).saturating_sub(usize::from(own.closes()));
    }
    (pieces[0].starts_statement, pieces[0].breaks) = (true, pieces[0].breaks.max(1));
}

/// Only a count after it makes a clause of `best`, which may also name a column.
fn is_count(piece: &Piece) -> bool {
    piece.text.starts_with(|first: char| first.is_ascii_digit() || first == '$')
}
