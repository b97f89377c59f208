//! `hil run`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Instant;

use crate::cli::progress::Progress;
use crate::cli::values::name_and_value;
use crate::cli::{Common, Fault, report};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").args(["script", "file", "execute"]).required(true))]
pub struct Arguments {
    /// A rule file, or a Pig script named *.pig
    script: Option<PathBuf>,
    /// Set a `param`, or a parameter of a Pig script
    #[arg(short, long = "param", value_name = "NAME=VALUE", value_parser = name_and_value)]
    params: Vec<(String, String)>,
    /// Replace the path of `load NAME`, or bind an undefined name; `-` is standard input
    #[arg(long = "input", value_name = "NAME=PATH", value_parser = name_and_value)]
    inputs: Vec<(String, String)>,
    /// Store a relation there, in place of any `store NAME`; `-` is standard output
    #[arg(long = "output", value_name = "NAME=PATH", value_parser = name_and_value)]
    outputs: Vec<(String, String)>,
    /// Write a report on the run there, as one HTML page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write the weights and priors that the run learns into the rule file
    #[arg(long)]
    save_weights: bool,
    /// A Pig script, whatever its name
    #[arg(short, long, value_name = "SCRIPT", help_heading = FOR_PIG)]
    file: Option<PathBuf>,
    /// Pig Latin to run, in place of a script
    #[arg(short, long, value_name = "TEXT", help_heading = FOR_PIG)]
    execute: Option<String>,
    /// Read parameters from a file of NAME = VALUE lines
    #[arg(short = 'm', long = "param-file", alias = "param_file", value_name = "PATH", help_heading = FOR_PIG)]
    param_files: Vec<PathBuf>,
    /// Accepted from habit: only --cluster says where a script runs
    #[arg(short = 'x', long = "exectype", value_name = "MODE", value_parser = ["local", "tez_local", "spark_local"], ignore_case = true, help_heading = FOR_PIG)]
    _mode: Option<String>,
}

const FOR_PIG: &str = "As in Pig, where -param and -param_file also take one dash";

/// The command line, with a second dash on the long options that Pig writes with one.
pub fn with_second_dashes(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    const OF_PIG: [&str; 5] = ["-param", "-param_file", "-exectype", "-execute", "-file"];
    let mut is_run = false;
    let word = |word: OsString| {
        is_run = (is_run || word == "run") && word != "--";
        word.to_str()
            .filter(|word| is_run && OF_PIG.contains(word))
            .map_or(word.clone(), |word| format!("-{word}").into())
    };
    words.into_iter().map(word).collect()
}

pub fn run(arguments: Arguments, common: &Common) -> Result<(), Fault> {
    let started = Instant::now();
    let script = match (&arguments.script, &arguments.file) {
        (Some(path), _) => hil::Script::from_file(path)?,
        (_, Some(path)) => hil::Script::pig_from_file(path)?,
        _ => hil::Script::pig(arguments.execute.as_deref().unwrap_or_default()),
    };
    let job = arguments.params.into_iter().fold(common.job(&script), |job, (name, value)| job.param(name, value));
    let job = arguments.param_files.into_iter().fold(job, hil::Job::param_file);
    let job = arguments.inputs.into_iter().fold(job, |job, (name, path)| job.input_path(name, path));
    let job = arguments.outputs.into_iter().fold(job, |job, (name, path)| job.output_path(name, path));
    let job = arguments.report.iter().fold(job, hil::Job::report);
    let progress = Progress::start(common, None);
    let outcome = job.on_progress(progress.on_done()).on_activity(progress.on_activity()).run();
    drop(progress);
    let outcome = outcome?;
    if let Some((rules, path)) = outcome.rules_with_weights().zip(arguments.script).filter(|_| arguments.save_weights) {
        let mut staging = hil_storage::Staging::default();
        staging
            .stage_text(&path, rules)
            .and_then(|()| staging.commit())
            .map_err(|error| Fault::Other(error.to_string()))?;
    }
    report::outcome(&outcome, common, started)?;
    if let Some(path) = arguments.report.filter(|path| !common.quiet && !common.json && path.as_os_str() != "-") {
        report::say(format_args!("the report is {}", path.display()));
    }
    Ok(())
}
