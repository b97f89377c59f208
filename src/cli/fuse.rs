//! `hil fuse`: writes the rules for a fusion, and runs them.

use std::path::PathBuf;
use std::time::Instant;

use hil::Table;
use hil_lang::names::{find_columns, loose, nearest, unused};
use hil_lang::quote::{name, text};
use hil_learn::{source_names, with_clause};

use crate::reading::Reading;
use crate::{Common, Fault, name_and_value, report};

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

fn resolution(argument: &str) -> Result<(String, String), String> {
    let (column, functions) = name_and_value(argument)?;
    let chain = hil_lang::parse_resolvers(hil_lang::FileId::default(), &functions).map_err(|error| error.message)?;
    // Cut at the last function, a comment after it cannot swallow the rules that follow.
    Ok((column, functions[..chain.last().map_or(0, |last| last.span.end)].to_owned()))
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<(), Fault> {
    let started = Instant::now();
    let sources = source_names(&arguments.files);
    let load = |(source, file): (&String, &PathBuf)| {
        format!(
            "load {} from {}{};\n",
            name(source),
            text(&file.to_string_lossy()),
            with_clause(arguments.reading.options())
        )
    };
    let loads: String = sources.iter().zip(&arguments.files).map(load).collect();

    // The rules name every column, so the files are read first.
    let script = hil::Script::parse(&loads)?;
    let read = sources
        .iter()
        .zip(&arguments.files)
        .fold(common.job(&script), |job, (source, file)| job.input_path(source, file).collect(source))
        .run()?;
    let tables: Vec<&Table> = sources.iter().filter_map(|source| read.table(source)).collect();

    let fused = unused("fused", |name| sources.iter().any(|source| source == name));
    let script = hil::Script::parse(&format!("{loads}insert into {fused}\n{};", query(arguments, &tables)?))?;
    let mut job = common.job(&script).output_path(fused, &arguments.output);
    for table in tables {
        job = job.input_table(table.name(), table);
    }
    report::outcome(&job.run()?, read.warnings(), common, started)
}

fn query(arguments: &Arguments, tables: &[&Table]) -> Result<String, Fault> {
    let mut columns: Vec<String> = Vec::new();
    for table in tables {
        let known = columns.clone();
        let names = table.schema().fields().iter().map(|field| field.name().clone()).collect::<Vec<_>>();
        columns.extend(names.into_iter().filter(|name| !known.iter().any(|known| loose(known) == loose(name))));
    }
    let names: Vec<&str> = columns.iter().map(String::as_str).collect();
    let find = |wanted: &String| match find_columns(wanted, names.iter().copied()).first() {
        Some(&place) => Ok(names[place]),
        None => Err(Fault::Other(match nearest(wanted, &names) {
            Some(near) => format!("there is no column `{wanted}`; did you mean `{near}`?"),
            None => format!("there is no column `{wanted}`; the columns are `{}`", names.join("`, `")),
        })),
    };
    let ids = arguments.by.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    for (table, file) in tables.iter().zip(&arguments.files) {
        if let Some(id) =
            ids.iter().find(|id| !table.schema().fields().iter().any(|field| loose(field.name()) == loose(id)))
        {
            return Err(Fault::Other(format!(
                "{} has no column `{id}` to fuse by",
                hil_storage::Location::new("".as_ref(), file)
            )));
        }
    }
    let source = arguments.source.as_ref().map(find).transpose()?;
    let chosen = arguments
        .resolve
        .iter()
        .map(|(column, chain)| Ok((if column == "*" { "*" } else { find(column)? }, chain.as_str())));
    let chosen = chosen.collect::<Result<Vec<_>, Fault>>()?;
    let chain = |column: &str| chosen.iter().rfind(|(name, _)| *name == column).map(|&(_, chain)| chain);

    let values =
        names.iter().filter(|&&column| !ids.contains(&column) && (Some(column) != source || chain(column).is_some()));
    let values = values
        .map(|column| format!("resolve({}, {})", name(column), chain(column).or(chain("*")).unwrap_or("coalesce")));
    let ids: Vec<String> = ids.iter().copied().map(name).collect();
    let mut from = tables.iter().map(|table| name(table.name())).collect::<Vec<_>>().join(", ");
    if let Some(source) = source.map(name) {
        from = format!("(select *, coalesce({source}, _source) as _source from outer_union({from}))");
    }
    Ok(format!(
        "select {}\nfuse from {from}\nfuse by ({})",
        ids.iter().cloned().chain(values).collect::<Vec<_>>().join(",\n       "),
        ids.join(", ")
    ))
}
