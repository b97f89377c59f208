//! What a list of names shows of its own words: which names have each, and how often it is all that parts two names.

use std::sync::{Arc, OnceLock};

use arrow::array::StringViewArray;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::dictionary::{Dictionary, NULL};
use super::words::{Words, align, coverage};

/// So many names with the rarest word are tried for the other words, and stand for all of them.
const MOST_TRIED: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum WordMeasure {
    Coverage,
    Contrast,
    Uniqueness,
}

/// Words are known by their hashes. Names with the same words count as one, and are numbered in the order of a hash.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WordIndex {
    names: u32,
    /// Sorted. The next two line up with it.
    words: Vec<u32>,
    /// Where each word's `holders` end.
    ends: Vec<u32>,
    /// How many of its holders have a twin, which differs only by another word in its place.
    twins: Vec<u32>,
    holders: Vec<u32>,
}

/// The words of some texts, on their way into an index.
pub struct WordSets {
    words: Vec<u32>,
    ends: Vec<usize>,
}

impl WordSets {
    pub fn of(texts: &StringViewArray) -> Self {
        let mut sets = Self { words: Vec::new(), ends: vec![0] };
        for text in texts.iter().flatten() {
            sets.words.extend(Words::new(text).hashes());
            sets.ends.push(sets.words.len());
        }
        sets
    }
}

/// A set's hash is the sum of these, so taking one away gives the hash of the rest.
fn term(word: u32) -> u64 {
    hil_model::mix(word.into())
}

impl WordIndex {
    pub fn new(parts: &[WordSets]) -> Self {
        let sets = parts.iter().flat_map(|part| part.ends.windows(2).map(|ends| &part.words[ends[0]..ends[1]]));
        let hash = |set: &[u32]| set.iter().fold(0, |sum: u64, &word| sum.wrapping_add(term(word)));
        let mut sets = sets.filter(|set| !set.is_empty()).map(|set| (hash(set), set)).collect_vec();
        sets.par_sort_unstable_by_key(|&(hash, _)| hash);
        sets.dedup_by_key(|&mut (hash, _)| hash);

        let mut index = Self { names: sets.len() as u32, ..Self::default() };
        let postings = sets.iter().zip(0..).flat_map(|((_, set), name)| set.iter().map(move |&word| (word, name)));
        let mut postings: Vec<(u32, u32)> = postings.collect();
        postings.par_sort_unstable();
        for run in postings.chunk_by(|a, b| a.0 == b.0) {
            index.words.push(run[0].0);
            index.holders.extend(run.iter().map(|&(_, name)| name));
            index.ends.push(index.holders.len() as u32);
        }
        drop(postings);

        let longer = sets.iter().filter(|(_, set)| set.len() > 1);
        let rests = longer.flat_map(|&(hash, set)| set.iter().map(move |&word| (hash.wrapping_sub(term(word)), word)));
        let mut rests = rests.collect_vec();
        rests.par_sort_unstable();
        index.twins = vec![0; index.words.len()];
        for &(_, word) in rests.chunk_by(|a, b| a.0 == b.0).filter(|twins| twins.len() > 1).flatten() {
            index.twins[index.words.partition_point(|&other| other < word)] += 1;
        }
        index
    }

    fn holders(&self, place: usize) -> &[u32] {
        let start = place.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.holders[start as usize..self.ends[place] as usize]
    }

    /// The share of a word's holders that have a twin, a little less where they are few.
    fn contrast(&self, place: usize) -> f64 {
        f64::from(self.twins[place]) / (self.holders(place).len() + 1) as f64
    }

    /// About how many names have all of these words.
    fn holders_of_all(&self, places: impl Iterator<Item = usize>) -> f64 {
        let lists = places.sorted_unstable_by_key(|&place| (self.holders(place).len(), place));
        let lists = lists.map(|place| self.holders(place)).collect_vec();
        match &lists[..] {
            [] => self.names.into(),
            [rarest] | [rarest @ [_], ..] => rarest.len() as f64,
            [rarest, others @ ..] => {
                let mut tried = rarest[..rarest.len().min(MOST_TRIED)].to_vec();
                let count = tried.len();
                for mut others in others.iter().copied() {
                    tried.retain(|name| {
                        others = &others[gallop(others, *name)..];
                        others.first() == Some(name)
                    });
                }
                (tried.len() * rarest.len()) as f64 / count as f64
            }
        }
    }
}

/// The place of the first of `sorted` that is not under `wanted`. It is quickest where that is near the start.
fn gallop(sorted: &[u32], wanted: u32) -> usize {
    let mut end = 1;
    while end < sorted.len() && sorted[end] < wanted {
        end *= 2;
    }
    end / 2 + sorted[end / 2..end.min(sorted.len())].partition_point(|&other| other < wanted)
}

struct Indexed {
    words: Words,
    /// Of each word, in the index.
    places: Vec<Option<u32>>,
}

/// The words of a dictionary's texts. Each text is split when it is first compared with another.
pub(crate) struct WordLists {
    index: Option<Arc<WordIndex>>,
    dictionary: Arc<Dictionary>,
    by_code: Vec<OnceLock<Box<Indexed>>>,
}

impl WordLists {
    pub fn new(index: Option<Arc<WordIndex>>, dictionary: Arc<Dictionary>) -> Self {
        Self { by_code: (0..dictionary.len()).map(|_| OnceLock::new()).collect(), index, dictionary }
    }

    fn get(&self, code: u32) -> &Indexed {
        self.by_code[code as usize].get_or_init(|| {
            let words = Words::new(self.dictionary.text(code).text);
            let place = |index: &WordIndex, word| index.words.binary_search(&word).ok().map(|place| place as u32);
            let places = self.index.iter().flat_map(|index| words.hashes().map(|word| place(index, word))).collect();
            Box::new(Indexed { words, places })
        })
    }

    /// To five decimals. NaN, for null, if either text has no word.
    pub fn measure(&self, measure: WordMeasure, a: u32, b: u32) -> f64 {
        if a == NULL || b == NULL {
            return f64::NAN;
        }
        let (a, b) = (self.get(a), self.get(b));
        // The places of the words that the other text has, or of those that it lacks.
        let places = |text: &Indexed, found: &[f32], are_shared: bool| {
            let own = text.places.iter().zip(found).filter(|(_, found)| (**found > 0.0) == are_shared);
            own.filter_map(|(place, _)| Some((*place)? as usize)).collect_vec()
        };
        let are_known = |x: usize, y: usize| a.places[x].and(b.places[y]).is_some();
        let value = match (measure, &self.index) {
            _ if a.words.len() == 0 || b.words.len() == 0 => f64::NAN,
            (WordMeasure::Contrast, Some(index)) => {
                let [in_a, in_b] = align(&a.words, &b.words, are_known);
                let most =
                    |places: Vec<usize>| places.into_iter().map(|place| index.contrast(place)).fold(0.0, f64::max);
                most(places(a, &in_a, false)).midpoint(most(places(b, &in_b, false)))
            }
            (WordMeasure::Uniqueness, Some(index)) => {
                let [_, in_b] = align(&a.words, &b.words, are_known);
                1.0 / index.holders_of_all(places(b, &in_b, true).into_iter()).max(1.0)
            }
            _ => coverage(&a.words, &b.words),
        };
        (value * 1e5).round() / 1e5
    }
}
