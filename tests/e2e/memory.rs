//! `--memory`, and what a run leaves behind when it is stopped.

use std::fmt::Write;
use std::process::{Command, Stdio};

use crate::sandbox::Sandbox;

/// More than a limit of 100 MB holds in memory, in several batches. Every third person comes twice.
fn people() -> Sandbox {
    let mut people = "id,name,city,note\n".to_owned();
    for row in 0..40_000_u64 {
        let person = (row * 7919 % 40_000) * 3 / 4;
        writeln!(people, "p{row},name{person},city{},{}", person % 97, format!("note {row} ").repeat(16)).unwrap();
    }
    let sandbox = Sandbox::with(&[("people.csv", &people)]);
    std::fs::create_dir(sandbox.path("temp")).unwrap();
    sandbox
}

fn command(sandbox: &Sandbox, temp: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hil"));
    command.current_dir(sandbox.path("")).env("TMPDIR", sandbox.path(temp)).args(arguments);
    command
}

fn error_of(sandbox: &Sandbox, temp: &str, rules: &str, limit: &str) -> String {
    sandbox.write("r.hil", format!("load people from 'people.csv' key id; {rules}"));
    let output = command(sandbox, temp, &["run", "r.hil", "--memory", limit]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(sandbox.path("temp").read_dir().unwrap().count(), 0);
    assert!(!sandbox.path("out").exists());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_run_that_spills_gives_the_same_tables() {
    let script = hil::Script::parse(
        "load people from '' key id;
         create link Same from people a, people b block by name
         compare city: exact by frequency => 3 | else => -9, note: levenshtein_similarity >= 0.7 => 2 | else => -1 prior 0.2
         match using likely: score >= 0.4 check a.city = b.city;
         create entity Person from Same cluster by average >= 0.3;
         insert into Golden select entity_id, resolve(name, vote), resolve(note, longest) fuse from Person fuse by (entity_id);
         dump Same; dump Person; dump Golden; dump lineage(Golden);
         select name, resolve(note, max) fuse from people fuse by (name);
         select distinct name, left(note, 7) as note from people;
         select name, count(*) as records, group(note) as notes from people group by name;
         select id from people order by city desc limit 20000;
         select a.id, b.note from people a, people b where a.name = b.name and a.id != b.id order by b.note;",
    )
    .unwrap();
    let sandbox = people();
    let tables = |job: hil::Job| {
        let outcome =
            job.input_path("people", sandbox.path("people.csv")).run().unwrap_or_else(|error| panic!("{error}"));
        let csv = |table: &hil::Table| {
            assert!(table.row_count() > 5000, "{}", table.name());
            let mut csv = Vec::new();
            table.write(&mut csv).map(|_| csv).unwrap()
        };
        outcome.dumps().iter().map(csv).collect::<Vec<_>>()
    };
    assert!(tables(script.job().memory(100_000_000)) == tables(script.job()));
}

/// With no limit, the unnested rows go straight into the fusion. There are more of them than one piece holds.
#[test]
fn a_fusion_of_unnested_rows_gives_the_same_table_and_steps_under_a_limit() {
    let sandbox = Sandbox::with(&[]);
    let rows = (0..3_000).map(|row| format!("{row},name{},{}\n", row / 2, format!("a{row} b c ").repeat(16)));
    sandbox.write("people.csv", format!("id,name,note\n{}", rows.collect::<String>()));
    sandbox.write(
        "r.hil",
        "load people from 'people.csv' key id;
         create link Same from people a, people b match using named: a.name = b.name;
         create entity Person from Same;
         insert into Word select p.entity_id, word, p.id from Person p, split(trim(p.note), ' ') word;
         select entity_id, word, resolve(id, coalesce) fuse all from Word fuse by (entity_id, word);",
    );
    let run = |command: &str| {
        let ran = sandbox.command(command).succeeded();
        let summary: serde_json::Value = serde_json::from_str(&ran.stderr).unwrap();
        let words = summary["steps"].as_array().unwrap().iter().filter(|step| step["name"] == "Word");
        assert!(words.map(|step| step["rows"].as_u64()).eq([Some(3_000 * 48)]), "{summary}");
        ran.stdout
    };
    let streamed = run("run r.hil --json");
    assert_eq!(streamed.lines().count(), 1 + 1_500 * 4);
    assert!(streamed == run("run r.hil --json --memory 1GB"));
}

#[test]
fn a_limit_that_is_too_small_is_refused_by_the_name_of_the_step() {
    let sandbox = people();
    let store = "store Padded into 'out/padded.csv';";
    let error = error_of(&sandbox, "temp", &format!("insert into Padded select id from people; {store}"), "10MB");
    assert!(error.contains("the memory limit of 10 MB is too small") && error.contains("100 MB"), "{error}");

    // Foreseen, since the union needs all its rows at once.
    let padded = "insert into Wide select a.id, lpad(a.id, 1000, 'x') as text from people a, [1, 2, 3, 4] n;";
    let rules = format!("{padded} insert into Padded select * from minimum_union(Wide); {store}");
    let error = error_of(&sandbox, "temp", &rules, "300MB");
    assert!(error.contains("the step `minimum_union(Wide)` needs about") && error.contains("300 MB"), "{error}");

    // And since a search for neighbours needs all their texts.
    let link = "create link Near from Wide a, Wide b block by nearest(text, 1) match using all: true;";
    let error = error_of(&sandbox, "temp", &format!("{padded} {link} store Near into 'out/near.csv';"), "300MB");
    assert!(error.contains("the step `Near` needs about") && error.contains("`nearest`"), "{error}");

    // Not foreseen: one batch is larger than the limit.
    let cell = ["lpad(id, 10000, 'x')"; 8].join(" || ");
    let error =
        error_of(&sandbox, "temp", &format!("insert into Padded select {cell} as text from people; {store}"), "150MB");
    assert!(error.contains("the step `Padded` needs more than the memory limit of 150 MB"), "{error}");
}

#[test]
fn a_stage_of_dedup_is_named_and_not_a_relation_of_its_unwritten_rules() {
    let sandbox = Sandbox::with(&[]);
    let rows = (0..10_000).map(|row| format!("{row},{}\n", format!("word{} ", row * 7919 % 10_007).repeat(120)));
    sandbox.write("notes.csv", format!("id,title\n{}", rows.collect::<String>()));
    std::fs::create_dir(sandbox.path("temp")).unwrap();
    let output = command(&sandbox, "temp", &["dedup", "notes.csv", "--memory", "150MB"]).output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    // Both work out relations of their own. Which is the first to run out depends on the allocator.
    let is_named = |stage| error.contains(&format!("the step `{stage}` needs more than the memory limit of 150 MB"));
    assert!(is_named("choosing keys") || is_named("learning weights"), "{error}");
    sandbox.hil(&["dedup", "notes.csv", "--memory", "20MB"]).failed_with("too small to start with");
}

#[test]
fn a_temporary_folder_that_cannot_be_written_is_named() {
    let error = error_of(
        &people(),
        "missing",
        "insert into Wide select note || note as note from people; store Wide into 'out/w.csv';",
        "250MB",
    );
    assert!(
        error.contains("the step `Wide` cannot spill to") && error.contains("missing") && error.contains("TMPDIR"),
        "{error}"
    );
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_nothing_behind() {
    use std::os::unix::process::ExitStatusExt;

    let sandbox = people();
    // With one file written, the run waits for a reader of the pipe; and `dedup` waits for its input.
    sandbox
        .write("r.hil", "load people from 'people.csv'; store people into 'out/people.csv'; store people into 'pipe';");
    assert!(Command::new("mkfifo").arg(sandbox.path("pipe")).status().unwrap().success());
    for (arguments, made) in [(["run", "r.hil"], "out"), (["dedup", "-"], "hil-out")] {
        let mut command = command(&sandbox, "temp", &arguments);
        let mut child = command.args(["--memory", "500MB"]).stdin(Stdio::piped()).spawn().unwrap();
        let _input = child.stdin.take();
        while sandbox.path(made).read_dir().map_or(0, Iterator::count) == 0 {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        assert!(Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status().unwrap().success());
        assert_eq!(child.wait().unwrap().signal(), Some(2));
        assert_eq!(sandbox.path("temp").read_dir().unwrap().count(), 0);
        assert!(!sandbox.path(made).exists());
    }
}
