//! `hil test`.

use std::io::Write;
use std::path::PathBuf;

use hil_lang::Diagnostic;
use hil_runner::PreparedScript;
use serde_json::json;

use crate::cli::report::{count, diagnostics_json, say};
use crate::cli::rules::{Bindings, parse, rule_files, tell};
use crate::cli::{Common, Fault};

#[derive(clap::Args)]
pub struct Arguments {
    /// Rule files, or folders to search for those that have an `expect`; `-` is standard input
    #[arg(default_value = ".", value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    bindings: Bindings,
}

pub fn run(Arguments { paths, bindings }: &Arguments, common: &Common) -> Result<(), Fault> {
    let (job, mut files, mut is_failed) = (bindings.job(common), Vec::new(), false);
    for (path, is_named) in rule_files(paths)? {
        let parsed = parse(&path)?;
        if !parsed.has_expectations() && parsed.errors().is_empty() {
            if is_named {
                return Err(no_expectations(&path.display().to_string()));
            }
            continue;
        }
        let script = PreparedScript::new(&parsed, &job);
        let (results, warnings, errors) = match hil_workbench::inspect::test(&script, &job) {
            Ok((results, warnings)) => (results, warnings, Vec::new()),
            Err(errors) => (Vec::new(), Vec::new(), errors),
        };
        let (all, unmet) = (results.len(), results.into_iter().flatten().collect::<Vec<_>>());
        is_failed |= !unmet.is_empty() || !errors.is_empty();
        let of = |diagnostics: &[Diagnostic]| diagnostics_json(diagnostics, script.sources());
        files.push(json!({
            "file": path.to_string_lossy(), "met": all - unmet.len(), "unmet": of(&unmet), "errors": of(&errors), "warnings": of(&warnings),
        }));
        if !common.json {
            tell(&[&warnings[..], &errors, &unmet].concat(), &script);
            if !common.quiet && errors.is_empty() {
                say(format_args!(
                    "{}: {} of {} met",
                    path.display(),
                    all - unmet.len(),
                    count(all, "expectation", "expectations")
                ));
            }
        }
    }
    if files.is_empty() {
        return Err(no_expectations(
            &paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", "),
        ));
    } else if common.json {
        writeln!(std::io::stdout(), "{}", json!({"files": files}))?;
    }
    if is_failed { Err(Fault::Told) } else { Ok(()) }
}

fn no_expectations(place: &str) -> Fault {
    let error = Diagnostic::error(format!("there is no `expect` in {place}"));
    error.hint("write one in a rule file, such as `expect same('crm:1', 'crm:2');`").into()
}
