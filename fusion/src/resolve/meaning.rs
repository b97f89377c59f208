//! The functions that judge a group's values by what they mean.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::cells::Cells;
use crate::spelling::{is_short_for, is_typo};

/// A value is weighed against so many of the best supported, so that a large group takes linear time.
const MOST_RIVALS: usize = 32;

/// A row with no meaning stands for its value.
#[derive(Clone, Copy)]
pub(super) struct Meanings<'a> {
    pub meanings: &'a Cells,
    pub values: &'a Cells,
}

/// The rows of a group that have one meaning.
struct Claim<'a> {
    text: &'a str,
    rows: usize,
    first_row: u32,
}

impl<'a> Meanings<'a> {
    pub fn get(&self, row: u32) -> Option<&'a [u8]> {
        self.meanings.get(row).or_else(|| self.values.get(row))
    }

    #[inline]
    pub fn are_equal(&self, a: u32, b: u32) -> bool {
        match (self.meanings.is_present(a), self.meanings.is_present(b)) {
            (true, true) => self.meanings.are_equal(a, b),
            (false, false) => self.values.are_equal(a, b),
            _ => self.get(a) == self.get(b),
        }
    }

    pub fn agree(&self, rows: &[u32]) -> bool {
        rows.iter().skip(1).all(|&row| self.are_equal(rows[0], row))
    }

    /// The best supported first.
    fn claims(&self, rows: &[u32]) -> Vec<Claim<'a>> {
        let texts = rows
            .iter()
            .filter(|&&row| self.values.is_present(row))
            .filter_map(|&row| Some((self.meanings.text(row)?, row)));
        let texts = texts.sorted_by_key(|&(text, _)| text).collect_vec();
        let claims =
            texts.chunk_by(|a, b| a.0 == b.0).map(|run| Claim { text: run[0].0, rows: run.len(), first_row: run[0].1 });
        claims.sorted_by_key(|claim| Reverse(claim.rows)).collect()
    }

    /// Drops the candidates whose meaning `loses` to another among `rows`, unless that leaves none.
    fn drop_losers(&self, rows: &[u32], candidates: &mut Vec<u32>, loses: impl Fn(&Claim, &Claim) -> bool) {
        if self.agree(candidates) {
            return;
        }
        let claims = self.claims(rows);
        let rivals = &claims[..claims.len().min(MOST_RIVALS)];
        let losers =
            claims.iter().filter(|claim| rivals.iter().any(|rival| rival.text != claim.text && loses(claim, rival)));
        let losers = losers.map(|claim| claim.text).sorted_unstable().collect_vec();
        let stands = |row: &u32| self.meanings.text(*row).is_none_or(|text| losers.binary_search(&text).is_err());
        if candidates.iter().any(stands) {
            candidates.retain(stands);
        }
    }

    /// Support is the number of rows, and one more for the value of which `context` has more. `prior` settles ties.
    pub fn drop_typos(&self, rows: &[u32], candidates: &mut Vec<u32>, context: Option<&Cells>, prior: Option<&Cells>) {
        let contexts = || rows.iter().take(MOST_RIVALS).filter_map(|&row| context?.text(row));
        let mentioned = |text: &str| {
            text.split(' ').filter(|word| contexts().any(|context| context.contains(word))).map(str::len).sum::<usize>()
        };
        let support = |claim: &Claim, other: &Claim| {
            (
                claim.rows + usize::from(mentioned(claim.text) > mentioned(other.text)),
                prior.and_then(|prior| prior.get(claim.first_row)),
            )
        };
        // One record that gives both, as two numbers of one office, means both.
        let are_both_given =
            |texts: [&str; 2]| contexts().any(|context| texts.iter().all(|text| context.split(' ').contains(text)));
        self.drop_losers(rows, candidates, |claim, rival| {
            is_typo(claim.text, rival.text)
                && support(claim, rival) < support(rival, claim)
                && !are_both_given([claim.text, rival.text])
        });
    }

    /// Each meaning is two texts with a tab between them. One order always wins, so that two columns agree on it.
    pub fn drop_swaps(&self, rows: &[u32], candidates: &mut Vec<u32>, prior: Option<&Cells>) {
        let support = |claim: &Claim| (claim.rows, prior.and_then(|prior| prior.get(claim.first_row)));
        self.drop_losers(rows, candidates, |claim, rival| {
            claim.text.split('\t').eq(rival.text.rsplit('\t'))
                && (support(claim), claim.text) < (support(rival), rival.text)
        });
    }

    /// `forms` has words that a value can also be short for.
    pub fn drop_short_forms(&self, candidates: &mut Vec<u32>, forms: Option<&Cells>) {
        self.drop_losers(&candidates.clone(), candidates, |claim, rival| {
            let forms = forms.and_then(|forms| forms.text(claim.first_row)).unwrap_or_default();
            let is_listed = claim.text.len() < rival.text.len()
                && rival
                    .text
                    .split(' ')
                    .next()
                    .is_some_and(|word| word != claim.text && forms.split(' ').contains(&word));
            is_listed || is_short_for(claim.text, rival.text)
        });
    }

    /// The `candidates` become all of `before` that mean the same as one of them.
    pub fn restore(&self, before: Vec<u32>, candidates: &mut Vec<u32>) {
        let standing = candidates.iter().map(|&row| self.get(row)).sorted_unstable().dedup().collect_vec();
        *candidates = before;
        candidates.retain(|&row| standing.binary_search(&self.get(row)).is_ok());
    }
}
