//! MinHash signatures in bands, which texts with many 3-grams in common are likely to share.

use hil_model::mix;

pub const MOST_BANDS: usize = 64;

/// Two texts with the Jaccard similarity `j` share a band with the chance `j³`.
const BAND_ROWS: usize = 3;

/// One odd multiplier for each hash function. Stores keep the bands, so these must never change.
pub struct MinHasher {
    multipliers: Vec<u32>,
    least: Vec<u32>,
}

impl MinHasher {
    pub fn new(bands: usize) -> Self {
        let multipliers: Vec<u32> = (1..=(bands * BAND_ROWS) as u64).map(|place| mix(place) as u32 | 1).collect();
        Self { least: vec![0; multipliers.len()], multipliers }
    }

    /// Of normalized text. One without words has none.
    pub fn bands(&mut self, text: &str) -> impl Iterator<Item = u64> {
        self.least.fill(u32::MAX);
        for word in text.split_whitespace() {
            // The last three characters, of 21 bits each.
            let mut gram = u64::from(b' ');
            for (place, character) in word.chars().chain([' ']).enumerate() {
                gram = (gram << 21 | u64::from(character)) & (u64::MAX >> 1);
                if place > 0 {
                    self.add(mix(gram) as u32);
                }
            }
        }
        let rows = if text.trim().is_empty() { &[] } else { &self.least[..] };
        let band = |(rows, band): (&[u32], u64)| rows.iter().fold(mix(band), |hash, &row| mix(hash ^ u64::from(row)));
        rows.chunks(BAND_ROWS).zip(1..).map(band)
    }

    /// It has no branch, so that the compiler uses vector instructions.
    fn add(&mut self, gram: u32) {
        for (least, multiplier) in self.least.iter_mut().zip(&self.multipliers) {
            *least = gram.wrapping_mul(*multiplier).min(*least);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shared_bands(a: &str, b: &str) -> usize {
        let mut hasher = MinHasher::new(MOST_BANDS);
        let first: Vec<u64> = hasher.bands(a).collect();
        hasher.bands(b).zip(first).filter(|(a, b)| a == b).count()
    }

    #[test]
    fn bands_are_shared_as_often_as_the_cube_of_the_similarity() {
        // A word of one character is one 3-gram.
        let text =
            |start: u32| (start..start + 30).filter_map(char::from_u32).flat_map(|own| [own, ' ']).collect::<String>();
        for (shift, similarity) in [(0, 1.0_f64), (5, 25.0 / 35.0), (10, 0.5), (30, 0.0)] {
            let starts = (0..100).map(|trial| 0x4e00 + 60 * trial);
            let shared: usize = starts.map(|start| shared_bands(&text(start), &text(start + shift))).sum();
            let share = shared as f64 / (100 * MOST_BANDS) as f64;
            assert!((share - similarity.powi(3)).abs() < 0.025, "{share} at {similarity}");
        }
    }

    #[test]
    fn word_order_does_not_count_and_no_words_give_no_bands() {
        assert_eq!(shared_bands("ada quill leeds", "leeds quill ada"), MOST_BANDS);
        assert_eq!(shared_bands(" ", " "), 0);
    }
}
