//! Some of a link's rows, numbered afresh from 0 in the same order.

pub(crate) struct RowSet {
    words: Vec<u64>,
    len: usize,
}

impl RowSet {
    /// For rows below `rows`.
    pub fn new(rows: usize) -> Self {
        Self { words: vec![0; rows.div_ceil(64)], len: 0 }
    }

    pub fn all(rows: usize) -> Self {
        let mut set = Self::new(rows);
        (0..rows as u32).for_each(|row| set.insert(row));
        set
    }

    #[inline]
    pub fn insert(&mut self, row: u32) {
        let (word, bit) = (&mut self.words[row as usize / 64], 1 << (row % 64));
        self.len += usize::from(*word & bit == 0);
        *word |= bit;
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn numbered(self) -> Numbering {
        let (mut rows, mut before) = (Vec::with_capacity(self.len), Vec::with_capacity(self.words.len()));
        for (start, &word) in (0..).step_by(64).zip(&self.words) {
            before.push(rows.len() as u32);
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rows.extend(rests.take_while(|&rest| rest != 0).map(|rest| start + rest.trailing_zeros()));
        }
        Numbering { words: self.words, before, rows }
    }
}

pub(crate) struct Numbering {
    words: Vec<u64>,
    /// How many rows of the set come before each word.
    before: Vec<u32>,
    pub rows: Vec<u32>,
}

impl Numbering {
    /// The place in `rows` of one that is there.
    #[inline]
    pub fn number(&self, row: u32) -> u32 {
        let word = row as usize / 64;
        self.before[word] + (self.words[word] & ((1 << (row % 64)) - 1)).count_ones()
    }
}
