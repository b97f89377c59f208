//! Finding a record, however it is spelt.

use hil_master_data::RecordId;
use hil_matcher::text::normalize;
use hil_workbench::clusters::Clusters;
use itertools::Itertools;
use rayon::prelude::*;

/// The national and the international form of a phone number share so many digits at the end. It has that many at least.
const PHONE_DIGITS: usize = 9;
const FEWEST_PHONE_DIGITS: usize = 7;

/// A shorter word must be spelt right.
const SHORTEST_MISSPELT: usize = 4;

fn digits(text: &str) -> String {
    text.chars().filter(char::is_ascii_digit).collect()
}

/// Without case, accents and punctuation; then in Latin letters; and then its digits, if they could be a phone number.
fn searchable(value: &str, out: &mut String) {
    let (latin, digits) = (Some(value).filter(|text| !text.is_ascii()).map(any_ascii::any_ascii), digits(value));
    for spelling in [Some(value), latin.as_deref(), Some(&*digits).filter(|digits| digits.len() >= FEWEST_PHONE_DIGITS)]
    {
        spelling.into_iter().for_each(|spelling| normalize(spelling, out));
        out.push(' ');
    }
}

fn is_near(word: &str, other: &str) -> bool {
    let is_wordy =
        word.chars().count() >= SHORTEST_MISSPELT && !word.contains(|character: char| character.is_ascii_digit());
    is_wordy && word.len().abs_diff(other.len()) <= 2 && strsim::osa_distance(word, other) <= 1
}

pub(super) fn searchable_row(clusters: &Clusters, row: usize) -> String {
    let mut text = String::new();
    clusters.values(row).for_each(|value| searchable(value, &mut text));
    text
}

/// What a query says, if it is an entity's id.
pub(super) fn as_id(query: &str) -> String {
    query.trim().to_lowercase().trim_start_matches("entity").trim_start_matches([' ', '#']).to_owned()
}

/// A row of each entity that the query names, and then of each with a record that has all its words. If there is
/// none, each word may have one wrong letter. `texts` has each row as [`searchable_row`] gives it.
pub(super) fn search(clusters: &Clusters, texts: &[String], query: &str) -> Vec<usize> {
    let query = query.trim();
    let find = |holds: &(dyn Fn(&str) -> bool + Sync)| -> Vec<usize> {
        texts.par_iter().positions(|text| holds(text)).filter(|&row| clusters.is_current(row)).collect()
    };

    let (mut words, digits) = (String::new(), digits(query));
    normalize(query, &mut words);
    let is_phone = digits.len() >= FEWEST_PHONE_DIGITS && !query.contains(char::is_alphabetic);
    let (phone, words) = (&digits[digits.len().saturating_sub(PHONE_DIGITS)..], words.split_whitespace().collect_vec());
    let mut found = find(&|text| is_phone && text.contains(phone));
    if found.is_empty() {
        found = find(&|text| !words.is_empty() && words.iter().all(|word| text.contains(word)));
    }
    // Whole words are the better match.
    found.sort_by_cached_key(|&row| {
        words.iter().filter(|word| !texts[row].split(' ').any(|other| other == **word)).count()
    });
    if found.is_empty() && !words.is_empty() {
        found = find(&|text| {
            words.iter().all(|word| text.contains(word) || text.split(' ').any(|other| is_near(word, other)))
        });
    }

    let names = query.match_indices(':').map(|(place, _)| RecordId::new(&query[..place], &query[place + 1..]));
    let named = names.filter_map(|name| clusters.rows.get(&name).copied()).chain(clusters.find_entity(&as_id(query)));
    named.chain(found).unique_by(|&row| clusters.entities[row]).collect()
}
