//! Columns that can say that a person must not be contacted, whichever way round they are phrased.

use std::collections::BTreeSet;

use hil_columns::Loaded;
use hil_engine::Scanner;
use hil_lang::ast::{BinaryOp, Expr, ExprKind, Function, Statement, StatementKind};
use hil_lang::quote;
use itertools::Itertools;

use super::hints::words;
use crate::cells::Cells;
use crate::syntax::{any, binary, call, expr, list, name, statement, text, variable};

/// A column with more values than this is no flag and no status.
const MOST_VALUES: usize = 20;
const MOST_SPELLINGS: usize = 50 * MOST_VALUES;

const YES: &str =
    "true t yes y 1 1.0 -1 x on checked given granted agreed accepted all ✓ ja j wahr oui vrai si sí sim да 是";
const NO: &str = "false f no n 0 0.0 off unchecked not none never denied declined refused revoked withdrawn nein falsch non faux não нет 否";

/// A phrase fits a word of a name, or with `*` any part of the name run together.
const DEAD: &str = "*deceased *verstorben *decede *fallecid *overleden *passedaway";
const ALSO_DEAD: &str = "dead death died";
const ALIVE: &str = "alive living";
const REFUSES: &str =
    "*optout *optedout *unsubscri unsub *donot *suppress *abgemeldet *desinscri *desabonn dnc dnd dne dnm";
const ALSO_REFUSES: &str = "dont *blacklist *blocklist *sperre *widerspruch *goneaway tps mps";
const ALLOWS: &str = "*optin *optedin *consent *subscribe *contactable *mailable *newsletter *marketing *einwilligung *zustimmung \
                      *werbung gdpr mailing";
/// These count only together with a way of reaching someone.
const PERMITS: &str = "ok okay can may allow allows allowed accept accepts permit permitted permission wants receive receives send agreed";
const FORBIDS: &str = "no not never stop block blocked exclude excluded";
const CHANNELS: &str =
    "contact contacted email emails mail post call calls phone sms text fax promotions offers solicit";
const NEGATES: &str = "no not non never without withdrawn revoked denied declined refused exclude excluded kein keine";

/// What a column says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct OptOut {
    /// The answer that forbids, if the column is a flag.
    answer: Option<bool>,
    /// Its other values that forbid, such as `unsubscribed`.
    statuses: BTreeSet<String>,
    is_about_death: bool,
    channels: Vec<String>,
}

struct Phrase(Vec<String>);

impl Phrase {
    fn has(&self, known: &str) -> bool {
        known.split_whitespace().any(|known| match known.strip_prefix('*') {
            Some(part) => (0..self.0.len()).any(|start| {
                let rest = self.0[start..].concat();
                // A short part counts only where a word starts or ends: `adopting` is no `optin`.
                rest.starts_with(part) || self.0[start].ends_with(part) || part.len() > 6 && rest.contains(part)
            }),
            None => self.0.iter().any(|word| word == known),
        })
    }

    /// The answer to it that forbids.
    fn forbidding_answer(&self) -> Option<bool> {
        let is_about_contact = self.has(CHANNELS);
        if self.has("*donot dont *nocontact *nomail *noemail *nomarketing *nocall") {
            Some(true)
        } else if [DEAD, ALSO_DEAD, REFUSES, ALSO_REFUSES].iter().any(|known| self.has(known)) {
            Some(!self.has(NEGATES))
        } else if self.has(ALIVE) || self.has(ALLOWS) || is_about_contact && self.has(PERMITS) {
            Some(self.has(NEGATES) || self.has(FORBIDS))
        } else {
            (is_about_contact && self.has(FORBIDS)).then_some(true)
        }
    }
}

/// Trimmed and in lower case. `None` if there are too many.
fn few_values(cells: &Cells, scanner: &Scanner) -> Loaded<Option<BTreeSet<String>>> {
    let of = |cells: &Cells, scanner: &Scanner| {
        let batches: Option<Vec<_>> = cells.counts(MOST_SPELLINGS, scanner)?.into_iter().collect();
        let values =
            batches.map(|batches| batches.iter().flatten().map(|(text, _)| text.trim().to_lowercase()).collect());
        Loaded::Ok(values.filter(|values: &BTreeSet<String>| values.len() <= MOST_VALUES))
    };
    // The first batch settles most columns.
    let first = of(&Cells { chunks: cells.chunks[..1].to_vec() }, scanner)?;
    if first.is_none() || cells.chunks.len() == 1 { Ok(first) } else { of(cells, scanner) }
}

/// What an answer starts with, as `Yes (2021)` and `N - by phone` do. The rules have the same pattern.
const FIRST_WORD: &str = r"[^\s(,;:]+";

fn says(truth: bool, value: &str) -> bool {
    let first = value.split(|c: char| c.is_whitespace() || "(,;:".contains(c)).find(|word| !word.is_empty());
    first.is_some_and(|first| answers(truth).contains(first.to_lowercase().as_str()))
}

/// Whether many cells are answers, and those are not just the 0 and 1 among other counts.
fn is_flag(cells: &Cells, scanner: &Scanner) -> Loaded<bool> {
    let (mut filled, mut answered, mut has_words, mut has_counts) = (0, 0, false, false);
    for (text, count) in cells.counts(usize::MAX, scanner)?.iter().flatten().flatten() {
        let (is_answer, is_number) =
            (says(true, text) || says(false, text), text.starts_with(|c: char| c.is_ascii_digit()));
        (filled, answered) = (filled + count, answered + count * usize::from(is_answer));
        has_words |= is_answer && !is_number;
        has_counts |= is_number && (!is_answer || text.trim().contains(' '));
    }
    Ok(4 * answered >= filled && (has_words || !has_counts))
}

