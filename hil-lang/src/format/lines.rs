//! Indenting lines, and breaking those that are too long.

use super::WIDTH;
use super::columns::{Anchor, line_up};
use super::pieces::{Kind, Piece};

const STEP: usize = 2;

/// Items line up under the first, unless that starts past this column.
const DEEPEST_ALIGNMENT: usize = 48;

/// The words that may come between the first of a clause and its first item.
const PHRASE_ENDS: [&str; 9] = ["by", "using", "when", "from", "all", "distinct", "join", "outer", "select"];

/// A statement, or a bracket in one.
#[derive(Clone, Default)]
struct Frame {
    /// The indent of the line that opened it.
    outer: usize,
    clause: usize,
    item: usize,
    /// Of the further lines of the current item.
    continued: usize,
    is_at_first_item: bool,
    is_at_item: bool,
}

#[derive(Clone)]
struct Frames(Vec<Frame>);

impl Frames {
    fn of_statement() -> Self {
        Self(vec![Frame { item: STEP, continued: STEP, ..Frame::default() }])
    }

    /// Of a line that starts with `piece`.
    fn indent(&self, piece: &Piece) -> usize {
        match self.0.last() {
            Some(frame) if piece.closes() => frame.outer,
            Some(frame) if piece.kind == Kind::Clause => frame.clause,
            Some(frame) if frame.is_at_item || piece.is(&["when", "else"]) && self.0.len() > 1 => frame.item,
            Some(frame) if !piece.starts_statement => frame.continued,
            _ => 0,
        }
    }

    /// `piece` is at `column`, in a line of that `indent`.
    fn pass(&mut self, piece: &Piece, column: usize, indent: usize) {
        if piece.starts_statement {
            *self = Self::of_statement();
        }
        let is_nested = self.0.len() > 1;
        let Some(frame) = self.0.last_mut() else { return };
        if frame.is_at_first_item
            && column <= DEEPEST_ALIGNMENT
            && !(piece.is(&PHRASE_ENDS) && piece.kind != Kind::Clause && column > indent && !is_nested)
        {
            frame.item = column;
            frame.clause = if is_nested && piece.is(&["select"]) { column } else { frame.clause };
        }
        if piece.kind == Kind::Clause || piece.is(&["select"]) {
            (frame.item, frame.is_at_first_item, frame.is_at_item) = (frame.clause + STEP, true, true);
        } else if !(frame.is_at_first_item && piece.is(&PHRASE_ENDS) && !is_nested) {
            if frame.is_at_item {
                frame.continued = if is_nested && column > indent { frame.item } else { indent + STEP };
            }
            (frame.is_at_first_item, frame.is_at_item) = (false, piece.is(&[",", ";"]));
        }
        if piece.opens() {
            let inner = indent + STEP;
            self.0.push(Frame {
                outer: indent,
                clause: inner,
                item: inner,
                continued: inner,
                is_at_first_item: true,
                is_at_item: true,
            });
        } else if piece.closes() && is_nested {
            self.0.pop();
        } else if piece.is(&[";"]) && !is_nested {
            self.0.clear();
        }
    }
}

#[derive(Default)]
pub(super) struct Line {
    pub code: String,
    /// One that follows code.
    pub comment: Option<String>,
    pub anchor: Option<Anchor>,
}

/// How good a place before `piece` is for a line break, if it is one at all. Lower is better.
fn break_rank(last: &Piece, piece: &Piece) -> Option<usize> {
    let ranks = [
        last.is(&[",", ";"]) || piece.kind == Kind::Clause,
        piece.is(&["|", "->", "when", "else"]),
        piece.is(&["or"]),
        piece.is(&["and"]),
    ];
    ranks.iter().position(|&holds| holds).filter(|_| piece.has_space && piece.kind != Kind::Comment)
}

/// Whether no more than a few short items are left of a bracket, which would look lost on a line of their own.
fn closes_soon(rest: &[Piece]) -> bool {
    let items = rest
        .iter()
        .take(6)
        .take_while(|piece| piece.kind == Kind::Operand && piece.text.len() <= 4 || piece.is(&[","]))
        .count();
    rest.get(items).is_some_and(|piece| piece.is(&[")", "]"]))
}

/// The line that starts at `start`, and where the next one does.
fn line(pieces: &mut [Piece], start: usize, frames: &mut Frames) -> (Line, usize) {
    // A comment is indented as the code after it.
    let code = pieces[start..].iter().find(|piece| piece.kind != Kind::Comment);
    let indent = match code {
        Some(code) if code.starts_statement => 0,
        Some(code) if code.closes() && pieces[start].kind == Kind::Comment => frames.indent(code) + STEP,
        code => code.map_or(0, |code| frames.indent(code)),
    };
    let (at_start, mut best, mut labels) = (frames.clone(), None, 0);
    let (mut line, mut column, mut place) = (Line { code: " ".repeat(indent), ..Line::default() }, indent, start);
    while let Some(piece) = pieces.get(place).filter(|piece| place == start || piece.breaks == 0) {
        if place > start && piece.text.starts_with("--") && piece.kind == Kind::Comment {
            line.comment = Some(piece.text.clone());
            return (line, place + 1);
        } else if place > start {
            if let Some(rank) = break_rank(&pieces[place - 1], piece)
                .filter(|_| !closes_soon(&pieces[place..]))
                .map(|rank| (frames.0.len(), rank))
            {
                best = best.filter(|&(known, _)| known < rank).or(Some((rank, place)));
            }
            line.code.extend(piece.has_space.then_some(' '));
            column += usize::from(piece.has_space);
        }
        if piece.kind != Kind::Comment {
            frames.pass(piece, column, indent);
        }
        labels += usize::from(piece.is(&[":"]));
        line.anchor = line.anchor.or_else(|| Anchor::before(&pieces[start..=place], &line.code));
        // Of several labels in one line, none stands for it.
        line.anchor.take_if(|_| labels > 1 && !pieces[start].is(&["load", "store"]));
        line.code += &piece.text;
        column = match piece.text.rsplit_once('\n') {
            Some((_, last)) => last.chars().count(),
            None => column + piece.text.chars().count(),
        };
        if let Some((_, place)) = best.filter(|_| column > WIDTH && piece.kind != Kind::Comment) {
            (pieces[place].breaks, *frames) = (1, at_start);
            return self::line(pieces, start, frames);
        }
        place += 1;
    }
    (line, place)
}

pub(super) fn lay_out(mut pieces: Vec<Piece>, line_end: &str) -> String {
    let (mut lines, mut frames, mut place) = (Vec::new(), Frames(Vec::new()), 0);
    while place < pieces.len() {
        lines.extend((pieces[place].breaks > 1 && place > 0).then(Line::default));
        let (line, next) = line(&mut pieces, place, &mut frames);
        lines.push(line);
        place = next;
    }
    line_up(lines).map(|line| line + line_end).collect()
}
