//! `hil diff`.

use std::io::Write;
use std::path::PathBuf;

use hil_workbench::diff::Diff;

use crate::cli::{Common, Fault, values};

#[derive(clap::Args)]
pub struct Arguments {
    /// An output folder, with clusters.csv and perhaps golden.csv
    old: PathBuf,
    /// Another, of the same sources
    new: PathBuf,
    /// How many examples to show of each kind of change
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = values::whole::<usize>)]
    examples: usize,
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<(), Fault> {
    let diff = Diff::between(&arguments.old, &arguments.new, arguments.examples)?;
    let text = if common.json { format!("{}\n", serde_json::json!(diff)) } else { diff.to_string() };
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}
