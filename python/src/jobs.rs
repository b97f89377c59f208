//! `dedup`, `link`, `lookup`, `fuse` and `run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use bytesize::ByteSize;
use hil::store::RecordId;
use hil::{Cluster, Dedup, Fuse, Job, Script, Source};
use pyo3::prelude::*;

use crate::errors::InputError;
use crate::functions::{Calls, Declared};
use crate::outcome::Outcome;
use crate::table::Rows;
use crate::waiting::wait;

/// What every job takes.
#[derive(FromPyObject)]
pub struct Common {
    escape_formulas: bool,
    threads: Option<NonZeroUsize>,
    memory: Option<u64>,
    #[pyo3(from_py_with = cluster)]
    cluster: Option<Cluster>,
}

/// The bytes in a size such as `2GB`.
#[pyfunction]
pub fn size(text: &str) -> PyResult<u64> {
    let refused = |_| InputError::new_err(format!("`memory` is `{text}`; expected a size, such as 300MB or 2GB"));
    text.parse::<ByteSize>().map(|size| size.0).map_err(refused)
}

fn cluster(given: &Bound<'_, PyAny>) -> PyResult<Option<Cluster>> {
    let given = given.extract::<Option<(String, Option<PathBuf>)>>()?;
    Ok(given.map(|(url, work)| work.into_iter().fold(Cluster::new(url), Cluster::work_folder)))
}

/// The three builders have these methods in common, and no trait.
macro_rules! configured {
    ($builder:expr, $common:expr, $cancellation:expr) => {{
        let Common { escape_formulas, threads, memory, cluster } = $common;
        let builder = threads
            .into_iter()
            .fold($builder.escape_formulas(escape_formulas), |builder, threads| builder.threads(threads));
        let builder = memory.into_iter().fold(builder, |builder, bytes| builder.memory(bytes));
        cluster.into_iter().fold(builder, |builder, cluster| builder.cluster(cluster)).cancellation($cancellation)
    }};
}

/// Rules, and what a caller binds in them.
#[derive(FromPyObject)]
pub struct Rules {
    path: Option<PathBuf>,
    text: String,
    inputs: Vec<(String, Rows)>,
    params: Vec<(String, String)>,
    entity: Option<String>,
}

impl Rules {
    pub fn script(&self) -> hil::Result<Script> {
        self.path.as_ref().map_or_else(|| Script::parse(&self.text), Script::from_file)
    }

    pub fn job<'a>(&self, script: &'a Script, functions: Vec<hil::Function>) -> Job<'a> {
        let job = self.inputs.iter().fold(script.job(), |job, (name, rows)| match rows {
            Rows::Table(table) => job.input_table(name, &table.get().0),
            Rows::Path(path) => job.input_path(name, path),
        });
        let job = self.params.iter().fold(job, |job, (name, value)| job.param(name, value));
        functions.into_iter().fold(self.entity.iter().fold(job, Job::entity), Job::function)
    }
}

/// The sources, each with its name if it was given one, and the options of `load`.
#[derive(FromPyObject)]
pub struct Sources {
    rows: Vec<(Option<String>, Rows)>,
    options: Vec<(String, String)>,
}

impl Sources {
    pub fn read_by(&self, dedup: Dedup) -> Dedup {
        self.options.iter().fold(dedup, |dedup, (name, value)| dedup.read_option(name, value))
    }

    pub fn each(&self) -> Vec<Source> {
        let source = |(name, rows): &(Option<String>, Rows)| {
            let source = match rows {
                Rows::Table(table) => Source::table(&table.get().0),
                Rows::Path(path) => Source::file(path),
            };
            name.iter().fold(source, Source::named)
        };
        self.rows.iter().map(source).collect()
    }
}

/// The function that was called, and what only `lookup` takes.
#[derive(FromPyObject)]
pub struct Task {
    name: String,
    top: Option<usize>,
    precision: Option<f64>,
}

type Name = (String, String);

/// What the caller knows better than the columns show.
#[derive(FromPyObject)]
pub struct Corrections {
    key: Option<String>,
    entity_type: Option<String>,
    ignored: Vec<String>,
    kinds: Vec<(String, String)>,
    threshold: Option<f64>,
    answers: Vec<(Name, Name, bool)>,
    resolutions: Vec<(String, String)>,
    preferred: Vec<String>,
    ids_from: Option<PathBuf>,
    related: bool,
}

