//! Jaro's similarity, with Winkler's bonus for a common prefix.

use super::edit::positions;
use super::{Outline, Text};

pub(super) const LONGEST_PREFIX: usize = 4;

pub(super) fn common_prefix(a: Text, b: Text) -> usize {
    match (a.short_ascii(), b.short_ascii()) {
        (Some(a), Some(b)) => a.iter().zip(b).take(LONGEST_PREFIX).take_while(|(a, b)| a == b).count(),
        _ => a.text.chars().zip(b.text.chars()).take(LONGEST_PREFIX).take_while(|(a, b)| a == b).count(),
    }
}

#[inline]
fn boost(jaro: f64, prefix: usize) -> f64 {
    if jaro > 0.7 { jaro + 0.1 * prefix as f64 * (1.0 - jaro) } else { jaro }
}

/// An upper bound on the similarity, if that is under `cutoff`.
#[inline]
pub(super) fn dismissal(a: Outline, b: Outline, prefix: usize, cutoff: f64) -> Option<f64> {
    const ROUNDING: f64 = 1e-12;
    let most_matches = (a.length - a.unshared(b)).min(b.length - b.unshared(a));
    let share = (most_matches * (a.length + b.length)) as f64 / (a.length * b.length) as f64;
    // With an empty text it is NaN, and dismisses nothing.
    Some(boost((share + 1.0) * (1.0 / 3.0) + ROUNDING, prefix)).filter(|&bound| bound < cutoff)
}

/// The similarity, or an upper bound on it that is already under `cutoff`.
pub(super) fn similarity(a: Text, b: Text, prefix: usize, cutoff: f64) -> f64 {
    if a.length() == 0 || b.length() == 0 {
        return f64::from(a.length() == b.length());
    }
    if let Some(bound) = dismissal(a.outline, b.outline, prefix, cutoff) {
        return bound;
    }
    let jaro = match (a.short_ascii(), b.short_ascii()) {
        (Some(a), Some(b)) => bit_parallel(a, b),
        _ => strsim::jaro(a.text, b.text),
    };
    boost(jaro, prefix)
}

fn formula(matches: usize, transpositions: usize, a_length: usize, b_length: usize) -> f64 {
    if matches == 0 {
        return 0.0;
    }
    let matched = matches as f64;
    (matched / a_length as f64 + matched / b_length as f64 + (matches - transpositions) as f64 / matched) / 3.0
}

fn bit_parallel(a: &[u8], b: &[u8]) -> f64 {
    let reach = (a.len().max(b.len()) / 2).saturating_sub(1);
    let positions = positions(b);
    let (mut a_matched, mut b_matched) = (0_u64, 0_u64);
    let mut window = (1_u64 << (reach + 1)) - 1;
    for (place, &byte) in a.iter().enumerate() {
        let free = positions[usize::from(byte & 127)] & window & !b_matched;
        b_matched |= free & free.wrapping_neg();
        a_matched |= u64::from(free != 0) << place;
        window = window << 1 | u64::from(place < reach);
    }
    let matches = a_matched.count_ones() as usize;
    let mut out_of_order = 0;
    while a_matched != 0 {
        out_of_order += usize::from(a[a_matched.trailing_zeros() as usize] != b[b_matched.trailing_zeros() as usize]);
        a_matched &= a_matched - 1;
        b_matched &= b_matched - 1;
    }
    formula(matches, out_of_order / 2, a.len(), b.len())
}
