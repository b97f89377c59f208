//! Some rows of a column, in any order, without ever loading the whole of it.

use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{Array, ArrayRef, AsArray, MAX_INLINE_VIEW_LEN, StringViewBuilder, UInt32Array, new_empty_array};
use arrow::compute::{cast, concat, interleave};
use arrow::datatypes::DataType;

use crate::chunk::Form;
use crate::spill::{MOST_COPIED, compact, with_own_text};
use crate::{Chunk, Loaded, Memory, load_all};

/// Finds the chunk that a row is in.
struct Directory {
    starts: Vec<u32>,
    /// The chunk of every [`Self::STRIDE`]th row.
    near: Vec<u32>,
}

impl Directory {
    const STRIDE: usize = 512;

    fn new(chunks: &[Chunk]) -> Self {
        let (mut starts, mut near) = (vec![0], Vec::new());
        for (place, chunk) in chunks.iter().enumerate() {
            starts.push(starts[place] + chunk.rows() as u32);
            near.resize((starts[place + 1] as usize).div_ceil(Self::STRIDE), place as u32);
        }
        Self { starts, near }
    }

    /// The chunk, and the row within it.
    fn find(&self, row: u32) -> (usize, usize) {
        let mut chunk = self.near[row as usize / Self::STRIDE] as usize;
        while row >= self.starts[chunk + 1] {
            chunk += 1;
        }
        (chunk, (row - self.starts[chunk]) as usize)
    }

    fn interleave(&self, arrays: &[ArrayRef], rows: &[u32]) -> Loaded<ArrayRef> {
        let places: Vec<_> = rows.iter().map(|&row| self.find(row)).collect();
        let Some(texts) = arrays.iter().map(|values| values.as_string_opt::<i32>()).collect::<Option<Vec<_>>>() else {
            return Ok(with_own_text(interleave(&as_refs(arrays), &places)?));
        };
        // Read first in loops with no branches, the cache misses overlap.
        let values: Vec<&str> = places.iter().map(|&(chunk, row)| texts[chunk].value(row)).collect();
        let lengths = values.iter().map(|value| value.len());
        let bytes: usize = lengths.filter(|&length| length > MAX_INLINE_VIEW_LEN as usize).sum();
        if bytes > MOST_COPIED {
            let views: Vec<_> = arrays.iter().map(|texts| cast(texts, &DataType::Utf8View)).collect::<Loaded<_>>()?;
            return interleave(&as_refs(&views), &places);
        }
        std::hint::black_box(values.iter().fold(0, |sum, value| sum ^ value.bytes().next().unwrap_or(0)));
        let mut gathered = StringViewBuilder::with_capacity(rows.len()).with_fixed_block_size(bytes.max(1) as u32);
        for (value, (chunk, row)) in values.into_iter().zip(places) {
            gathered.append_option(texts[chunk].is_valid(row).then_some(value));
        }
        Ok(Arc::new(gathered.finish()))
    }
}

fn as_refs(arrays: &[ArrayRef]) -> Vec<&dyn Array> {
    arrays.iter().map(AsRef::as_ref).collect()
}

/// The arrays as they are stored, if all are in memory in one type.
fn held(chunks: &[Chunk]) -> Option<Vec<ArrayRef>> {
    fn stored(chunk: &Chunk) -> Option<ArrayRef> {
        match &chunk.form {
            Form::Held(values) => Some(values.clone()),
            Form::Packed(packed, _) => stored(packed),
            _ => None,
        }
    }
    let arrays: Vec<ArrayRef> = chunks.iter().map(stored).collect::<Option<_>>()?;
    arrays.iter().all(|values| values.data_type() == arrays[0].data_type()).then_some(arrays)
}

/// A column as one array.
pub fn whole(chunks: &[Chunk], data_type: &DataType) -> Loaded<ArrayRef> {
    // Views share their buffers, and each concatenation of slices multiplies the list of them.
    const MAX_BUFFERS: usize = 256;
    let whole = if chunks.is_empty() { new_empty_array(data_type) } else { concat(&as_refs(&load_all(chunks)?))? };
    Ok(match whole.as_string_view_opt() {
        Some(texts) if texts.data_buffers().len() > MAX_BUFFERS => Arc::new(texts.gc()),
        _ => whole,
    })
}

/// Numbers of rows, in batches.
pub type Order = Arc<[Vec<u32>]>;

