//! Runs every example in `docs/`. CONTRIBUTING.md has the format.

use std::fs::read_to_string;

use crate::sandbox::{Ran, Sandbox, csv_rows, entries, repository, words};

const PACKS: &str =
    "import 'people'; import 'organisations'; import 'legal_forms'; import 'addresses'; import 'publications';";

fn pages() -> impl Iterator<Item = (String, String)> {
    let files = entries("docs").into_iter().chain(entries("docs/recipes")).chain([repository().join("README.md")]);
    let pages = files.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.file_name().unwrap().to_string_lossy().into_owned(), read_to_string(path).unwrap()))
}

/// The info string and the text of each fenced block.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    let fenced = page.split("\n```").skip(1).step_by(2);
    fenced.map(|block| block.split_once('\n').unwrap_or((block, ""))).collect()
}

/// Replaces the `-` lines of a diff by its `+` lines or, if it has none, appends those.
fn edit(sandbox: &Sandbox, file: &str, diff: &str) {
    let [old, new] =
        ['-', '+'].map(|sign| diff.lines().filter_map(|line| line.strip_prefix(sign)).collect::<Vec<_>>().join("\n"));
    let text = sandbox.read(file);
    assert!(text.contains(&old), "{file} lacks {old}");
    sandbox.write(file, if old.is_empty() { format!("{text}{new}\n") } else { text.replacen(&old, &new, 1) });
}

fn shell(sandbox: &Sandbox, line: &str) -> Option<Ran> {
    match words(line)[..] {
        ["cp", from, to] if from.starts_with("rules/") => sandbox.copy(&repository().join(from), to),
        ["cp", "-r", from, to] => sandbox.copy(&sandbox.path(from), to),
        ["cat", file] => return Some(Ran { status: 0, stdout: sandbox.read(file), stderr: String::new() }),
        ["cp", from, to] => sandbox.copy(&sandbox.path(from), to),
        ref words => return Some(sandbox.hil(words.strip_prefix(&["hil"]).unwrap())),
    }
    None
}

#[test]
fn scripts_and_commands_do_what_the_page_says() {
    let mut examples = 0;
    for (name, page) in pages() {
        let (sandbox, blocks) = (Sandbox::with(&[]), blocks(&page));
        for (place, &(info, text)) in blocks.iter().enumerate() {
            let runs: Vec<Ran> = match info.split_once(" file=") {
                Some((_, file)) => {
                    sandbox.write(file, format!("{text}\n"));
                    continue;
                }
                None if let Some(file) = info.strip_prefix("diff edit=") => {
                    edit(&sandbox, file, text);
                    continue;
                }
                None if info == "hil" => vec![sandbox.run(text)],
                None if info == "pig" => vec![sandbox.pig(text)],
                None if info == "sh" => text.lines().filter_map(|line| shell(&sandbox, line)).collect(),
                None => continue,
            };
            examples += 1;
            let context = format!("{name}:\n{text}\n{runs:#?}");
            match blocks.get(place + 1) {
                Some(("text error", lines)) => {
                    let last = runs.last().unwrap();
                    assert!(
                        last.status == 1 && lines.lines().all(|line| last.stderr.contains(line.trim())),
                        "{context}"
                    );
                }
                next => {
                    assert!(runs.iter().all(|ran| ran.status == 0), "{context}");
                    if let Some(("csv output" | "text output", expected)) = next {
                        assert_eq!(
                            runs.iter().map(|ran| ran.stdout.as_str()).collect::<String>(),
                            format!("{expected}\n"),
                            "{context}"
                        );
                    }
                }
            }
        }
    }
    assert!(examples > 20, "only {examples} examples were found");
}

/// The last two cells of each row of the tables that end in `Example | Result`.
fn tabled_examples(page: &str) -> Vec<(String, String)> {
    let (mut examples, mut in_table) = (Vec::new(), false);
    for line in page.lines() {
        let line = line.replace("\\|", "\0");
        let cells: Vec<_> = line.split('|').map(|cell| cell.trim().replace('\0', "|")).collect();
        let code = |cell: &str| Some(cell.strip_prefix('`')?.strip_suffix('`')?.to_owned());
        match &cells[..] {
            [.., example, result, _] if example == "Example" && result == "Result" => in_table = true,
            [.., example, result, _] if in_table => {
                examples.extend(code(example).map(|example| (example, code(result).unwrap())))
            }
            _ => in_table = false,
        }
    }
    examples
}

#[test]
fn expressions_give_what_the_page_says() {
    let mut count = 0;
    for (name, page) in pages() {
        let examples = tabled_examples(&page);
        if examples.is_empty() {
            continue;
        }
        let columns: Vec<_> =
            examples.iter().enumerate().map(|(place, (example, _))| format!("{example} as x{place}")).collect();
        let imports = if name == "packs.md" { PACKS } else { "" };
        let ran = Sandbox::with(&[]).run(&format!("{imports} select {}", columns.join(",\n"))).succeeded();
        for ((example, expected), found) in examples.iter().zip(&csv_rows(&ran.stdout)[1]) {
            assert_eq!(if found.is_empty() { "null" } else { found }, expected, "{name}: {example}");
        }
        count += examples.len();
    }
    assert!(count > 50, "only {count} examples were found");
}

#[test]
fn every_function_is_in_the_reference() {
    let page = read_to_string(repository().join("docs/functions.md")).unwrap();
    let is_missing = |name: &&str| !page.contains(&format!("`{name}(")) && !page.contains(&format!("`{name}`"));
    assert_eq!(hil_transform::function_names().into_iter().filter(is_missing).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_function_of_pigs_is_listed() {
    let page = read_to_string(repository().join("docs/pig.md")).unwrap();
    let is_missing = |name: &&str| !page.contains(&format!("`{name}`"));
    assert_eq!(hil_pig::function_names().into_iter().filter(is_missing).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_pig_patterns_print_what_stands_beside_them() {
    let scripts: Vec<_> =
        entries("rules/pig").into_iter().filter(|path| path.extension() == Some("pig".as_ref())).collect();
    assert_eq!(scripts.len(), 6);
    for script in scripts {
        let data = format!("data={}", repository().join("rules/pig/data").display());
        let ran = Sandbox::with(&[]).hil(&["run", "--quiet", script.to_str().unwrap(), "-p", &data]).succeeded();
        assert_eq!(
            (ran.stdout, ran.stderr),
            (read_to_string(script.with_extension("expected")).unwrap(), String::new())
        );
    }
}

#[test]
fn the_worked_example_finds_its_customers() {
    let (sandbox, folder) = (Sandbox::with(&[]), repository().join("rules/customers"));
    let out = format!("out={}", sandbox.path("out").display());
    let ran = sandbox.hil(&["run", "--quiet", folder.join("customers.hil").to_str().unwrap(), "-p", &out]).succeeded();
    assert_eq!(ran.stderr, "");
    let scores =
        sandbox.hil(&["eval", "--json", "out/clusters.csv", folder.join("truth.csv").to_str().unwrap()]).succeeded();
    let scores: serde_json::Value = serde_json::from_str(&scores.stdout).unwrap();
    assert!(scores["pairwise"]["f1"].as_f64().unwrap() > 0.95, "{scores}");
    assert_eq!(csv_rows(&sandbox.read("out/golden.csv")).len() as u64 - 1, scores["entities"].as_u64().unwrap());
}
