//! `hil check`.

use std::io::Write;
use std::path::PathBuf;

use hil_lang::Severity;
use hil_runner::PreparedScript;
use hil_workbench::{explain, inspect};
use serde_json::json;

use crate::cli::report::{count, diagnostics_json, say};
use crate::cli::rules::{Bindings, parse, tell};
use crate::cli::{Common, Fault};

#[derive(clap::Args)]
pub struct Arguments {
    /// A rule file, a Pig script named *.pig, or `-` for rules on standard input
    script: PathBuf,
    #[command(flatten)]
    bindings: Bindings,
}

pub fn run(Arguments { script, bindings }: &Arguments, common: &Common) -> Result<(), Fault> {
    let (parsed, job) = (parse(script)?, bindings.job(common));
    let script = PreparedScript::new(&parsed, &job);
    let checked = inspect::examine(&script, &job, true);
    let (errors, mut out) = (checked.count(Severity::Error), std::io::stdout().lock());
    if common.json {
        let [errors, warnings] = <[_; 2]>::from(checked.diagnostics.split_at(errors))
            .map(|diagnostics| diagnostics_json(diagnostics, script.sources()));
        writeln!(out, "{}", json!({"errors": errors, "warnings": warnings, "links": checked.links}))?;
    } else {
        tell(&checked.diagnostics, &script);
        write!(out, "{}", checked.links.iter().map(explain::blocking).collect::<Vec<_>>().join("\n"))?;
        if !common.quiet {
            let warnings = count(checked.count(Severity::Warning), "warning", "warnings");
            say(format_args!("{}, {warnings}", count(errors, "error", "errors")));
        }
    }
    if errors > 0 { Err(Fault::Told) } else { Ok(()) }
}
