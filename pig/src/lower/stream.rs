//! `STREAM`, with the files that `SHIP` and `CACHE` put in the command's working directory.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::rc::Rc;

use hil_columns::{Batch, Chunk};
use hil_lang::Diagnostic;
use hil_lang::pig::Field;
use hil_lang::pig::ast::Shipped;
use hil_storage::{Location, Provisional, identity, joined, open_raw, parts};
use hil_transform::failure::{Failure, Result, error, fail};
use itertools::Itertools;

use super::load::with_schema;
use crate::commands::{shell, succeeded};
use crate::compiler::PigCompiler;
use crate::files::{Files, Read};
use crate::formats::Sink;
use crate::program::{Node, Streaming};
use crate::table::Table;
use crate::typed::Typed;

pub(super) fn lower(
    compiler: &PigCompiler,
    node: &Node,
    input: &Table,
    command: &Streaming,
    schema: Option<&[Field]>,
) -> Result<Table> {
    let (loader, Typed { expr, field }) = (&command.output.0, command.input.0.tuple(input)?);
    let fields = loader.fields(loader.own_schema(None)?, schema);
    let (command, sink) = (command.clone(), compiler.sink(node, fields.clone()));
    let read: Rc<Read> = Rc::new(move |files, tuples, warn| {
        run(&command, &command.input.0.records(tuples, &field.ty), &sink, files, warn)
    });
    let tuples = compiler.view(&input.rows, vec![expr]);
    let table = compiler.read(node.scope.position.to_string(), node.span, &fields, Some(&tuples), read);
    with_schema(compiler, node, table.reduced(input.is_reduced), schema)
}

/// All rows go through one process, in order.
fn run(
    command: &Streaming,
    records: &[Chunk],
    sink: &Sink,
    files: &dyn Files,
    warn: &dyn Fn(Diagnostic),
) -> Result<Vec<Batch>> {
    let Streaming { line, folder, input: (_, input_file), output: (loader, output_file), shipped } = command;
    let feed = |out: &mut dyn Write| {
        records.iter().try_for_each(|chunk| {
            Ok::<_, Failure>(
                out.write_all(arrow::array::AsArray::as_binary::<i32>(&chunk.load()?).values())
                    .map_err(hil_storage::Error::from)?,
            )
        })
    };
    let mut made = Provisional::default();
    for file in shipped {
        ship(file, folder, &mut made, warn).map_err(|failure| failure.at(file.path.span))?;
    }
    let mut create = |name: &String| {
        let path = folder.join(name);
        made.add(|| {
            files.read_set().access().create(&path, File::options().create_new(true)).map(|file| (path.clone(), file))
        })
        .map_err(|cause| hil_storage::Error::from(cause).in_file(path.display()))
    };
    input_file.iter().try_for_each(|name| feed(&mut create(name)?))?;
    output_file.iter().try_for_each(|name| create(name).map(drop))?;

    let mut process = shell(line, folder);
    let mut child = process
        .stdin(std::process::Stdio::piped())
        .spawn()
        .map_err(|cause| Diagnostic::error(format!("bash cannot run `{line}`: {cause}")))?;
    let (pipe, printed) =
        (child.stdin.take().filter(|_| input_file.is_none()), child.stdout.take().filter(|_| output_file.is_none()));
    let (read, fed, ended) = std::thread::scope(|threads| {
        let (feeder, waiter) =
            (threads.spawn(|| pipe.map(|mut pipe| feed(&mut pipe))), threads.spawn(|| child.wait_with_output()));
        (printed.map(|printed| loader.read(printed, Path::new(line), sink)), feeder.join(), waiter.join())
    });
    let (Ok(fed), Ok(ended)) = (fed, ended) else { return Err(Failure::internal("a thread of `STREAM` failed")) };
    let batches = read.transpose()?;
    succeeded(line, ended)?;
    // A program such as `head` may stop reading once it has enough.
    fed.into_iter()
        .filter_map(Result::err)
        .filter(|failure| !failure.to_string().contains("broken pipe"))
        .try_for_each(Err)?;
    let from_file = output_file.iter().map(|name| loader.read_file(&Location::File(folder.join(name)), sink));
    batches.map(Ok).into_iter().chain(from_file).flatten_ok().collect()
}

/// Copies a file into `folder`, for as long as `made` lives. As in Pig's local mode, one that is there already stays.
fn ship(file: &Shipped, folder: &Path, made: &mut Provisional, warn: &dyn Fn(Diagnostic)) -> Result<()> {
    let (path, span) = (&file.path.text, file.path.span);
    let source = joined(folder, parts::plain(path)?);
    let name = file.name.as_deref().map_or(source.as_path(), Path::new).file_name();
    let Some(name) = name else { return fail(error(format!("'{path}' does not name a file"), span)) };
    let target = folder.join(name);
    let warn = |cause: String| warn(Diagnostic::warning(format!("{path} is not copied: {cause}")).at(span));
    if hil_storage::exists(&target)? {
        if identity(&source) != identity(&target) {
            warn(format!("the command finds the {} that is in the working directory", name.display()));
        }
        return Ok(());
    }
    let mut bytes = open_raw(&source).map_err(|cause| cause.in_file(source.display()))?;
    match made.add(|| create_executable(&target).map(|copy| (target.clone(), copy))) {
        Ok(mut copy) => {
            let copied = std::io::copy(&mut bytes, &mut copy);
            copied.map_err(|cause| hil_storage::Error::from(cause).in_file(source.display()))?;
        }
        // The working directory may be read-only, and the command may name the file by its whole path.
        Err(cause) => warn(cause.to_string()),
    }
    Ok(())
}

/// Hadoop lets a task run whatever is shipped to it.
fn create_executable(path: &Path) -> std::io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o700);
    options.write(true).create_new(true).open(path)
}
