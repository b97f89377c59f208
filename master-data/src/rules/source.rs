//! Reading records for one source of a store.

use std::io::Write;
use std::path::Path;

use arrow::array::AsArray;
use arrow::datatypes::Fields;
use hil_columns::Memory;
use hil_engine::Engine;
use hil_lang::{Diagnostic, ast};
use hil_runner::Dataset;
use hil_runner::keys::{key_of, rounded_identifiers};
use hil_storage::{Location, ReadOptions, Table, row};
use hil_transform::catalog::SourceRequest;
use hil_transform::failure::{Failure, from_storage};
use itertools::Itertools;

pub struct Source {
    pub name: String,
    pub fields: Fields,
    pub key: ast::Name,
    /// The path in the rules, which `options` are for.
    path: String,
    options: ReadOptions,
}

impl Source {
    pub(super) fn new(request: SourceRequest, key: ast::Name, fields: Fields) -> Self {
        let (path, options) = (request.path.map(|path| path.text).unwrap_or_default(), request.options.read);
        Self { name: request.name, fields, key, path, options: ReadOptions { keep_bad_rows: false, ..options } }
    }

    /// The tables in a file. The options of the source's `load` apply if it is of the same kind, and else only `nulls`.
    pub fn read(&self, path: &Path, memory: &Memory) -> super::Result<Vec<Table>> {
        let Self { path: written, options, .. } = self;
        let kind = |path: &Path| match Location::new(Path::new(""), path) {
            Location::Url(url) => url.to_string().split(':').next().map(str::to_owned),
            _ => path.extension().map(|extension| extension.to_string_lossy().to_lowercase()),
        };
        let is_alike =
            kind(path) == kind(Path::new(written)) || path == "-" && options.table.is_none() && options.query.is_none();
        // The file need not have each column that `nulls` names, so that applies later.
        let plain = ReadOptions::default();
        let options = if is_alike { ReadOptions { nulls: plain.nulls, ..options.clone() } } else { plain };
        let options = ReadOptions { pattern_depth: hil_storage::pattern_depth(path), ..options };
        let read =
            hil_storage::expand(Path::new(""), path).and_then(|files| hil_storage::read_all(&files, &options, memory));
        Ok(read.map_err(Failure::from)?)
    }

    /// As a file with these bytes would be read. Messages call it `place`.
    pub fn read_csv(&self, bytes: &[u8], place: &str) -> super::Result<Vec<Table>> {
        let unwritable = |cause: std::io::Error| vec![from_storage(&cause.into(), Diagnostic::error)];
        let mut file = tempfile::Builder::new().suffix(".csv").tempfile().map_err(unwritable)?;
        file.write_all(bytes).map_err(unwritable)?;
        let path = file.path().display().to_string();
        let renamed = |error: Diagnostic| Diagnostic { message: error.message.replace(&path, place), ..error };
        let mut tables = self
            .read(file.path(), &Memory::default())
            .map_err(|errors| errors.into_iter().map(renamed).collect_vec())?;
        tables
            .iter_mut()
            .flat_map(|table| &mut table.warnings)
            .for_each(|warning| warning.file = Some(place.to_owned()));
        Ok(tables)
    }

    /// The rows of some tables as a source keeps them, and warnings. Messages call the tables `place`.
    ///
    /// Each row comes with its key; unless it is only to be searched for, and so needs none.
    pub fn conform(&self, tables: &[Table], place: &str, needs_keys: bool) -> super::Result<Conformed> {
        let Self { name, fields, key, options, .. } = self;
        let (mut batches, mut warnings) = (Vec::new(), Vec::new());
        for table in tables.iter().filter(|table| !table.schema.fields().is_empty()) {
            let conformed = row::conform(table, fields, &options.nulls);
            let (conformed, lacking) = conformed.map_err(|error| {
                let remedy =
                    format!("`hil store rebuild DIR SCRIPT --input {name}=FILE` gives it the columns of a file");
                let error = from_storage(&error.in_file(place), Diagnostic::error);
                vec![if needs_keys { error.hint(remedy) } else { error }]
            })?;
            batches.extend(conformed);
            warnings.extend(table.warnings.iter().map(|warning| from_storage(warning, Diagnostic::warning)));
            if needs_keys && !lacking.is_empty() {
                let is_whole = |name: &String| table.schema.fields().iter().all(|field| field.name() != name);
                let part = if lacking.iter().all(is_whole) { "" } else { "some of " };
                let warning = format!("{part}{place} has no `{}`, so those values are null", lacking.join("`, `"));
                warnings.push(Diagnostic::warning(warning).hint("a record replaces the one with its key, whole"));
            }
        }
        let rows = batches
            .iter()
            .flat_map(|columns| (0..columns[0].len()).map(|place| row::encode(columns, place)))
            .collect_vec();
        let mut keys = Vec::new();
        if needs_keys {
            let relation = Dataset::of_arrays(name, fields, batches);
            let engine = Engine::new(1, &Memory::default());
            let unplaced = |failure: Failure| {
                failure.0.into_iter().map(|error| Diagnostic { span: None, hints: Vec::new(), ..error }).collect_vec()
            };
            for chunk in key_of(&relation, key, place, &engine).map_err(unplaced)? {
                keys.extend(chunk.load().map_err(Failure::from)?.as_string_view().iter().flatten().map(str::to_owned));
            }
            warnings.extend(rounded_identifiers(&relation, place, &engine)?);
        }
        keys.resize(rows.len(), String::new());
        Ok((keys.into_iter().zip(rows).collect(), warnings))
    }
}

pub type Conformed = (Vec<(String, String)>, Vec<Diagnostic>);
