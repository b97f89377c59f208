//! Edit distances.

use super::Text;

/// Holds with or without transpositions: one edit removes at most one character and adds at most one.
pub(super) fn lower_bound(a: Text, b: Text) -> usize {
    a.length.abs_diff(b.length).max(a.unshared(b)).max(b.unshared(a))
}

pub(super) fn levenshtein(a: Text, b: Text) -> usize {
    match (a.short_ascii(), b.short_ascii()) {
        (Some(a), Some(b)) => bit_parallel(a, b),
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

/// Myers (1999): one column of the edit table per step, held as bit vectors of its rises and falls.
fn bit_parallel(a: &[u8], b: &[u8]) -> usize {
    if a.is_empty() {
        return b.len();
    }
    let positions = positions(a);
    let last = 1_u64 << (a.len() - 1);
    let (mut rises, mut falls, mut distance) = (u64::MAX, 0_u64, a.len());
    for &byte in b {
        let equal = positions[usize::from(byte & 127)];
        let diagonal = (((equal & rises).wrapping_add(rises)) ^ rises) | equal | falls;
        let across_rises = falls | !(diagonal | rises);
        let across_falls = diagonal & rises;
        distance = distance + usize::from(across_rises & last != 0) - usize::from(across_falls & last != 0);
        let across_rises = across_rises << 1 | 1;
        rises = across_falls << 1 | !(diagonal | across_rises);
        falls = across_rises & diagonal;
    }
    distance
}

/// The unrestricted distance, or a lower bound on it that is already over `cutoff`.
pub(super) fn damerau_levenshtein(a: Text, b: Text, cutoff: f64) -> usize {
    // A transposition saves at most one of two plain edits.
    let plain = levenshtein(a, b);
    let fewest = plain.div_ceil(2);
    if plain <= 1 || fewest as f64 > cutoff {
        return fewest;
    }
    rapidfuzz::distance::damerau_levenshtein::distance(a.text.chars(), b.text.chars())
}

/// What one text has past the end of the other counts as different.
pub(super) fn hamming(a: Text, b: Text) -> usize {
    a.text.chars().zip(b.text.chars()).filter(|(a, b)| a != b).count() + a.length.abs_diff(b.length)
}
