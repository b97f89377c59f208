//! Finding, parsing and binding rule files, for the commands that ask about them and run nothing.

use std::io;
use std::path::{Path, PathBuf};

use hil_lang::Diagnostic;
use hil_runner::{Input, Job, ResultFolder};
use hil_transform::Script;
use hil_workbench::inspect::Found;

use crate::cli::report::say;
use crate::cli::values::name_and_value;
use crate::cli::{Common, Fault};
use crate::packs::PACKS;

#[derive(clap::Args, Default)]
pub struct Bindings {
    /// Set a `param`
    #[arg(short, long = "param", value_name = "NAME=VALUE", value_parser = name_and_value)]
    params: Vec<(String, String)>,
    /// Replace the path of `load NAME`, or bind an undefined name
    #[arg(long = "input", value_name = "NAME=PATH", value_parser = name_and_value)]
    inputs: Vec<(String, String)>,
}

pub fn is_pig(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pig"))
}

/// `-` is standard input.
pub fn read(path: &Path) -> Result<String, Fault> {
    if path != Path::new("-") {
        return Ok(Script::read_text(path)?);
    }
    Ok(Script::read_text_from("standard input", io::stdin())?)
}

/// With any mistakes that it has. An output folder stands for its rules.
pub fn parse(path: &Path) -> Result<Script, Fault> {
    let within = path.join(ResultFolder::RULES);
    let path = if within.is_file() { &within } else { path };
    let (name, text) = (path.display().to_string(), read(path)?);
    Ok(if is_pig(path) {
        Script::of_pig(&name, &text)
    } else {
        Script::parse(&name, &text, path.parent().unwrap_or(path), PACKS)
    })
}

/// The files among `paths`, and the rule files in and under the folders, each with whether it was named.
pub fn rule_files(paths: &[PathBuf]) -> Result<Vec<(PathBuf, bool)>, Fault> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push((path.clone(), true));
            continue;
        }
        let is_visible =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        for entry in walkdir::WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_visible) {
            let file = entry.map_err(|cause| Fault::Other(cause.to_string()))?.into_path();
            if file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("hil")) && file.is_file() {
                files.push((file.strip_prefix(".").unwrap_or(&file).to_owned(), false));
            }
        }
    }
    Ok(files)
}

impl Bindings {
    pub fn job(&self, common: &Common) -> Job {
        let inputs = self.inputs.iter().map(|(name, path)| (name.clone(), Input::Path(path.into()))).collect();
        let memory = common.memory.map(|size| hil_columns::Memory::limited(size.0)).unwrap_or_default();
        Job { params: self.params.clone(), inputs, threads: common.threads, memory, ..Job::default() }
    }
}

pub fn tell(diagnostics: &[Diagnostic], script: &Script) {
    diagnostics.iter().for_each(|diagnostic| say(format_args!("{}\n", diagnostic.render(script.sources()))));
}

pub fn answered<T>(found: Found<T>, script: &Script) -> Result<(T, Vec<Diagnostic>), Fault> {
    found.map_err(|errors| Fault::Diagnosed(errors, script.sources().clone()))
}
