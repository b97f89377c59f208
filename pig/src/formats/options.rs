//! The names of classes, and the texts that configure them.

use arrow::datatypes::SchemaRef;
use hil_lang::ast::{Named, StatementKind};
use hil_lang::pig::ast::Constructor;
use hil_lang::pig::{Field, parse_schema};
use hil_lang::{Diagnostic, FileId};
use hil_transform::failure::{Failure, Result, error, fail};

/// A class of a package that is built in, without its package; any other name as it is.
pub(crate) fn short_name(name: &str) -> &str {
    const PACKAGES: [&str; 11] = [
        "org.apache.pig.builtin.",
        "org.apache.pig.piggybank.",
        "org.apache.pig.backend.hadoop.hbase.",
        "org.apache.hive.hcatalog.pig.",
        "org.apache.hcatalog.pig.",
        "org.apache.parquet.pig.",
        "parquet.pig.",
        "com.mongodb.hadoop.pig.",
        "com.twitter.elephantbird.pig.load.Json",
        "com.mycustomloader.vsamloader.",
        "com.xmlgenerator.",
    ];
    let is_known = PACKAGES.iter().any(|package| name.starts_with(package));
    name.rsplit('.').next().filter(|_| is_known).unwrap_or(name)
}

pub(super) fn unknown_class(class: &Constructor, role: &str, known: &[&str]) -> Diagnostic {
    let unknown = error(format!("there is no {role} `{}`", class.name.text), class.name.span);
    let unknown = if class.name.text.contains('.') {
        unknown.hint("hil runs no Java, so only the classes that it has built in work")
    } else {
        unknown
    };
    unknown.suggest(class.name.text.rsplit('.').next().unwrap_or_default(), known)
}

/// For errors in [`Options::of_rules`], whose places are in no script.
pub(super) fn unplaced(Failure(errors): Failure) -> Failure {
    Failure(errors.into_iter().map(|error| Diagnostic { span: None, ..error }).collect())
}

pub(super) struct Options<'a>(pub &'a Constructor);

