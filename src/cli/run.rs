//! `hil run`.

use std::path::PathBuf;
use std::time::Instant;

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
}

pub fn run(arguments: Arguments, common: &Common) -> Result<(), Fault> {
    let started = Instant::now();
    let script = hil::Script::from_file(&arguments.script)?;
    let job = arguments.params.into_iter().fold(common.job(&script), |job, (name, value)| job.param(name, value));
    let job = arguments.inputs.into_iter().fold(job, |job, (name, path)| job.input_path(name, path));
    let job = arguments.outputs.into_iter().fold(job, |job, (name, path)| job.output_path(name, path));
    report::outcome(&job.run()?, &[], common, started)
}