impl Corrections {
    fn apply(self, dedup: Dedup) -> Dedup {
        let dedup = self.key.into_iter().fold(dedup, Dedup::key);
        let dedup = self.threshold.into_iter().fold(dedup, Dedup::threshold);
        let record = |(source, key): Name| RecordId::new(source, key);
        let dedup =
            self.answers.into_iter().fold(dedup, |dedup, (a, b, same)| dedup.answer(record(a), record(b), same));
        let dedup =
            self.resolutions.into_iter().fold(dedup, |dedup, (column, functions)| dedup.resolve(column, functions));
        let dedup = self.preferred.into_iter().fold(dedup, Dedup::prefer);
        let dedup = self.ids_from.into_iter().fold(dedup, Dedup::ids_from).related(self.related);
        let dedup = self.entity_type.into_iter().fold(dedup, Dedup::entity_type);
        let dedup = self.ignored.into_iter().fold(dedup, Dedup::ignore);
        self.kinds.into_iter().fold(dedup, |dedup, (column, kind)| dedup.kind(column, kind))
    }
}

/// Where `dedup`, `link` and `lookup` write, if anywhere.
#[derive(FromPyObject)]
pub struct Output {
    folder: Option<PathBuf>,
    extension: Option<String>,
    golden: Option<PathBuf>,
    force: bool,
}

impl Output {
    fn apply(self, dedup: Dedup) -> Dedup {
        let dedup = self.folder.into_iter().fold(dedup, Dedup::folder);
        let dedup = self.extension.into_iter().fold(dedup, Dedup::output_format);
        self.golden.into_iter().fold(dedup, Dedup::golden).force(self.force)
    }
}

#[pyfunction]
pub fn dedup(
    py: Python<'_>,
    sources: Sources,
    task: Task,
    corrections: Corrections,
    output: Output,
    common: Common,
) -> PyResult<Outcome> {
    let Task { name, top, precision } = task;
    let dedup = match (name.as_str(), &sources.each()[..]) {
        ("dedup", each) => Dedup::sources(each.to_vec()),
        ("link", [first, second]) => Dedup::link_sources(first.clone(), second.clone()),
        ("lookup", [rows, reference]) => hil::lookup(rows.clone(), reference.clone()),
        _ => return Err(InputError::new_err(format!("`{name}` takes two sources"))),
    };
    let dedup = precision.into_iter().fold(top.into_iter().fold(sources.read_by(dedup), Dedup::top), Dedup::precision);
    let dedup = corrections.apply(output.apply(dedup)).collect_report();
    let outcome = wait(py, &Calls::default(), |cancellation| configured!(dedup, common, cancellation).run())?;
    Ok(Outcome::new(outcome, None))
}

#[derive(FromPyObject)]
pub struct Fusion {
    by: Vec<String>,
    source: Option<String>,
    resolutions: Vec<(String, String)>,
    output: Option<PathBuf>,
}

#[pyfunction]
pub fn fuse(
    py: Python<'_>,
    sources: Sources,
    fusion: Fusion,
    functions: Vec<Declared>,
    common: Common,
) -> PyResult<Outcome> {
    let Fusion { by, source, resolutions, output } = fusion;
    let (calls, fuse) = (Calls::default(), Fuse::sources(sources.each()).collect_report());
    let fuse = sources.options.iter().fold(fuse, |fuse, (name, value)| fuse.read_option(name, value));
    let fuse = source.into_iter().fold(by.into_iter().fold(fuse, Fuse::by), Fuse::source_column);
    let fuse = output.into_iter().fold(fuse, Fuse::output);
    let fuse = resolutions.into_iter().fold(fuse, |fuse, (column, functions)| fuse.resolve(column, functions));
    let fuse = calls.functions(functions).into_iter().fold(fuse, Fuse::function);
    let outcome = wait(py, &calls, |cancellation| configured!(fuse, common, cancellation).run())?;
    Ok(Outcome::new(outcome, None))
}

#[pyfunction]
pub fn run(
    py: Python<'_>,
    rules: Rules,
    param_files: Vec<PathBuf>,
    outputs: Vec<(String, PathBuf)>,
    tables: Vec<String>,
    functions: Vec<Declared>,
    common: Common,
) -> PyResult<Outcome> {
    let calls = Calls::default();
    let functions = calls.functions(functions);
    wait(py, &calls, |cancellation| {
        let script = rules.script()?;
        let job = tables.into_iter().fold(rules.job(&script, functions), Job::collect);
        let job = param_files.into_iter().fold(job, Job::param_file);
        let job = outputs.into_iter().fold(job, |job, (name, path)| job.output_path(name, path));
        let outcome = configured!(job.collect_results().collect_report(), common, cancellation).run()?;
        Ok(Outcome::new(outcome, Some(&script)))
    })
}
