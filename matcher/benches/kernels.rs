//! The text kernels beside `strsim`, on pairs that are alike and on pairs that are not.
//!
//! cargo bench -p hil-matcher

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use hil_matcher::measure::{Text, TextMeasure};
use hil_matcher::text::normalize;
use xxhash_rust::xxh3::xxh3_64;

const PAIRS: usize = 1000;

type Reference = fn(&str, &str) -> f64;

/// Each with a usual cutoff.
const MEASURES: [(TextMeasure, f64, Reference); 3] = [
    (TextMeasure::Levenshtein, 2.0, |a, b| strsim::levenshtein(a, b) as f64),
    (TextMeasure::DamerauLevenshtein, 2.0, |a, b| strsim::damerau_levenshtein(a, b) as f64),
    (TextMeasure::JaroWinkler, 0.9, strsim::jaro_winkler),
];

fn word(seed: usize, length: usize) -> String {
    let letter = |place: usize| char::from(b'a' + (xxh3_64(&(seed * 100 + place).to_le_bytes()) % 26) as u8);
    (0..length).map(letter).collect()
}

fn mistyped(word: &str) -> String {
    let mut letters: Vec<char> = word.chars().collect();
    letters.swap(2, 3);
    letters.into_iter().collect()
}

fn measures(criterion: &mut Criterion) {
    for (kind, length, are_alike) in
        [("unlike names", 7, false), ("mistyped names", 7, true), ("mistyped addresses", 28, true)]
    {
        let other = |seed| if are_alike { mistyped(&word(seed, length)) } else { word(seed + PAIRS, length) };
        let words: Vec<(String, String)> = (0..PAIRS).map(|seed| (word(seed, length), other(seed))).collect();
        // The matcher makes these once for each distinct value.
        let texts: Vec<(Text, Text)> = words.iter().map(|(a, b)| (Text::new(a), Text::new(b))).collect();
        for (measure, cutoff, reference) in MEASURES {
            let mut group = criterion.benchmark_group(format!("{measure:?}/{kind}"));
            group.throughput(Throughput::Elements(PAIRS as u64));
            group.bench_function("hil", |bencher| {
                bencher.iter(|| black_box(&texts).iter().map(|&(a, b)| measure.within(a, b, cutoff)).sum::<f64>())
            });
            group.bench_function("strsim", |bencher| {
                bencher.iter(|| black_box(&words).iter().map(|(a, b)| reference(a, b)).sum::<f64>())
            });
        }
    }
}

fn cleansing(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("normalize");
    for (kind, text) in [("ASCII", "338 Tom O'Dowd Avenue, Apt. 4"), ("accented", "Gönül Štěpánová-Æsir")] {
        let mut out = String::new();
        group.bench_function(kind, |bencher| {
            bencher.iter(|| {
                out.clear();
                normalize(black_box(text), &mut out)
            })
        });
    }
}

criterion_group!(kernels, measures, cleansing);
criterion_main!(kernels);
