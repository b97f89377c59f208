//! Many records as TF-IDF vectors, in four bytes a term.

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use crate::measure::Corpus;
use crate::measure::wording::Spelling;

const CHUNK_ROWS: usize = 8192;

/// Terms are numbered from the rarest, by a rule that row order cannot change.
pub(super) struct Documents {
    chunks: Vec<Chunk>,
    /// By term.
    pub idf: Vec<f32>,
    /// By row: what makes its vector a unit vector.
    pub scales: Vec<f32>,
}

#[derive(Default)]
struct Chunk {
    terms: Vec<u32>,
    /// Where each row's terms start, and the last one's end.
    bounds: Vec<usize>,
}

/// How many rows of a chunk hold a term, and the last that did.
struct Tally {
    hash: u32,
    holders: u32,
    last_row: usize,
}

impl Chunk {
    /// Its terms are places in the tallies.
    fn spelt<'a, T: Iterator<Item = &'a str>>(rows: &[usize], texts: impl Fn(usize) -> T) -> (Self, Vec<Tally>) {
        let (mut chunk, mut tallies) = (Self { terms: Vec::new(), bounds: vec![0] }, Vec::<Tally>::new());
        let (mut places, mut spelling) = (HashMap::default(), Spelling::default());
        for &row in rows {
            for text in texts(row) {
                spelling.for_each_term(text, |hash| {
                    let place = *places.entry(hash).or_insert_with(|| {
                        tallies.push(Tally { hash, holders: 0, last_row: usize::MAX });
                        tallies.len() as u32 - 1
                    });
                    let tally = &mut tallies[place as usize];
                    tally.holders += u32::from(std::mem::replace(&mut tally.last_row, row) != row);
                    chunk.terms.push(place);
                });
            }
            chunk.bounds.push(chunk.terms.len());
        }
        chunk.terms.shrink_to_fit();
        (chunk, tallies)
    }

    /// Gives the scale of each row.
    fn renumber(&mut self, numbers: &[u32], idf: &[f32]) -> Vec<f32> {
        self.terms.iter_mut().for_each(|term| *term = numbers[*term as usize]);
        let scale = |(&start, &end): (&usize, &usize)| {
            let terms = &mut self.terms[start..end];
            terms.sort_unstable();
            let squares = terms.chunk_by(u32::eq).map(|run| (idf[run[0] as usize] * run.len() as f32).powi(2));
            squares.sum::<f32>().sqrt().recip()
        };
        self.bounds.iter().tuple_windows().map(scale).collect()
    }
}

impl Documents {
    pub fn new<'a, T: Iterator<Item = &'a str>>(rows: usize, texts: impl Fn(usize) -> T + Sync) -> Self {
        let all = (0..rows).collect_vec();
        let (mut chunks, tallies): (Vec<_>, Vec<_>) =
            all.par_chunks(CHUNK_ROWS).map(|rows| Chunk::spelt(rows, &texts)).unzip();
        let mut holders = HashMap::<u32, u32>::default();
        tallies.iter().flatten().for_each(|tally| *holders.entry(tally.hash).or_default() += tally.holders);
        let mut ranked = holders.iter().map(|(&hash, &holders)| (holders, hash)).collect_vec();
        ranked.par_sort_unstable();
        let idf =
            ranked.iter().map(|&(holders, _)| Corpus::smooth_idf(rows as u64, holders.into()) as f32).collect_vec();
        let numbers: HashMap<u32, u32> = ranked.iter().map(|&(_, hash)| hash).zip(0..).collect();
        let scales = chunks.par_iter_mut().zip(tallies).flat_map_iter(|(chunk, tallies)| {
            chunk.renumber(&tallies.iter().map(|tally| numbers[&tally.hash]).collect_vec(), &idf)
        });
        let scales = scales.collect();
        Self { chunks, idf, scales }
    }

    /// Sorted, with repeats.
    pub fn terms(&self, row: u32) -> &[u32] {
        let (chunk, row) = (&self.chunks[row as usize / CHUNK_ROWS], row as usize % CHUNK_ROWS);
        &chunk.terms[chunk.bounds[row]..chunk.bounds[row + 1]]
    }
}

/// For each term, the places in some list of the rows that have it: ascending, and as often as they do.
pub(super) struct Postings {
    starts: Vec<usize>,
    places: Vec<u32>,
}

impl Postings {
    pub fn new(documents: &Documents, rows: &[u32]) -> Self {
        let mut starts = vec![0; documents.idf.len() + 1];
        rows.iter().flat_map(|&row| documents.terms(row)).for_each(|&term| starts[term as usize + 1] += 1);
        (1..starts.len()).for_each(|term| starts[term] += starts[term - 1]);
        let mut places = vec![0; starts[starts.len() - 1]];
        // Each thread fills the lists of a range of terms.
        let (threads, total, mut rest) = (rayon::current_num_threads().min(4), places.len(), &mut places[..]);
        let cuts = (0..=threads).map(|part| starts.partition_point(|&start| start < total * part / threads));
        let parts = cuts
            .tuple_windows()
            .filter_map(|(first, end)| Some((first, end, rest.split_off_mut(..starts[end] - starts[first])?)));
        parts.collect_vec().into_par_iter().for_each(|(first, end, own)| {
            let mut next = starts[first..end].iter().map(|start| start - starts[first]).collect_vec();
            for (&row, place) in rows.iter().zip(0..) {
                let terms = documents.terms(row);
                let [from, to] = [first, end].map(|bound| terms.partition_point(|&term| (term as usize) < bound));
                for &term in &terms[from..to] {
                    let next = &mut next[term as usize - first];
                    own[*next] = place;
                    *next += 1;
                }
            }
        });
        Self { starts, places }
    }

    pub fn of(&self, term: u32) -> &[u32] {
        &self.places[self.starts[term as usize]..self.starts[term as usize + 1]]
    }
}
