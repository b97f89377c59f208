//! The `checksum` of a `load`, which shows whether its row numbers still mean the same records.

use hil_columns::{Chunk, Loaded};
use hil_storage::render::Renderer;
use rayon::prelude::*;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

/// The number of rows, a colon, and a hash of the cells in these columns, each given in chunks.
pub fn checksum(columns: &[Vec<Chunk>]) -> Loaded<String> {
    let rows = columns.iter().take(1).flatten().map(Chunk::rows).sum();
    Ok(format!("{rows}:{}", hash_of_rows(columns, rows)?))
}

/// Rows that come after those of the checksum do not count. One without a number of rows is of them all.
pub fn has_checksum(columns: &[Vec<Chunk>], written: &str) -> Loaded<bool> {
    let counted = written.split_once(':').and_then(|(rows, hash)| Some((rows.parse().ok()?, hash)));
    let (rows, hash) = counted.unwrap_or((usize::MAX, written));
    Ok(hash_of_rows(columns, rows)? == hash)
}

fn hash_of_rows(columns: &[Vec<Chunk>], rows: usize) -> Loaded<String> {
    let of_column = |chunks: &Vec<Chunk>| {
        let (mut hasher, mut scratch, mut left) = (Xxh3::new(), String::new(), rows);
        for chunk in chunks {
            let chunk = chunk.load()?;
            let renderer = Renderer::new(&chunk);
            for row in 0..chunk.len().min(left) {
                hasher.update(renderer.text(row, &mut scratch).unwrap_or_default().as_bytes());
                hasher.update(&[0xff]);
            }
            left = left.saturating_sub(chunk.len());
        }
        Ok(hasher.digest().to_le_bytes())
    };
    Ok(format!("{:016x}", xxh3_64(&columns.par_iter().map(of_column).collect::<Loaded<Vec<_>>>()?.concat())))
}
