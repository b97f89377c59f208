//! The layout that `docs/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The folder of each crate.
fn crates() -> Vec<PathBuf> {
    let manifest = fs::read_to_string(root().join("Cargo.toml")).unwrap();
    let members = manifest.split_once("members = [").unwrap().1.split_once(']').unwrap().0;
    members.split('"').skip(1).step_by(2).chain([""]).map(|member| root().join(member)).collect()
}

/// Each file under `src`, by its path from there.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let src = folder.join("src");
    let files = walkdir::WalkDir::new(&src).into_iter().map(|entry| entry.unwrap().into_path());
    let files = files.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    files.map(|path| (path.strip_prefix(&src).unwrap().to_owned(), fs::read_to_string(path).unwrap())).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// For each top-level module, the others that it names, itself or through what `lib.rs` exports.
fn imports(folder: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let files = sources(folder);
    let module = |path: &Path| words(path.to_str().unwrap()).next().unwrap().to_owned();
    let mut homes: BTreeMap<String, String> = files.iter().map(|(path, _)| (module(path), module(path))).collect();
    let lib = &files.iter().find(|(path, _)| path == "lib.rs").unwrap().1;
    for statement in lib.split("pub use ").skip(1) {
        let mut names = words(statement.split(';').next().unwrap());
        let Some(home) = names.next().and_then(|first| homes.get(first)).cloned() else { continue };
        for name in names {
            homes.entry(name.to_owned()).or_insert(home.clone());
        }
    }
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (path, text) in files.iter().filter(|(path, _)| path != "lib.rs") {
        let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        let named = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
            Some(list) => list.split(';').next().unwrap().split(',').filter_map(|item| words(item).next()).collect(),
            None => words(rest).take(1).collect::<Vec<_>>(),
        });
        let others = named.filter_map(|name| homes.get(name)).filter(|&other| *other != module(path));
        imports.entry(module(path)).or_default().extend(others.cloned());
    }
    imports
}

#[test]
fn imports_within_a_crate_point_one_way() {
    for folder in crates() {
        let mut left = imports(&folder);
        while let Some(leaf) = left.iter().find(|(_, used)| used.iter().all(|other| !left.contains_key(other))) {
            left.remove(&leaf.0.clone());
        }
        assert!(left.is_empty(), "{} has a cycle among {left:?}", folder.display());
    }
}

#[test]
fn no_crate_has_more_than_a_fifth_of_the_source() {
    let lines = |folder: &PathBuf| sources(folder).iter().map(|(_, text)| text.lines().count()).sum::<usize>();
    let total: usize = crates().iter().map(lines).sum();
    for folder in crates() {
        assert!(5 * lines(&folder) <= total, "{} has {} of {total} lines", folder.display(), lines(&folder));
    }
}

#[test]
fn only_the_engine_and_the_cluster_know_datafusion_and_ballista() {
    let uses_them = |folder: &PathBuf| {
        let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        let package = manifest.split("[workspace]").next().unwrap();
        package.lines().any(|line| line.starts_with("datafusion") || line.starts_with("ballista"))
    };
    assert_eq!(
        crates().into_iter().filter(uses_them).collect::<Vec<_>>(),
        ["cluster/ballista", "engine"].map(|name| root().join(name))
    );
}
