//! Data to standard output; warnings, errors and the summary to standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Instant;

use hil::{Executor, Message, Outcome, Step, StepKind};
use hil_lang::{Diagnostic, Sources};
pub use hil_workbench::text::count;
use serde_json::{Value, json};

use crate::cli::{Common, Fault};

/// A closed standard error is no reason to fail.
pub fn say(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn outcome(outcome: &Outcome, common: &Common, started: Instant) -> Result<(), Fault> {
    let mut warnings = outcome.warnings().to_vec();
    let mut out = io::stdout().lock();
    for table in outcome.dumps() {
        if out.is_terminal() && !table.is_stored() {
            writeln!(out, "{table}")?;
        } else {
            warnings.extend(table.write(&mut out)?);
        }
    }
    out.flush()?;

    let seconds = started.elapsed().as_secs_f64();
    if common.json {
        say(outcome_json(outcome, &warnings, common, started));
        return Ok(());
    }
    warnings.iter().for_each(|warning| say(format_args!("{warning}\n")));
    if outcome.dumps().is_empty() && outcome.stored().is_empty() {
        say("warning: the rules output nothing; add a `store` or `dump`, or pass `--output NAME=PATH`");
    }
    if !common.quiet {
        let width = outcome.steps().iter().map(|step| step.name.chars().count()).max().unwrap_or(0);
        outcome.steps().iter().for_each(|step| say(format_args!("{:width$}  {}", step.name, step_text(step))));
        outcome
            .stored()
            .iter()
            .for_each(|file| say(format_args!("wrote {} to {}", count(file.rows, "row", "rows"), file.path.display())));
        opt_outs(outcome);
        executors(outcome);
        say(format_args!("done in {seconds:.1} s"));
    }
    Ok(())
}

pub fn outcome_json(outcome: &Outcome, warnings: &[Message], common: &Common, started: Instant) -> Value {
    let stages = common.timeline.stages().into_iter();
    let stages: Value = stages.map(|(name, took)| json!({"name": name, "seconds": took.as_secs_f64()})).collect();
    let stored = outcome.stored().iter();
    let stored: Value =
        stored.map(|file| json!({"name": file.name, "path": file.path.to_string_lossy(), "rows": file.rows})).collect();
    let steps: Value = outcome.steps().iter().map(step_json).collect();
    let mut summary = json!({"steps": steps, "stages": stages, "stored": stored, "warnings": messages_json(warnings), "seconds": started.elapsed().as_secs_f64()});
    if !outcome.executors().is_empty() {
        summary["executors"] = outcome.executors().iter().map(executor_json).collect();
    }
    summary
}

fn executor_json(executor: &Executor) -> Value {
    let Executor { name, tasks, pairs, busy, shuffled_bytes, written_bytes, .. } = executor;
    json!({"name": name, "tasks": tasks, "pairs": pairs, "seconds": busy.as_secs_f64(), "shuffled_bytes": shuffled_bytes, "written_bytes": written_bytes})
}

pub fn opt_outs(outcome: &Outcome) {
    for (name, values) in outcome.columns().iter().filter_map(|column| Some((&column.name, column.survives.as_ref()?)))
    {
        let text = format!("{name}: an opt-out ({values}) in any record survives in the golden record");
        say(format_args!("  {:9} {}", "kept", text.replace(char::is_control, " ")));
    }
}

pub fn executors(outcome: &Outcome) {
    for Executor { name, tasks, pairs, busy, .. } in outcome.executors() {
        let (tasks, pairs) = (count(*tasks as usize, "task", "tasks"), count(*pairs as usize, "pair", "pairs"));
        say(format_args!("the executor {name} ran {tasks} in {:.1} s, and scored {pairs}", busy.as_secs_f64()));
    }
}

pub fn fault(fault: &Fault, common: &Common) {
    let text = match fault {
        Fault::Job(error) if common.json => return say(json!({"errors": messages_json(error.messages())})),
        Fault::Job(error) => return say(error),
        Fault::Diagnosed(errors, sources) if common.json => {
            return say(json!({"errors": diagnostics_json(errors, sources)}));
        }
        Fault::Diagnosed(errors, sources) => {
            return say(errors.iter().map(|error| error.render(sources)).collect::<Vec<_>>().join("\n\n"));
        }
        Fault::Told => return,
        Fault::Other(text) => text.clone(),
        Fault::Output(error) => format!("cannot write to standard output: {error}"),
    };
    if common.json { say(json!({"errors": [{"text": text, "hints": []}]})) } else { say(format_args!("error: {text}")) }
}

pub fn messages_json(messages: &[Message]) -> Value {
    messages.iter().map(|message| message_json(message.text(), message.hints(), message.position())).collect()
}

pub fn diagnostics_json(diagnostics: &[Diagnostic], sources: &Sources) -> Value {
    diagnostics
        .iter()
        .map(|diagnostic| {
            message_json(&diagnostic.message, &diagnostic.hints, diagnostic.span.map(|span| sources.position(span)))
        })
        .collect()
}

fn message_json(text: &str, hints: &[String], position: Option<(&str, usize)>) -> Value {
    let (file, line) = position.unzip();
    json!({"text": text, "hints": hints, "file": file, "line": line})
}

fn step_json(step: &Step) -> Value {
    let mut value = match step.kind {
        StepKind::Source => json!({"kind": "source"}),
        StepKind::Link { candidates, review, .. } => {
            json!({"kind": "link", "candidates": candidates, "review": review})
        }
        StepKind::Entity { entities, .. } => json!({"kind": "entity", "entities": entities}),
        _ => json!({"kind": "relation"}),
    };
    (value["name"], value["rows"], value["seconds"]) =
        (json!(step.name), json!(step.rows), json!(step.elapsed.as_secs_f64()));
    value
}

fn step_text(step: &Step) -> String {
    let records = count(step.rows, "record", "records");
    match step.kind {
        StepKind::Source => format!("{records} read"),
        StepKind::Link { candidates, review, .. } => {
            let doubts =
                if review == 0 { String::new() } else { format!(", {} to review", count(review, "pair", "pairs")) };
            format!(
                "{} from {}{doubts}",
                count(step.rows, "link", "links"),
                count(candidates as usize, "candidate", "candidates")
            )
        }
        StepKind::Entity { entities, .. } => format!("{} of {records}", count(entities, "entity", "entities")),
        _ => count(step.rows, "row", "rows"),
    }
}