/// About what a value takes in memory, by a few of the chunks.
pub fn bytes_per_row(chunks: &[Chunk]) -> Loaded<usize> {
    const SAMPLES: usize = 3;
    let (mut bytes, mut rows) = (0, 0);
    for chunk in chunks.iter().step_by(chunks.len().div_ceil(SAMPLES).max(1)) {
        (bytes, rows) = (bytes + compact(&chunk.load()?)?.to_data().get_slice_memory_size()?, rows + chunk.rows());
    }
    Ok(bytes / rows.max(1) + 8)
}

/// The values of each batch of rows. A chunk is loaded once, and only if it has one of them.
pub fn pick(chunks: &[Chunk], batches: &[Vec<u32>]) -> Loaded<Vec<ArrayRef>> {
    let directory = Directory::new(chunks);
    if let Some(arrays) = held(chunks) {
        return batches.iter().map(|rows| directory.interleave(&arrays, rows)).collect();
    }
    let mut wanted = vec![Vec::new(); chunks.len()];
    batches.iter().flatten().map(|&row| directory.find(row)).for_each(|(chunk, row)| wanted[chunk].push(row as u32));
    let (mut parts, mut next) = (Vec::new(), vec![(0, 0); chunks.len()]);
    for (place, rows) in wanted.into_iter().enumerate().filter(|(_, rows)| !rows.is_empty()) {
        next[place].0 = parts.len();
        parts.push(chunks[place].take(&UInt32Array::from(rows))?);
    }
    let mut place = |&row: &u32| {
        let (part, taken) = &mut next[directory.find(row).0];
        *taken += 1;
        (*part, *taken - 1)
    };
    let parts = as_refs(&parts);
    batches.iter().map(|rows| interleave(&parts, &rows.iter().map(&mut place).collect::<Vec<_>>())).collect()
}

/// As [`pick`], but no work is done until a chunk of the result is loaded.
pub fn gather(chunks: &[Chunk], order: &Order, memory: &Memory) -> Vec<Chunk> {
    let batches = order.iter().map(Vec::len).enumerate();
    let forms = || chunks.iter().map(|chunk| &chunk.form);
    match forms().next() {
        Some(Form::Constant(value)) if forms().all(|form| matches!(form, Form::Constant(other) if other == value)) => {
            return order.iter().map(|rows| Chunk::constant(rows.len(), value.clone())).collect();
        }
        Some(Form::Record(fields, _)) if forms().all(|form| matches!(form, Form::Record(..))) => {
            let field = |place| chunks.iter().filter_map(|chunk| chunk.field(place)).collect::<Vec<_>>();
            let columns: Vec<_> = (0..fields.len()).map(|place| gather(&field(place), order, memory)).collect();
            let of_batch = |batch: usize| columns.iter().map(|column| column[batch].clone()).collect();
            return batches.map(|(batch, rows)| Chunk::record(rows, fields.clone(), of_batch(batch))).collect();
        }
        _ => {}
    }
    let order = order.clone();
    let load: Arc<dyn Fn(usize) -> Loaded<ArrayRef> + Send + Sync> = if let Some(arrays) = held(chunks) {
        let directory = Directory::new(chunks);
        Arc::new(move |batch| directory.interleave(&arrays, &order[batch]))
    } else {
        let reordering = Reordering { chunks: chunks.to_vec(), order, memory: memory.clone(), done: Mutex::default() };
        Arc::new(move |batch| reordering.chunk(batch)?.load())
    };
    let chunk = |(batch, rows)| {
        let load = load.clone();
        Chunk::deferred(rows, move || load(batch))
    };
    batches.map(chunk).collect()
}

/// A column that is not in memory is put in its new order once, in as many passes over it as the limit calls for.
struct Reordering {
    chunks: Vec<Chunk>,
    order: Order,
    memory: Memory,
    done: Mutex<Vec<Chunk>>,
}

impl Reordering {
    /// Nothing under the lock may use rayon: a thread that waits there can take up work that needs the lock.
    fn chunk(&self, batch: usize) -> Loaded<Chunk> {
        let mut done = self.done.lock().unwrap_or_else(PoisonError::into_inner);
        while done.len() <= batch {
            // A value is held as it is picked, and its view again in the new order.
            let mut spare = match self.memory.room() {
                Some(room) => room / (bytes_per_row(&self.chunks)? + 32),
                None => usize::MAX,
            };
            let rest = &self.order[done.len()..];
            let fitting =
                rest.iter().take_while(|rows| spare.checked_sub(rows.len()).map(|left| spare = left).is_some());
            done.extend(self.memory.keep_all(pick(&self.chunks, &rest[..fitting.count().max(1)])?)?);
        }
        Ok(done[batch].clone())
    }
}
