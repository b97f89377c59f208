//! Runs each folder of `tests/cases`: a `script.hil`, its inputs, and `expected.csv` or `expected.error`.
//!
//! Numbers agree to 1e-6 unless the script's first line says `verbatim`, and row order counts only if it starts with
//! `-- ordered`. Each line of `expected.error` must appear in the message. `CASE=name` runs the cases that contain it.
//!
//! Those of `tests/pig` have a `script.pig` and `expected.txt`, in which the order inside a bag or map is free.

use std::fs::read_to_string;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use hil_cluster::Cluster;
use hil_columns::Memory;
use hil_runner::{Job, PreparedScript};
use hil_transform::Script;

use crate::sandbox::{Sandbox, csv_rows, entries};

/// The output, or else the errors.
type Answer = Result<String, String>;

fn is_pig(case: &Path) -> bool {
    case.join("script.pig").exists()
}

fn script_name(case: &Path) -> &'static str {
    if is_pig(case) { "script.pig" } else { "script.hil" }
}

/// A line of Pig's with its bags and maps sorted, and without the digits that depend on the order of a sum.
fn canonical(line: &str) -> String {
    let rounded = |item: &mut String| {
        if let Some(number) = item.parse::<f64>().ok().filter(|_| item.contains('.') && item.len() > 13) {
            *item = format!("{number:.10e}");
        }
    };
    let mut open = vec![(' ', vec![String::new()])];
    for next in line.chars() {
        match (open.last().unwrap().0, next) {
            (_, '(' | '{' | '[') => open.push((next, vec![String::new()])),
            ('(', ')') | ('{', '}') | ('[', ']') => {
                let (bracket, mut items) = open.pop().unwrap();
                items.iter_mut().for_each(rounded);
                items.sort_by_key(|item| (bracket != '(').then(|| item.clone()));
                *open.last_mut().unwrap().1.last_mut().unwrap() += &format!("{bracket}{}{next}", items.join(","));
            }
            (_, ',') => open.last_mut().unwrap().1.push(String::new()),
            _ => open.last_mut().unwrap().1.last_mut().unwrap().push(next),
        }
    }
    open.into_iter().map(|(bracket, items)| format!("{bracket}{}", items.join(","))).collect()
}

fn pig_lines(output: &str, is_ordered: bool) -> Vec<String> {
    let line = |line: &str| if line.starts_with('(') { canonical(line) } else { line.to_owned() };
    let mut lines: Vec<_> = output.lines().map(line).collect();
    lines.sort_by_key(|line| (!is_ordered).then(|| line.clone()));
    lines
}

fn disagreement(case: &Path, answer: Answer) -> Option<String> {
    let script = read_to_string(case.join(script_name(case))).unwrap();
    let (expected, found) = match (read_to_string(case.join("expected.error")), answer) {
        (Ok(words), Err(message)) => {
            let mut wanted = words.lines().filter(|line| !line.starts_with('#'));
            return wanted
                .find(|line| !message.to_lowercase().contains(&line.to_lowercase()))
                .map(|line| format!("no '{line}' in:\n{message}"));
        }
        (Ok(_), Ok(output)) => return Some(format!("no error, but:\n{output}")),
        (Err(_), Err(message)) => return Some(message),
        (Err(_), Ok(output)) if is_pig(case) => {
            let (expected, is_ordered) =
                (read_to_string(case.join("expected.txt")).unwrap(), script.starts_with("-- ordered"));
            return (pig_lines(&expected, is_ordered) != pig_lines(&output, is_ordered))
                .then(|| format!("expected:\n{expected}found:\n{output}"));
        }
        (Err(_), Ok(output)) => (read_to_string(case.join("expected.csv")).unwrap(), output),
    };
    let verbatim = script.lines().next().unwrap().contains("verbatim");
    let same_cell = |(a, b): (&String, &String)| match (a.parse::<f64>(), b.parse::<f64>()) {
        (Ok(x), Ok(y)) if !verbatim && x.is_finite() => (x - y).abs() <= 1e-6 * x.abs().max(1.0),
        _ => a == b,
    };
    let same_row = |a: &Vec<String>, b: &Vec<String>| a.len() == b.len() && a.iter().zip(b).all(same_cell);
    let mut left = csv_rows(&found);
    let all_found = csv_rows(&expected).iter().enumerate().all(|(place, row)| {
        let reach = if place == 0 || script.starts_with("-- ordered") { 1 } else { left.len() };
        left.iter().take(reach).position(|other| same_row(row, other)).map(|place| left.remove(place)).is_some()
    });
    (!all_found || !left.is_empty()).then(|| format!("expected:\n{expected}found:\n{found}"))
}

fn check_all(answer: impl Fn(&Path) -> Option<Answer>) {
    let wanted = std::env::var("CASE").unwrap_or_default();
    let cases: Vec<_> = entries("tests/cases")
        .into_iter()
        .chain(entries("tests/pig"))
        .filter(|case| case.file_name().unwrap().to_string_lossy().contains(&wanted))
        .collect();
    assert!(!cases.is_empty());
    let failures =
        cases.iter().filter_map(|case| Some(format!("{}: {}", case.display(), disagreement(case, answer(case)?)?)));
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn through_the_binary() {
    check_all(|case| {
        let ran = Sandbox::copy_of(case).hil(&["run", script_name(case)]);
        assert!(ran.status == 0 || ran.status == 1, "{}: {ran:?}", case.display());
        Some(if ran.status == 0 { Ok(ran.stdout) } else { Err(ran.stderr) })
    });
}

#[test]
fn on_one_thread_with_operators_serialised() {
    check_all_in_the_core(|| Job { reloads_plan: true, threads: NonZeroUsize::new(1), ..Job::default() });
}

#[test]
fn with_every_column_spilled() {
    check_all_in_the_core(|| Job { memory: Memory::strained(), ..Job::default() });
}

#[test]
fn as_on_a_cluster_in_parts_of_two_rows() {
    check_all_in_the_core(|| {
        let mut job = Job::default();
        job.attach(Arc::new(Cluster::in_process(2).unwrap()));
        job
    });
}

fn check_all_in_the_core(job: impl Fn() -> Job) {
    check_all(|case| {
        // The packs belong to the `hil` crate, above the core that is driven here.
        let text = read_to_string(case.join(script_name(case)))
            .ok()
            .filter(|_| !case.file_name().unwrap().to_string_lossy().starts_with("pack-"))?;
        let (sandbox, job) = (Sandbox::copy_of(case), job());
        let script = if is_pig(case) {
            Script::of_pig("script.pig", &format!("cd '{}'\n{text}", sandbox.path("").display()))
        } else {
            Script::parse("script.hil", &text, case, &[])
        };
        let script = PreparedScript::new(&script, &job);
        let finished = match script.run(&job, None) {
            Ok(finished) => finished,
            Err(errors) => return Some(Err(errors.iter().map(|error| error.render(script.sources())).collect())),
        };
        let mut output = Vec::new();
        for dump in finished.dumps {
            hil_storage::write(&mut output, &dump.schema, &dump.batches, &dump.options.unwrap_or_default()).unwrap();
        }
        Some(Ok(String::from_utf8(output).unwrap()))
    });
}
