//! `hil explain`.

use std::io::Write;
use std::path::PathBuf;

use hil_runner::PreparedScript;
use hil_workbench::{explain, inspect};
use serde_json::json;

use crate::cli::report::diagnostics_json;
use crate::cli::rules::{Bindings, answered, parse, tell};
use crate::cli::{Common, Fault};

#[derive(clap::Args)]
pub struct Arguments {
    /// A rule file, an output folder, or `-` for standard input
    script: PathBuf,
    /// A record, as `source:key`. Alone, it asks where its entity's golden values came from
    key: String,
    /// Another record, to ask why the two are or are not one entity
    #[arg(value_name = "KEY")]
    other: Option<String>,
    #[command(flatten)]
    bindings: Bindings,
}

pub fn run(Arguments { script, key, other, bindings }: &Arguments, common: &Common) -> Result<(), Fault> {
    let (parsed, job) = (parse(script)?, bindings.job(common));
    let script = PreparedScript::new(&parsed, &job);
    let (text, mut data, warnings) = match other {
        Some(other) => {
            let (pair, warnings) = answered(inspect::explain_pair(&script, &job, [key, other]), &script)?;
            (explain::pair(&pair), json!(pair), warnings)
        }
        None => {
            let (stories, warnings) = answered(inspect::explain_record(&script, &job, key), &script)?;
            (stories.iter().map(explain::story).collect::<Vec<_>>().join("\n"), json!({"entities": stories}), warnings)
        }
    };
    if common.json {
        data["warnings"] = diagnostics_json(&warnings, script.sources());
        return Ok(writeln!(std::io::stdout(), "{data}")?);
    }
    tell(&warnings, &script);
    Ok(write!(std::io::stdout(), "{text}")?)
}
