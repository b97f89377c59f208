//! Edit distances.

use super::{Outline, Text};

/// Holds with or without transpositions: one edit removes at most one character and adds at most one.
#[inline]
pub(super) fn lower_bound(a: Outline, b: Outline) -> usize {
    a.length.abs_diff(b.length).max(a.unshared(b)).max(b.unshared(a))
}

#[inline]
pub(super) fn similarity(edits: f64, a: Outline, b: Outline) -> f64 {
    1.0 - edits / a.length.max(b.length).max(1) as f64
}

pub(super) fn levenshtein(a: Text, b: Text) -> usize {
    match (a.short_ascii(), b.short_ascii()) {
        (Some(a), Some(b)) => bit_parallel(differing(a, b), false),
        _ => rapidfuzz::distance::levenshtein::distance(a.text.chars(), b.text.chars()),
    }
}

/// For each ASCII character, a bit for each place where `text` has it.
pub(super) fn positions(text: &[u8]) -> [u64; 128] {
    let mut positions = [0; 128];
    for (place, &byte) in text.iter().enumerate() {
        positions[usize::from(byte & 127)] |= 1 << place;
    }
    positions
}

/// Without their common start and end, which no edit needs to touch.
fn differing<'a>(a: &'a [u8], b: &'a [u8]) -> (&'a [u8], &'a [u8]) {
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[start..], &b[start..]);
    let end = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
    (&a[..a.len() - end], &b[..b.len() - end])
}

/// Myers (1999): one column of the edit table per step, held as bit vectors of its rises and falls. With `swaps`, by
/// Hyyrö (2003), two neighbours may trade places in one edit, if nothing else is done to them.
#[inline]
fn bit_parallel((a, b): (&[u8], &[u8]), swaps: bool) -> usize {
    if a.is_empty() || b.is_empty() || a.len() + b.len() == 2 {
        return a.len().max(b.len());
    }
    let positions = positions(a);
    let last = 1_u64 << (a.len() - 1);
    let (mut rises, mut falls, mut distance) = (u64::MAX, 0_u64, a.len());
    let (mut diagonal, mut was_equal) = (0_u64, 0_u64);
    for &byte in b {
        let equal = positions[usize::from(byte & 127)];
        let swapped = if swaps { (!diagonal & equal) << 1 & was_equal } else { 0 };
        diagonal = (((equal & rises).wrapping_add(rises)) ^ rises) | equal | falls | swapped;
        let across_rises = falls | !(diagonal | rises);
        let across_falls = diagonal & rises;
        distance = distance + usize::from(across_rises & last != 0) - usize::from(across_falls & last != 0);
        let across_rises = across_rises << 1 | 1;
        rises = across_falls << 1 | !(diagonal | across_rises);
        falls = across_rises & diagonal;
        was_equal = equal;
    }
    distance
}

/// The unrestricted distance, or a lower bound on it that is already over `cutoff`.
pub(super) fn damerau_levenshtein(a: Text, b: Text, cutoff: f64) -> usize {
    let (Some(a), Some(b)) = (a.short_ascii(), b.short_ascii()) else {
        // A transposition saves at most one of two plain edits.
        let fewest = levenshtein(a, b).div_ceil(2);
        let exact = || rapidfuzz::distance::damerau_levenshtein::distance(a.text.chars(), b.text.chars());
        return if fewest as f64 > cutoff { fewest } else { exact() };
    };
    // Editing between two swapped characters saves one edit of three at most.
    let (a, b) = differing(a, b);
    let restricted = bit_parallel((a, b), true);
    let fewest = restricted - restricted / 3;
    if fewest == restricted || fewest as f64 > cutoff {
        return fewest;
    }
    rapidfuzz::distance::damerau_levenshtein::distance(a.iter().copied(), b.iter().copied())
}

/// What one text has past the end of the other counts as different.
pub(super) fn hamming(a: Text, b: Text) -> usize {
    a.text.chars().zip(b.text.chars()).filter(|(a, b)| a != b).count() + a.length().abs_diff(b.length())
}
