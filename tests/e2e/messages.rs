//! A snapshot of every error and warning. `INSTA_UPDATE=always cargo test --workspace messages` rewrites them.
//!
//! Each file in `tests/diagnostics/` holds cases. `=== name` starts one, `$ arguments` is a call of `hil`, and
//! `--- name` starts a file to put beside those of `files/`. Without a call, its first file is run.

use rayon::prelude::*;

use crate::sandbox::{Sandbox, entries, repository};

/// What the last call says.
fn outcome(case: &str) -> String {
    let sandbox = Sandbox::copy_of(&repository().join("tests/diagnostics/files"));
    let (head, files) = case.split_once("\n--- ").unwrap_or((case, ""));
    let files: Vec<_> = files
        .split("\n--- ")
        .filter_map(|file| Some(file.split_once('\n').unwrap_or((file, ""))).filter(|_| !file.is_empty()))
        .collect();
    for (name, text) in &files {
        sandbox.write(name, if text.is_empty() { String::new() } else { format!("{}\n", text.trim_end_matches('\n')) });
    }
    let mut calls: Vec<String> = head.lines().filter_map(|line| Some(line.strip_prefix("$ ")?.to_owned())).collect();
    if calls.is_empty() {
        calls.push(format!("run --quiet {}", files[0].0));
    }
    let (name, last) =
        (head.lines().next().unwrap(), calls.iter().map(|call| sandbox.command(call)).reduce(|_, last| last).unwrap());
    assert!(last.stderr.contains("error") || last.stderr.contains("warning"), "{name}: {last:?}");
    assert!(!last.stderr.contains("internal error") && last.status <= 2, "{name}: {last:?}");
    let folder = sandbox.path("").canonicalize().unwrap();
    format!(
        "=== {name} (status {})\n{}\n",
        last.status,
        last.stderr.trim_end().replace(folder.to_str().unwrap(), "FOLDER")
    )
}

#[test]
fn each_is_as_it_was() {
    for path in entries("tests/diagnostics").into_iter().filter(|path| path.is_file()) {
        let text = format!("\n{}", std::fs::read_to_string(&path).unwrap());
        let cases: Vec<_> = text.split("\n=== ").skip(1).collect();
        let outcomes: Vec<_> = cases.into_par_iter().map(outcome).collect();
        insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), outcomes.join("\n"), "");
    }
}
