//! The text of a copybook, as a list of its entries.

use std::iter::Peekable;
use std::sync::LazyLock;
use std::vec::IntoIter;

use regex::Regex;

use super::field::{Sign, Usage};
use crate::text::lines;
use crate::{Error, Result};

/// The last column of a line that counts, in the layout of punched cards.
const MARGIN: usize = 72;

#[derive(Default)]
pub(super) struct Entry {
    pub line: usize,
    pub level: u8,
    /// `None` for a filler.
    pub name: Option<String>,
    pub picture: Option<String>,
    pub usage: Option<Usage>,
    pub sign: Option<Sign>,
    /// The most times, and the field that says how many.
    pub occurs: Option<(usize, Option<String>)>,
    pub redefines: Option<String>,
}

impl Entry {
    pub fn fault(&self, message: impl std::fmt::Display) -> Error {
        Error::new(message).at(format!("line {}", self.line))
    }
}

/// A line without its comment, its sequence number and what stands past the margin.
fn code(line: &str) -> &str {
    static SEQUENCED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?: {6}|[0-9 ]{0,2}[0-9]{4,6}|[A-Za-z]\w{3}[0-9]{2})(?:[ */-]|$)").expect("it is valid")
    });
    let is_card = SEQUENCED.find(line).is_some_and(|start| start.len() == 7 || line.len() == 6);
    let mut code = line;
    if is_card {
        let (kept, tail) = line.split_at(line.char_indices().nth(MARGIN).map_or(line.len(), |(end, _)| end));
        // A line that merely runs long has more there than one word, or ends an entry.
        let is_label = tail.len() <= 8 && !tail.trim().contains([' ', '.']) && kept.ends_with([' ', '.']);
        code = if is_label { &kept[6..] } else { &line[6..] };
        code = if code.starts_with('/') { "" } else { code.strip_prefix('-').unwrap_or(code) };
    }
    if code.trim_start().starts_with('*') { "" } else { code.split(" *>").next().unwrap_or_default() }
}

pub(super) fn parse(text: &str) -> Result<Vec<Entry>> {
    // A literal may go on in the next line, where it opens again.
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?:'[^']*'?|"[^"]*"?|[^\s'"])+"#).expect("it is valid"));
    let (mut entries, mut words, mut first_line) = (Vec::new(), Vec::new(), 0);
    for (line, text) in (1..).zip(lines(text.trim_end_matches('\x1a'))) {
        for word in WORD.find_iter(code(text)).map(|word| word.as_str()) {
            first_line = if words.is_empty() { line } else { first_line };
            let is_open =
                ['\'', '"'].iter().any(|&quote| word.starts_with(quote) && word.matches(quote).count() % 2 == 1);
            let ends = word.ends_with('.') && !is_open;
            let bare = word.strip_suffix(['.', ',', ';']).unwrap_or(word);
            if !["", "EJECT", "SKIP1", "SKIP2", "SKIP3"].iter().any(|noise| bare.eq_ignore_ascii_case(noise)) {
                words.push(bare);
            }
            if ends && !words.is_empty() {
                entries.extend(entry(std::mem::take(&mut words), first_line)?);
            }
        }
    }
    if !words.is_empty() {
        entries.extend(entry(words, first_line)?);
    }
    Ok(entries)
}

struct Words<'a>(Peekable<IntoIter<&'a str>>);

impl<'a> Words<'a> {
    /// Takes the next word if it is one of these.
    fn take(&mut self, choices: &[&str]) -> bool {
        self.0.next_if(|word| choices.iter().any(|choice| word.eq_ignore_ascii_case(choice))).is_some()
    }

    /// The next word, unless it starts a clause or, as a level number after a missing full stop does, an entry.
    fn name(&mut self) -> Option<&'a str> {
        const CLAUSES: &str = "PIC PICTURE USAGE OCCURS REDEFINES VALUE VALUES SIGN LEADING TRAILING JUST JUSTIFIED \
            BLANK SYNC SYNCHRONIZED ASCENDING DESCENDING INDEXED DEPENDING GLOBAL EXTERNAL POINTER INDEX NATIONAL";
        self.0.next_if(|word| {
            let word = word.to_ascii_uppercase();
            !CLAUSES.split(' ').any(|clause| clause == word)
                && Usage::named(&word).is_none()
                && word.parse::<u8>().is_err()
        })
    }

    fn count(&mut self) -> Option<usize> {
        self.0.next()?.parse().ok()
    }
}

/// `None` for one that takes no room.
fn entry(words: Vec<&str>, line: usize) -> Result<Option<Entry>> {
    let (mut entry, first) = (Entry { line, ..Entry::default() }, words[0]);
    let mut words = Words(words.into_iter().peekable());
    entry.level = match words.count() {
        Some(66 | 78 | 88) => return Ok(None),
        Some(77) => 1,
        Some(level @ 1..=49) => level as u8,
        _ => {
            let error = entry.fault(format!("an entry starts with a level number, and not with `{first}`"));
            return Err(error.hint("a copybook has lines such as `05 NAME PIC X(20).`; put in what a `COPY` names"));
        }
    };
    entry.name = words.name().filter(|name| !name.eq_ignore_ascii_case("FILLER")).map(str::to_owned);
    while let Some(word) = words.0.next() {
        if clause(&word.to_ascii_uppercase(), &mut words, &mut entry).is_none() {
            let error = entry.fault(format!("`{word}` cannot be read here"));
            return Err(error.hint("an entry ends in a full stop; `SYNC`, `NATIONAL` and pointers are not supported"));
        }
    }
    Ok(Some(entry))
}

fn clause(keyword: &str, words: &mut Words, entry: &mut Entry) -> Option<()> {
    words.take(&["IS", "ARE"]);
    match keyword {
        "PIC" | "PICTURE" if entry.picture.is_none() => entry.picture = Some(words.0.next()?.to_ascii_uppercase()),
        "REDEFINES" => entry.redefines = Some(words.name()?.to_owned()),
        "OCCURS" => {
            let least = words.count()?;
            entry.occurs = Some((if words.take(&["TO"]) { words.count()? } else { least }, None));
            words.take(&["TIMES"]);
        }
        "DEPENDING" => {
            words.take(&["ON"]);
            entry.occurs.as_mut()?.1 = Some(words.name()?.to_owned());
            while words.take(&["OF", "IN"]) {
                words.name()?;
            }
        }
        "LEADING" | "TRAILING" => {
            entry.sign = Some(Sign { leads: keyword == "LEADING", is_separate: words.take(&["SEPARATE"]) });
            words.take(&["CHARACTER"]);
        }
        "VALUE" | "VALUES" => {
            words.take(&["ALL"]);
            words.0.next()?;
            while words.0.next_if(|word| word.starts_with(['\'', '"'])).is_some() {}
        }
        "ASCENDING" | "DESCENDING" | "INDEXED" => while words.name().is_some() {},
        "BLANK" => while words.take(&["WHEN", "ZERO", "ZEROS", "ZEROES"]) {},
        "JUST" | "JUSTIFIED" => drop(words.take(&["RIGHT"])),
        "USAGE" | "SIGN" | "GLOBAL" | "EXTERNAL" => {}
        _ => entry.usage = Some(Usage::named(keyword)?),
    }
    Some(())
}
