//! `hil run`.

use std::path::PathBuf;
use std::time::Instant;

use crate::progress::Progress;
use crate::{Common, Fault, name_and_value, report};

#[derive(clap::Args)]
pub struct Arguments {
    /// The rule file
    script: PathBuf,
    /// Set a `param`
    #[arg(short, long = "param", value_name = "NAME=VALUE", value_parser = name_and_value)]
    params: Vec<(String, String)>,
    /// Replace the path of `load NAME`, or bind an undefined name; `-` is standard input
    #[arg(long = "input", value_name = "NAME=PATH", value_parser = name_and_value)]
    inputs: Vec<(String, String)>,
    /// Store a relation there, in place of any `store NAME`; `-` is standard output
    #[arg(long = "output", value_name = "NAME=PATH", value_parser = name_and_value)]
    outputs: Vec<(String, String)>,
    /// Write the weights and priors that the run learns into the rule file
    #[arg(long)]
    save_weights: bool,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<(), Fault> {
    let started = Instant::now();
    let script = hil::Script::from_file(&arguments.script)?;
    let job = arguments.params.into_iter().fold(common.job(&script), |job, (name, value)| job.param(name, value));
    let job = arguments.inputs.into_iter().fold(job, |job, (name, path)| job.input_path(name, path));
    let job = arguments.outputs.into_iter().fold(job, |job, (name, path)| job.output_path(name, path));
    let progress = Progress::start(common, None);
    let outcome = job.on_progress(progress.on_done()).on_activity(progress.on_activity()).run();
    drop(progress);
    let outcome = outcome?;
    if let Some(rules) = outcome.rules_with_weights().filter(|_| arguments.save_weights) {
        let mut staging = hil_storage::Staging::default();
        staging
            .stage_text(&arguments.script, rules)
            .and_then(|()| staging.commit())
            .map_err(|error| Fault::Other(error.to_string()))?;
    }
    report::outcome(&outcome, &[], common, started)
}
