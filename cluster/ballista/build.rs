//! Gives the build a fingerprint of the code that a cluster's processes must have in common.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// In a packaged crate only the first is there, and the version stands for the rest.
const SOURCES: [&str; 10] = [
    "src",
    "../src",
    "../../columns/src",
    "../../engine/src",
    "../../fusion/src",
    "../../matcher/src",
    "../../model/src",
    "../../pig/values/src",
    "../../storage/src",
    "../../transform/src",
];

fn add(path: &Path, hasher: &mut xxhash_rust::xxh3::Xxh3) -> io::Result<()> {
    if path.is_dir() {
        let mut entries: Vec<PathBuf> = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
        entries.sort();
        entries.iter().try_for_each(|entry| add(entry, hasher))?;
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        hasher.update(fs::read_to_string(path)?.replace('\r', "").as_bytes());
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    for folder in SOURCES.map(Path::new).into_iter().filter(|folder| folder.is_dir()) {
        println!("cargo::rerun-if-changed={}", folder.display());
        add(folder, &mut hasher)?;
    }
    println!("cargo::rustc-env=HIL_FINGERPRINT={:012x}", hasher.digest() >> 16);
    Ok(())
}
