//! Measures from sequence alignment.

/// Gotoh (1982). A changed character costs 1; a gap costs 1 for its first character and 0.5 for each further one.
pub(super) fn affine_gap(a: &str, b: &str) -> f64 {
    const OPEN: f64 = 1.0;
    const EXTEND: f64 = 0.5;
    let gap = |length: usize| if length == 0 { 0.0 } else { OPEN + EXTEND * (length - 1) as f64 };
    let b: Vec<char> = b.chars().collect();
    let mut best: Vec<f64> = (0..=b.len()).map(gap).collect();
    let mut gap_in_b = vec![f64::INFINITY; b.len() + 1];
    for (row, a_char) in a.chars().enumerate() {
        let mut diagonal = std::mem::replace(&mut best[0], gap(row + 1));
        let mut gap_in_a = f64::INFINITY;
        for column in 1..=b.len() {
            gap_in_b[column] = (gap_in_b[column] + EXTEND).min(best[column] + OPEN);
            gap_in_a = (gap_in_a + EXTEND).min(best[column - 1] + OPEN);
            let aligned = diagonal + f64::from(a_char != b[column - 1]);
            diagonal = std::mem::replace(&mut best[column], aligned.min(gap_in_a).min(gap_in_b[column]));
        }
    }
    best[b.len()]
}

/// The best local alignment, at +1 for an equal character and -1 for a changed or skipped one, over the shorter length.
pub(super) fn smith_waterman(a: &str, b: &str) -> f64 {
    let b: Vec<char> = b.chars().collect();
    let mut scores = vec![0_i32; b.len() + 1];
    let mut best = 0;
    for a_char in a.chars() {
        let mut diagonal = 0;
        for column in 1..=b.len() {
            let aligned = diagonal + if a_char == b[column - 1] { 1 } else { -1 };
            let score = aligned.max(scores[column] - 1).max(scores[column - 1] - 1).max(0);
            diagonal = std::mem::replace(&mut scores[column], score);
            best = best.max(score);
        }
    }
    f64::from(best) / a.chars().count().min(b.len()).max(1) as f64
}