fn answers(truth: bool) -> impl Iterator<Item = &'static str> + Clone {
    if truth { YES } else { NO }.split(' ')
}

fn answer_function(truth: bool) -> &'static str {
    if truth { "says_yes" } else { "says_no" }
}

fn is_among<'a>(value: Expr, words: impl Iterator<Item = &'a str>) -> Expr {
    binary(value, BinaryOp::In, list(words.map(text)))
}

impl OptOut {
    pub fn of(name: &str, cells: &Cells, scanner: &Scanner) -> Loaded<Option<Self>> {
        if cells.chunks.is_empty() {
            return Ok(None);
        }
        let (name, values) = (Phrase(words(name)), few_values(cells, scanner)?.unwrap_or_default());
        let is_named = name.forbidding_answer().is_some();
        let forbids = |value: &&String| {
            let value = Phrase(words(value));
            // Elsewhere, `dead` and `no email` are as likely to be about a lead and a missing address.
            // And `do not use` marks a duplicate.
            let is_plain = value.has(DEAD) || value.has(REFUSES) && !value.has("use") || is_named || name.has("vital");
            value.0.len() <= 4 && is_plain && (value.forbidding_answer() == Some(true) || is_named && value.has("out"))
        };
        let statuses: BTreeSet<String> = values.iter().filter(forbids).cloned().collect();
        let answer = if is_named && is_flag(cells, scanner)? { name.forbidding_answer() } else { None };
        let is_about_death = [DEAD, ALSO_DEAD, ALIVE].iter().any(|known| name.has(known));
        let channels = name.0.into_iter().filter(|word| CHANNELS.split(' ').skip(2).contains(word.as_str())).collect();
        Ok((answer.is_some() || !statuses.is_empty()).then_some(Self { answer, statuses, is_about_death, channels }))
    }

    /// Whether the answers of two columns with other names mean the same, so that they may be one.
    pub fn is_alike(a: Option<&Self>, b: Option<&Self>) -> bool {
        let meaning = |own: Option<&Self>| {
            own.and_then(|opt_out| Some((opt_out.answer?, opt_out.is_about_death, opt_out.channels.clone())))
        };
        meaning(a) == meaning(b)
    }

    /// Whether two flags may ask about the same thing, the same way round or not.
    pub fn overlaps(&self, other: &Self) -> bool {
        let shares_a_channel = self.channels.is_empty()
            || other.channels.is_empty()
            || self.channels.iter().any(|channel| other.channels.contains(channel));
        self.is_flag() && other.is_flag() && self.is_about_death == other.is_about_death && shares_a_channel
    }

    /// Of the columns that are fused as one.
    pub fn united<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        parts.into_iter().cloned().reduce(|mut all, mut other| {
            all.statuses.append(&mut other.statuses);
            Self { answer: all.answer.or(other.answer), ..all }
        })
    }

    pub fn forbids(&self, value: &str) -> bool {
        self.answer.is_some_and(|truth| says(truth, value)) || self.statuses.contains(value)
    }

    /// The resolution functions that keep such a value of `column`; or failing that, one that does not plainly permit.
    pub fn resolvers(&self, column: &Expr) -> Vec<Expr> {
        let says = |truth| call(answer_function(truth), [column.clone()]);
        let status = call("lower", [call("trim", [column.clone()])]);
        let status = (!self.statuses.is_empty()).then(|| is_among(status, self.statuses.iter().map(String::as_str)));
        let forbids = any(self.answer.map(says).into_iter().chain(status));
        let may_forbid = self.answer.map(|truth| expr(ExprKind::Not(Box::new(says(!truth)))));
        [forbids].into_iter().chain(may_forbid).map(|condition| call("choose_where", [condition])).collect()
    }

    pub fn is_flag(&self) -> bool {
        self.answer.is_some()
    }

    /// The functions that the resolvers of `opt_outs` call.
    pub fn definitions<'a>(opt_outs: impl IntoIterator<Item = &'a Self>) -> Vec<Statement> {
        let define = |truth: bool| {
            let body =
                is_among(call("regex_extract", [call("lower", [variable("x")]), text(FIRST_WORD)]), answers(truth));
            statement(StatementKind::Define(Function {
                name: name(answer_function(truth)),
                parameters: vec![name("x")],
                body,
            }))
        };
        if opt_outs.into_iter().any(|opt_out| opt_out.answer.is_some()) {
            [true, false].map(define).into()
        } else {
            Vec::new()
        }
    }

    /// For a summary: what survives from any record.
    pub fn description(&self) -> String {
        let answer = self.answer.map(|truth| if truth { "yes" } else { "no" });
        answer.into_iter().chain(self.statuses.iter().map(String::as_str)).map(quote::text).join(" or ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_says_which_answer_forbids() {
        let forbidding = |name: &str| Phrase(words(name)).forbidding_answer();
        for name in [
            "opt_out",
            "HasOptedOutOfEmail",
            "DoNotCall",
            "donotemail",
            "Unsubscribed",
            "is_deceased",
            "no_marketing",
            "DNC",
            "consent_withdrawn",
            "Email Blocked",
            "Werbesperre",
            "not contactable",
        ] {
            assert_eq!(forbidding(name), Some(true), "{name}");
        }
        for name in [
            "opt_in",
            "marketing_consent",
            "OK to email",
            "Accepts Marketing",
            "subscribed",
            "is_alive",
            "not_deceased",
            "can_call",
        ] {
            assert_eq!(forbidding(name), Some(false), "{name}");
        }
        for name in ["active", "is_vip", "adopting", "email_verified", "deadline", "can_drive"] {
            assert_eq!(forbidding(name), None, "{name}");
        }
    }
}
