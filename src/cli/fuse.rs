//! `hil fuse`.

use std::path::PathBuf;
use std::time::Instant;

use hil::{Fuse, Source};

use crate::cli::reading::Reading;
use crate::cli::values::name_and_value;
use crate::cli::{Common, Fault, report};

#[derive(clap::Args)]
pub struct Arguments {
    /// The tables to fuse; each is a source, named after its file
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The column that says which real thing a row is about; repeat it for an id of several columns
    #[arg(long, required = true, value_name = "COLUMN")]
    by: Vec<String>,
    /// The column that says who claims each row
    #[arg(long, value_name = "COLUMN")]
    source: Option<String>,
    /// How to settle a column, such as `city=vote,longest`; `*` sets all the others [default: *=coalesce]
    #[arg(long, value_name = "COLUMN=FUNCTION", value_parser = resolution)]
    resolve: Vec<(String, String)>,
    /// Where to write the result
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    reading: Reading,
}

pub(super) fn resolution(argument: &str) -> Result<(String, String), String> {
    let (column, functions) = name_and_value(argument)?;
    hil_learn::parse_chain(&functions).map_err(|error| error.message)?;
    Ok((column, functions))
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<(), Fault> {
    let started = Instant::now();
    let fuse = Fuse::sources(arguments.files.iter().map(Source::file)).output(&arguments.output);
    let fuse = fuse.escape_formulas(!common.no_escape_formulas);
    let fuse = arguments.by.iter().fold(fuse, Fuse::by);
    let fuse = arguments.source.iter().fold(fuse, Fuse::source_column);
    let fuse = arguments.resolve.iter().fold(fuse, |fuse, (column, functions)| fuse.resolve(column, functions));
    let fuse = arguments.reading.options().fold(fuse, |fuse, (name, value)| fuse.read_option(name, value));
    let fuse = common.threads.into_iter().fold(fuse, Fuse::threads);
    let fuse = common.memory.into_iter().fold(fuse, |fuse, size| fuse.memory(size.0));
    let fuse = common.cluster().into_iter().fold(fuse, Fuse::cluster);
    report::outcome(&fuse.on_activity(common.timeline.listener()).run()?, common, started)
}
