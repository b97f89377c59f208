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

/// These files are too large to keep.
#[test]
fn each_limit_of_size_is_named() {
    let load = |name: &str, options: &str, file: &str, text: String| {
        format!("{name}\n--- example.hil\nload t from {options};\n--- {file}\n{text}")
    };
    let megabytes = |count: usize| "x".repeat(count << 20);
    let fields: Vec<_> = (0..20_000).map(|field| format!("{{\"f{field}\": 1}}")).collect();
    let block: String = (0..10_000).map(|row| format!("r{row},1984\n")).collect();
    let calls = |name: &str| format!("{name}();\n").repeat(50);
    let cases = [
        load("row", "'t.csv'", "t.csv", format!("id,name\n1,{}", megabytes(40))),
        format!("pig-line\n--- example.pig\nt = LOAD 't.txt';\nDUMP t;\n--- t.txt\n{}", megabytes(80)),
        load("copybook", "'p.csv' with (copybook: 't.cpy')", "t.cpy", megabytes(5)),
        load("fields", "'t.jsonl'", "t.jsonl", fields.join("\n")),
        format!(
            "block-in-a-store\n$ store init --quiet people example.hil\n$ store upsert --quiet people p new.csv\n\
             --- example.hil\nload p from 'many.csv' key id;\n\
             create link L from p a, p b block by born match using r: a.id = b.id;\n\
             create entity E from L;\ninsert into Golden select * fuse from E fuse by (entity_id);\n\
             --- many.csv\nid,born\n{block}--- new.csv\nid,born\nlast,1984"
        ),
        format!(
            "statements\n--- example.pig\nDEFINE a() RETURNS void {{ {} }};\nDEFINE b() RETURNS void {{ {} }};\n{}",
            "SET x 'y';\n".repeat(50),
            calls("a"),
            calls("b"),
        ),
    ];
    let outcomes: Vec<_> = cases.par_iter().map(|case| outcome(case)).collect();
    insta::assert_snapshot!("limits", outcomes.join("\n"), "");
}

#[test]
fn excerpts_are_the_same_with_any_line_end() {
    let said = |end: &str| Sandbox::with(&[]).run(&["param a = 1;", "", "select nope;", ""].join(end)).stderr;
    assert!(said("\n").contains("example.hil:3:8"));
    assert_eq!([said("\r\n"), said("\r")], [said("\n"), said("\n")]);
}
