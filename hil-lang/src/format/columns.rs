//! Lining up what neighbouring lines have in common: paths, the values after labels, and comments.

use super::WIDTH;
use super::lines::Line;
use super::pieces::{Kind, Piece};

/// More spaces than this would lose the eye.
const MOST_PADDING: usize = 16;

/// A place in a line that can take spaces.
#[derive(Clone, Copy)]
pub(super) struct Anchor {
    family: Family,
    offset: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Load,
    Store,
    /// With the column of the label.
    Label(usize),
}

impl Anchor {
    /// Before the last of the pieces that a line has so far, after `code`.
    pub fn before(pieces: &[Piece], code: &str) -> Option<Self> {
        let family = match pieces {
            [first, .., last] if first.is(&["load"]) && last.is(&["from"]) => Family::Load,
            [first, .., last] if first.is(&["store"]) && last.is(&["into"]) => Family::Store,
            [lead @ .., label, colon, _]
                if colon.is(&[":"]) && lead.iter().all(|piece| piece.kind != Kind::Operand) =>
            {
                Family::Label(code.chars().count().checked_sub(label.text.chars().count() + 2)?)
            }
            _ => return None,
        };
        (code.ends_with(' ') && !code.contains('\n')).then_some(Self { family, offset: code.len() })
    }
}

fn width(text: &str) -> usize {
    text.chars().count()
}

fn pad(run: &mut [&mut Line]) -> Option<()> {
    let columns: Vec<usize> =
        run.iter().map(|line| Some(width(&line.code[..line.anchor?.offset]))).collect::<Option<_>>()?;
    let widest = *columns.iter().max()?;
    let fits = |(line, column): (&&mut Line, &usize)| {
        widest - column <= MOST_PADDING && width(&line.code) + widest - column <= WIDTH
    };
    run.iter().zip(&columns).all(fits).then_some(())?;
    run.iter_mut().zip(columns).try_for_each(|(line, column)| {
        line.anchor.map(|anchor| line.code.insert_str(anchor.offset, &" ".repeat(widest - column)))
    })
}

pub(super) fn line_up(mut lines: Vec<Line>) -> impl Iterator<Item = String> {
    let family = |line: &Line| line.anchor.map(|anchor| anchor.family);
    let is_aside = |line: &Line| ["--", "| "].iter().any(|start| line.code.trim_start().starts_with(start));
    let mut leading: Vec<&mut Line> = lines.iter_mut().filter(|line| !is_aside(line)).collect();
    for run in leading.chunk_by_mut(|a, b| family(a) == family(b)) {
        pad(run);
    }
    for run in lines.chunk_by_mut(|a, b| a.comment.is_some() && b.comment.is_some()) {
        let widest = run.iter().map(|line| width(&line.code)).max().unwrap_or(0).min(WIDTH);
        for Line { code, comment, .. } in run {
            comment.iter().for_each(|comment| *code = format!("{code:widest$} {comment}"));
        }
    }
    lines.into_iter().map(|line| line.code)
}
