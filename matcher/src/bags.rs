//! Lists of texts as sorted codes with counts.

use arrow::array::{Array, ListArray};
use arrow::buffer::NullBuffer;

use crate::column::Places;
use crate::measure::Term;
use crate::measure::dictionary::{NULL, warm_up};

pub(crate) struct Bags {
    bounds: Vec<usize>,
    terms: Vec<Term>,
    nulls: Option<NullBuffer>,
    places: Places,
}

impl Bags {
    /// `codes` has the code of each value in `lists`.
    pub fn new(lists: &ListArray, mut codes: Vec<u32>, places: Places) -> Self {
        let mut bounds = vec![0];
        let mut terms = Vec::with_capacity(codes.len());
        for list in lists.offsets().windows(2) {
            let codes = &mut codes[list[0] as usize..list[1] as usize];
            codes.sort_unstable();
            let runs = codes.chunk_by(u32::eq).filter(|run| run[0] != NULL);
            terms.extend(runs.map(|run| Term { code: run[0], count: run.len() as u32 }));
            bounds.push(terms.len());
        }
        Self { bounds, terms, nulls: lists.nulls().cloned(), places }
    }

    /// As [`Self::get`], in loops of their own where the cache misses overlap.
    pub fn of(&self, rows: impl Iterator<Item = u32>) -> Vec<Option<&[Term]>> {
        let places: Vec<usize> = rows.map(|row| self.places.of(row)).collect();
        let bags: Vec<_> = places.into_iter().map(|place| self.at(place)).collect();
        warm_up(bags.iter().map(|bag| bag.and_then(<[_]>::first).map_or(0, |term| term.code)));
        bags
    }

    pub fn get(&self, row: u32) -> Option<&[Term]> {
        self.at(self.places.of(row))
    }

    #[inline]
    fn at(&self, row: usize) -> Option<&[Term]> {
        self.nulls
            .as_ref()
            .is_none_or(|nulls| nulls.is_valid(row))
            .then(|| &self.terms[self.bounds[row]..self.bounds[row + 1]])
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }
}