impl Options<'_> {
    pub fn refuse<T>(&self, why: impl std::fmt::Display) -> Result<T> {
        fail(error(format!("`{}` {why}", short_name(&self.0.name.text)), self.0.name.span))
    }

    /// Whether it has from `least` to `most` of them.
    pub fn count(&self, least: usize, most: usize) -> Result<()> {
        hil_transform::bind::check_arity(short_name(&self.0.name.text), self.0.options.len(), least..=most)
            .map_err(|failure| failure.at(self.0.name.span))
    }

    pub fn get(&self, place: usize) -> Option<&str> {
        self.0.options.get(place).map(String::as_str)
    }

    /// One byte, which may be spelt as Pig's `\t`, `\x01` or `\u0001`.
    pub fn delimiter(&self, place: usize, default: u8) -> Result<u8> {
        let Some(written) = self.get(place) else { return Ok(default) };
        let byte = match written.as_bytes() {
            [only] => Some(*only),
            b"\\t" => Some(b'\t'),
            [b'\\', b'x' | b'u', ..] => u8::from_str_radix(&written[2..], 16).ok(),
            _ => None,
        };
        byte.map_or_else(|| self.refuse(format!("takes a delimiter of one byte, and not '{written}'")), Ok)
    }

    /// Which of `choices` an option is, ignoring case. The first is the default.
    pub fn choice(&self, place: usize, choices: &[&'static str]) -> Result<&'static str> {
        let written = self.get(place).unwrap_or(choices[0]);
        let found = choices.iter().find(|choice| choice.eq_ignore_ascii_case(written));
        found.map_or_else(
            || self.refuse(format!("has no option '{written}' there; it takes {}", choices.join(", "))),
            |found| Ok(*found),
        )
    }

    /// `None` if it is left out or empty.
    pub fn schema(&self, place: usize) -> Result<Option<Vec<Field>>> {
        match self.get(place).map(parse_schema).transpose() {
            Ok(fields) => Ok(fields.filter(|fields| !fields.is_empty())),
            Err(cause) => self.refuse(format!("cannot read its schema: {}", cause.message)),
        }
    }

    /// What a rule file has in `with (…)`.
    pub fn of_rules(&self, place: usize) -> Result<Vec<Named>> {
        let Some(written) = self.get(place).filter(|written| !written.trim().is_empty()) else { return Ok(Vec::new()) };
        let (mut script, errors) = hil_lang::parse(FileId::default(), &format!("load x from '' with ({written}\n);"));
        match script.statements.pop().map(|statement| statement.kind) {
            Some(StatementKind::Load(load)) if errors.is_empty() && script.statements.is_empty() => Ok(load.options),
            _ => self.refuse("takes options as a rule file writes them, such as 'table: \"people\", mode: append'"),
        }
    }

    /// A schema, and the name of the record. Pig's class and Piggybank's spell these in different ways.
    pub fn of_avro_storage(&self) -> Result<(Option<SchemaRef>, Option<String>)> {
        // What these permit is always done.
        const HARMLESS: [&str; 7] = ["", "schema", "no_schema_check", "multiple_schemas", "-doublecolons", "-d", "-r"];
        let (mut schema, mut name) = (None, None);
        for (place, option) in
            self.0.options.iter().enumerate().filter(|(_, option)| !HARMLESS.contains(&option.trim()))
        {
            if option.trim_start().starts_with('{') {
                match hil_storage::avro_schema(option) {
                    Ok(own) => schema = Some(own),
                    Err(cause) => return self.refuse(format!("cannot use its schema: {cause}")),
                }
            } else if place == 0 && option.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                name = Some(option.clone());
            } else {
                return self
                    .refuse(format!("has no option '{option}'; it takes a schema as JSON, or the record's name"));
            }
        }
        Ok((schema, name))
    }

    pub fn of_pig_storage(&self) -> Result<Plain> {
        self.count(0, 2)?;
        let mut plain = Plain { delimiter: self.delimiter(0, b'\t')?, ..Plain::default() };
        let mut words = self.get(1).unwrap_or_default().split_whitespace();
        while let Some(word) = words.next() {
            match word.trim_start_matches('-') {
                "schema" => plain.writes_schema = true,
                "noschema" => plain.ignores_schema = true,
                "tagFile" | "tagsource" => plain.tag = Some(Tag::File),
                "tagPath" => plain.tag = plain.tag.or(Some(Tag::Path)),
                "overwrite" => plain.overwrites = words.next().is_some_and(|truth| truth.eq_ignore_ascii_case("true")),
                _ => {
                    return self.refuse(format!(
                        "has no option '{word}'; it takes -schema, -noschema, -tagFile, -tagPath and -overwrite true"
                    ));
                }
            }
        }
        Ok(plain)
    }

    pub fn of_excel_storage(&self) -> Result<Excel> {
        self.count(0, 4)?;
        let header = self.choice(
            3,
            &["DEFAULT", "READ_INPUT_HEADER", "SKIP_INPUT_HEADER", "WRITE_OUTPUT_HEADER", "SKIP_OUTPUT_HEADER"],
        )?;
        Ok(Excel {
            delimiter: self.delimiter(0, b',')?,
            is_multiline: self.choice(1, &["DEFAULT", "NO_MULTILINE", "YES_MULTILINE"])? == "YES_MULTILINE",
            ends_as_windows: self.choice(2, &["DEFAULT", "NOCHANGE", "UNIX", "WINDOWS"])? == "WINDOWS",
            skips_header: header == "SKIP_INPUT_HEADER",
            writes_header: header == "WRITE_OUTPUT_HEADER",
        })
    }
}

/// The options of `PigStorage`.
#[derive(Clone, Copy, Debug)]
pub struct Plain {
    pub delimiter: u8,
    pub writes_schema: bool,
    pub ignores_schema: bool,
    pub overwrites: bool,
    pub tag: Option<Tag>,
}

impl Default for Plain {
    fn default() -> Self {
        Self { delimiter: b'\t', writes_schema: false, ignores_schema: false, overwrites: false, tag: None }
    }
}

/// What stands before the cells of each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    File,
    Path,
}

/// The options of `CSVExcelStorage`.
#[derive(Clone, Copy, Debug)]
pub struct Excel {
    pub delimiter: u8,
    pub is_multiline: bool,
    pub ends_as_windows: bool,
    pub skips_header: bool,
    pub writes_header: bool,
}
