//! The commands of Pig's shell, which steer a script and are no part of its relations.

use std::path::PathBuf;

use hil_lang::ast::Name;
use hil_lang::{Diagnostic, Span};
use hil_pig_values::Zone;
use hil_transform::failure::{Result, error, fail};
use itertools::Itertools;

use super::{Names, Resolver};
use crate::commands::FileCommand;
use crate::program::Scope;

/// The properties that change what is read or written, in ways that hil does not.
const REFUSED: [&str; 6] = [
    "textinputformat.record.delimiter",
    "pig.default.load.func",
    "pig.default.store.func",
    "pig.store.schema.disambiguate",
    "pig.textoutputformat.separator",
    "pig.error-handling.enabled",
];

/// What `SET` has said. Other properties tune Hadoop, and change no result.
#[derive(Default)]
pub(super) struct Settings {
    is_compressed: bool,
    codec: Option<&'static str>,
    pub import_folders: Vec<String>,
    pub metastore: Option<String>,
}

impl Settings {
    /// The extension of the files in a folder of this name.
    pub fn compression(&self, folder: &str) -> &'static str {
        match folder.trim_end_matches('/').rsplit_once('.') {
            _ if self.is_compressed => self.codec.unwrap_or(".gz"),
            Some((_, "gz")) => ".gz",
            Some((_, "bz" | "bz2")) => ".bz2",
            _ => "",
        }
    }
}

impl Resolver<'_> {
    pub(super) fn shell(&mut self, name: &Name, words: &[Name], span: Span) -> Result<()> {
        match (name.text.as_str(), words) {
            ("set", [key, value @ ..]) if !value.is_empty() => {
                self.set(&key.text, &value.iter().map(|word| &word.text).join(" "))
            }
            ("set", _) => fail(Diagnostic::error("`SET` takes a property and its value")),
            ("register", [file, rest @ ..])
                if rest.first().is_some_and(|word| word.text.eq_ignore_ascii_case("using")) =>
            {
                let refusal =
                    Diagnostic::error(format!("functions in a script, such as {}, are not supported", file.text));
                fail(refusal.hint("`STREAM` sends rows through a program, and the Rust API registers functions"))
            }
            ("register", [file, ..]) => {
                let warning =
                    Diagnostic::warning(format!("{} is not read, since hil runs no Java", file.text)).at(span);
                self.program
                    .warnings
                    .push(warning.hint("Pig's own functions, and the common ones of Piggybank, are built in"));
                Ok(())
            }
            ("register", []) => fail(Diagnostic::error("`REGISTER` takes a path")),
            ("quit", _) => {
                self.state.has_quit = true;
                Ok(())
            }
            ("cd", [folder]) => {
                let path = hil_storage::parts::plain(&folder.text)?;
                self.names.scope.folder = hil_storage::joined(&self.names.scope.folder, path);
                Ok(())
            }
            ("cd", _) => fail(Diagnostic::error("`cd` takes one folder")),
            ("exec", []) => self.cut("`exec`", span),
            ("exec" | "run", _) => self.other_script(name, words, span),
            _ => {
                let command = FileCommand::new(name, words, &self.names.scope.folder, span)?;
                self.cut(&format!("the command `{}`", name.text), span)?;
                let ended = self.program.segments.len() - 2;
                self.program.segments[ended].command = Some(command);
                Ok(())
            }
        }
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let settings = &mut self.state.settings;
        match key {
            _ if REFUSED.contains(&key) => {
                return fail(Diagnostic::error(format!("the property `{key}` is not supported")));
            }
            "pig.datetime.default.tz" => {
                value.parse::<Zone>().map_err(Diagnostic::error)?;
                self.program.zone = Some(value.to_owned());
            }
            "hive.metastore.uris" => settings.metastore = Some(value.to_owned()),
            "pig.import.search.path" => settings.import_folders = value.split(',').map(str::to_owned).collect(),
            "output.compression.enabled" | "mapred.output.compress" | "mapreduce.output.fileoutputformat.compress" => {
                settings.is_compressed = value.eq_ignore_ascii_case("true");
            }
            "output.compression.codec"
            | "mapred.output.compression.codec"
            | "mapreduce.output.fileoutputformat.compress.codec" => {
                let known = [("GzipCodec", ".gz"), ("BZip2Codec", ".bz2")]
                    .into_iter()
                    .find(|(class, _)| value.ends_with(class));
                let unknown = || {
                    Diagnostic::error(format!("the codec `{value}` is not supported"))
                        .hint("use GzipCodec or BZip2Codec")
                };
                settings.codec = Some(known.ok_or_else(unknown)?.1);
            }
            _ => {}
        }
        Ok(())
    }

    /// `run` goes on with this script's aliases, and `exec` has its own.
    fn other_script(&mut self, command: &Name, words: &[Name], span: Span) -> Result<()> {
        let usage = || {
            error(format!("`{}` takes `-param NAME=VALUE`, `-param_file PATH` and then a script", command.text), span)
        };
        let (script, options) = words.split_last().filter(|(_, options)| options.len() % 2 == 0).ok_or_else(usage)?;
        let (mut files, mut values) = (Vec::<PathBuf>::new(), Vec::new());
        for (option, value) in options.iter().tuples() {
            match (option.text.as_str(), value.text.split_once('=')) {
                ("-param", Some((name, value))) => values.push((name.to_owned(), value.to_owned())),
                ("-param_file", _) => files.push(self.find(value)?),
                _ => return fail(usage()),
            }
        }
        let parameters = self.given(self.names.parameters.clone(), &files, &values)?;
        let text = self.find(script).and_then(|path| self.read(&path)).map_err(|failure| failure.at(script.span))?;
        if command.text == "run" {
            let outer = std::mem::replace(&mut self.names.parameters, parameters);
            return self.inner_text(text).map(|()| self.names.parameters = outer);
        }
        self.cut("`exec`", span)?;
        self.state.namespaces += 1;
        let scope =
            Scope { namespace: self.state.namespaces, folder: self.names.scope.folder.clone(), ..Scope::default() };
        let outer = std::mem::replace(&mut self.names, Names { scope, parameters, ..Names::default() });
        let resolved = self.inner_text(text);
        self.names = outer;
        resolved.and_then(|()| self.cut("`exec`", span))
    }
}
