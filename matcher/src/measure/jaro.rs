//! Jaro's similarity, with Winkler's bonus for a common prefix.

use super::Text;
use super::edit::positions;

pub(super) fn common_prefix(a: Text, b: Text) -> usize {
    a.text.chars().zip(b.text.chars()).take(4).take_while(|(a, b)| a == b).count()
}

/// The similarity, or an upper bound on it that is already under `cutoff`.
pub(super) fn similarity(a: Text, b: Text, prefix: usize, cutoff: f64) -> f64 {
    const ROUNDING: f64 = 1e-12;
    if a.length == 0 || b.length == 0 {
        return f64::from(a.length == b.length);
    }
    let boost = |jaro: f64| if jaro > 0.7 { jaro + 0.1 * prefix as f64 * (1.0 - jaro) } else { jaro };
    let most_matches = (a.length - a.unshared(b)).min(b.length - b.unshared(a));
    let bound = boost(formula(most_matches, 0, a.length, b.length));
    if bound + ROUNDING < cutoff {
        return bound;
    }
    boost(match (a.short_ascii(), b.short_ascii()) {
        (Some(a), Some(b)) => bit_parallel(a, b),
        _ => strsim::jaro(a.text, b.text),
    })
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
