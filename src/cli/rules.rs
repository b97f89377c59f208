//! `hil check`, `hil test` and `hil explain`: questions about a rule file that change nothing.

use std::io::Write;
use std::path::{Path, PathBuf};

use hil_lang::{Diagnostic, Severity};
use hil_transform::inspect::Found;
use hil_transform::{Input, Job, Script};
use hil_workbench::explain;
use serde_json::json;

use crate::cli::report::{count, diagnostics_json, say};
use crate::cli::{Common, Fault, name_and_value};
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

#[derive(clap::Args)]
pub struct Check {
    /// A rule file, or a Pig script named *.pig
    script: PathBuf,
    #[command(flatten)]
    bindings: Bindings,
}

#[derive(clap::Args)]
pub struct Test {
    /// Rule files, or folders to search for those that have an `expect`
    #[arg(default_value = ".", value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    bindings: Bindings,
}

#[derive(clap::Args)]
pub struct Explain {
    /// A rule file
    script: PathBuf,
    /// A record, as `source:key`. Alone, it asks where its entity's golden values came from
    key: String,
    /// Another record, to ask why the two are or are not one entity
    #[arg(value_name = "KEY")]
    other: Option<String>,
    #[command(flatten)]
    bindings: Bindings,
}

pub fn is_pig(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pig"))
}

/// With any mistakes that it has.
pub fn parse(path: &Path) -> Result<Script, Fault> {
    let (name, text) = (path.display().to_string(), Script::read_text(path)?);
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
        let memory = common.memory.map(|size| hil_storage::held::Memory::limited(size.0)).unwrap_or_default();
        Job { params: self.params.clone(), inputs, threads: common.threads, memory, ..Job::default() }
    }
}

fn tell(diagnostics: &[Diagnostic], script: &Script) {
    diagnostics.iter().for_each(|own| say(format_args!("{}\n", own.render(script.sources()))));
}

pub fn answered<T>(found: Found<T>, script: &Script) -> Result<(T, Vec<Diagnostic>), Fault> {
    found.map_err(|errors| Fault::Diagnosed(errors, script.sources().clone()))
}

pub fn check(Check { script, bindings }: &Check, common: &Common) -> Result<(), Fault> {
    let (parsed, job) = (parse(script)?, bindings.job(common));
    let script = parsed.prepared(&job);
    let checked = script.examine(&job, true);
    let (errors, mut out) = (checked.count(Severity::Error), std::io::stdout().lock());
    if common.json {
        let [errors, warnings] =
            <[_; 2]>::from(checked.diagnostics.split_at(errors)).map(|own| diagnostics_json(own, script.sources()));
        writeln!(out, "{}", json!({"errors": errors, "warnings": warnings, "links": checked.links}))?;
    } else {
        tell(&checked.diagnostics, &script);
        write!(out, "{}", checked.links.iter().map(explain::blocking).collect::<Vec<_>>().join("\n"))?;
        if !common.quiet {
            let warnings = count(checked.count(Severity::Warning), "warning", "warnings");
            say(format_args!("{}, {warnings}", count(errors, "error", "errors")));
        }
    }
    if errors > 0 { Err(Fault::Told) } else { Ok(()) }
}

pub fn test(Test { paths, bindings }: &Test, common: &Common) -> Result<(), Fault> {
    let (job, mut files, mut is_failed) = (bindings.job(common), Vec::new(), false);
    for (path, is_named) in rule_files(paths)? {
        let parsed = parse(&path)?;
        if !parsed.has_expectations() && parsed.errors().is_empty() {
            if is_named {
                return Err(no_expectations(&path.display().to_string()));
            }
            continue;
        }
        let script = parsed.prepared(&job);
        let (results, warnings, errors) = match script.test(&job) {
            Ok((results, warnings)) => (results, warnings, Vec::new()),
            Err(errors) => (Vec::new(), Vec::new(), errors),
        };
        let (all, unmet) = (results.len(), results.into_iter().flatten().collect::<Vec<_>>());
        is_failed |= !unmet.is_empty() || !errors.is_empty();
        let of = |own: &[Diagnostic]| diagnostics_json(own, script.sources());
        files.push(json!({
            "file": path.to_string_lossy(), "met": all - unmet.len(), "unmet": of(&unmet), "errors": of(&errors), "warnings": of(&warnings),
        }));
        if !common.json {
            tell(&[&warnings[..], &errors, &unmet].concat(), &script);
            if !common.quiet && errors.is_empty() {
                say(format_args!(
                    "{}: {} of {} met",
                    path.display(),
                    all - unmet.len(),
                    count(all, "expectation", "expectations")
                ));
            }
        }
    }
    if files.is_empty() {
        return Err(no_expectations(
            &paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", "),
        ));
    } else if common.json {
        writeln!(std::io::stdout(), "{}", json!({"files": files}))?;
    }
    if is_failed { Err(Fault::Told) } else { Ok(()) }
}

fn no_expectations(place: &str) -> Fault {
    let error = Diagnostic::error(format!("there is no `expect` in {place}"));
    error.hint("write one in a rule file, such as `expect same('crm:1', 'crm:2');`").into()
}

pub fn explain(Explain { script, key, other, bindings }: &Explain, common: &Common) -> Result<(), Fault> {
    let (parsed, job) = (parse(script)?, bindings.job(common));
    let script = parsed.prepared(&job);
    let (text, mut data, warnings) = match other {
        Some(other) => {
            let (pair, warnings) = answered(script.explain_pair(&job, [key, other]), &script)?;
            (explain::pair(&pair), json!(pair), warnings)
        }
        None => {
            let (stories, warnings) = answered(script.explain_record(&job, key), &script)?;
            (stories.iter().map(explain::story).collect::<Vec<_>>().join("\n"), json!({"entities": stories}), warnings)
        }
    };
    if common.json {
        data["warnings"] = diagnostics_json(&warnings, script.sources());
        return Ok(writeln!(std::io::stdout(), "{data}")?);
    }
    tell(&warnings, &script);
    Ok(write!(std::io::stdout(), "{text}")?)
}
