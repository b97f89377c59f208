//! The cost of making a store, and of one search and one durable upsert in it. `benches/store.py` runs this.
//!
//! `cargo bench --bench store -- RULES RECORDS FOLDER` leaves some records out of the store, then searches for each and
//! adds it. It prints seconds, as JSON. The rules must call their source `people`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use hil::{Script, Store};
use serde_json::{Value, json};

// As in the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const LEFT_OUT: usize = 2_000;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn timed<T>(work: impl FnOnce() -> hil::Result<T>) -> Result<(f64, T)> {
    let started = Instant::now();
    let done = work()?;
    Ok((started.elapsed().as_secs_f64(), done))
}

fn spread(mut seconds: Vec<f64>) -> Value {
    seconds.sort_by(f64::total_cmp);
    json!({"median": seconds[seconds.len() / 2], "p99": seconds[seconds.len() * 99 / 100]})
}

/// Writes most of the records to `kept`, and gives the others.
fn divide(records: &Path, kept: &Path) -> Result<Vec<Value>> {
    let mut reader = csv::Reader::from_path(records)?;
    let (header, rows) = (reader.headers()?.clone(), reader.records().collect::<csv::Result<Vec<_>>>()?);
    let (mut writer, mut left_out, step) = (csv::Writer::from_path(kept)?, Vec::new(), (rows.len() / LEFT_OUT).max(2));
    writer.write_record(&header)?;
    for (place, row) in rows.iter().enumerate() {
        match place % step {
            0 => left_out.push(header.iter().zip(row).collect()),
            _ => writer.write_record(row)?,
        }
    }
    Ok(writer.flush().map(|()| left_out)?)
}

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> =
        std::env::args_os().skip(1).filter(|argument| argument != "--bench").map(Into::into).collect();
    let [rules, records, folder] = &arguments[..] else {
        eprintln!("the store's benchmark takes RULES RECORDS FOLDER");
        return Ok(());
    };
    let (scratch, script) = (tempfile::tempdir_in(folder)?, Script::from_file(rules)?);
    let (kept, path) = (scratch.path().join("kept.csv"), scratch.path().join("store"));
    let left_out = divide(records, &kept)?;

    let (init, _) = timed(|| Store::create(&path, script.job().input_path("people", kept)).map(drop))?;
    let (open, store) = timed(|| Store::open(&path))?;
    let (mut searches, mut upserts, mut matched) = (Vec::new(), Vec::new(), 0);
    // Each has its own half, so that a search does not warm the cache for an upsert.
    for pair in left_out.chunks_exact(2) {
        let (seconds, found) = timed(|| store.search("people", &pair[0]))?;
        searches.push(seconds);
        matched += usize::from(!found.matches.is_empty());
        upserts.push(timed(|| store.upsert_records("people", [&pair[1]]))?.0);
    }
    let (verify, _) = timed(|| store.verify())?;
    let matched = matched as f64 / searches.len() as f64;
    let (search, upsert) = (spread(searches), spread(upserts));
    println!(
        "{}",
        json!({"init": init, "open": open, "search": search, "upsert": upsert, "verify": verify, "matched": matched})
    );
    Ok(())
}
