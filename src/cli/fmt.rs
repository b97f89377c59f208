//! `hil fmt`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hil_lang::Sources;
use hil_storage::Staging;
use serde_json::json;

use crate::cli::report::{count, say};
use crate::cli::rules::{is_pig, read, rule_files};
use crate::cli::{Common, Fault};

#[derive(clap::Args)]
pub struct Arguments {
    /// Rule files, or folders to search for them; `-` formats standard input to standard output
    #[arg(default_value = ".", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change nothing: list the files that would change, and fail if there are any
    #[arg(long)]
    check: bool,
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<(), Fault> {
    let (files, mut sources) = (rule_files(&arguments.paths)?, Sources::default());
    let (mut changed, mut errors, mut staging) = (Vec::new(), Vec::new(), Staging::default());
    let unwritable = |error: hil_storage::Error| Fault::Other(error.to_string());
    for (path, _) in &files {
        let (name, is_piped) = (path.display().to_string(), path == Path::new("-"));
        if is_pig(path) {
            return Err(Fault::Other(format!("{name} is Pig Latin, and only rule files are formatted")));
        }
        let text = read(path)?;
        match hil_lang::format(sources.add(&name, &text), &text) {
            Ok(formatted) if is_piped && !arguments.check => io::stdout().write_all(formatted.as_bytes())?,
            Ok(formatted) if formatted == text => {}
            Ok(_) if arguments.check => changed.push(name),
            Ok(formatted) => staging.stage_text(path, &formatted).map(|()| changed.push(name)).map_err(unwritable)?,
            Err(own) => errors.extend(own),
        }
    }
    if !errors.is_empty() {
        return Err(Fault::Diagnosed(errors, sources));
    }
    staging.commit().map_err(unwritable)?;
    changed.iter().filter(|_| arguments.check).try_for_each(|name| writeln!(io::stdout(), "{name}"))?;
    if common.json {
        say(json!({"files": files.len(), "changed": changed}));
    } else if !common.quiet && arguments.paths != [Path::new("-")] {
        let done = if arguments.check { "would change" } else { "changed" };
        say(format_args!("{} of {} {done}", changed.len(), count(files.len(), "file", "files")));
    }
    if arguments.check && !changed.is_empty() { Err(Fault::Told) } else { Ok(()) }
}
