//! What each column of a source holds.

mod detect;
pub(crate) mod hints;
mod kind;
mod lexicon;
mod opt_out;
mod serials;
mod values;

use arrow::array::{Array, StringViewArray};
use arrow::datatypes::DataType;
use hil_columns::{Loaded, batch_len};
use hil_engine::Scanner;
use hil_lang::Diagnostic;
use hil_lang::ast::Expr;
use hil_lang::names::find_columns;
use hil_runner::{Job, Output};
use hints::{Hint, names_a_key};
use itertools::Itertools;
pub(crate) use kind::Kind;
pub(crate) use lexicon::Lexicon;
pub(crate) use opt_out::OptOut;
use rayon::prelude::*;
pub(crate) use values::{Value, Values, count_digits};

use crate::cells::{self, Cells, cell, pick_all};
use crate::fault::Fault;
use crate::syntax::{call, field_of, list, text};

/// Columns are judged on about this many rows, chosen by a hash of their keys or cells.
const SAMPLE_ROWS: usize = 20_000;

pub(crate) struct Column {
    pub name: String,
    pub cells: Cells,
    /// Whether the file gives it as text.
    pub is_text: bool,
    /// Whether it is a nested list. Its values are then the lists as JSON.
    pub is_list: bool,
    /// If it is a nested record, its fields of text. Its values are then those, joined.
    pub fields: Vec<String>,
    pub values: Values,
    pub kind: Kind,
    /// Whether it has dates as a spreadsheet counts them. Its cells and values are then those dates.
    pub has_serials: bool,
    pub opt_out: Option<OptOut>,
}

impl Column {
    pub fn is_nested(&self) -> bool {
        self.is_list || !self.fields.is_empty()
    }

    pub fn is_house_number(&self) -> bool {
        let has = |words: &str| hints::has_word(&self.name, words);
        let is_named_so = has("house housenumber houseno hausnummer hausnr huisnummer paon")
            || has("street st building door address") && has("no nr num number")
            || ["number", "no", "nr", "numero"].contains(&hints::words(&self.name).concat().as_str());
        let is_short_number = |value: &Value| value.digits() > 0 && value.written.len() <= 7;
        is_named_so && self.kind != Kind::Key && self.values.share(is_short_number) >= 0.7
    }

    /// The formula of its value in a row of its source, with placeholders left out.
    pub fn value_in(&self, row: Expr) -> Expr {
        let value = field_of(row, &self.name);
        let value = if self.has_serials { call("from_excel_date", [value]) } else { value };
        if self.values.placeholders.is_empty() {
            return value;
        }
        call("known", [value, list(self.values.placeholders.iter().map(|placeholder| text(placeholder)))])
    }
}

pub(crate) struct Table {
    pub rows: usize,
    pub columns: Vec<Column>,
    pub key: Option<usize>,
    /// Of its cells, where it has no key.
    pub checksum: Option<String>,
}

impl Table {
    /// `place` names the file in messages. Without the column `key`, it looks for one.
    pub fn new(read: &Output, place: &str, key: Option<&str>, lexicon: &Lexicon, job: &Job) -> Result<Self, Fault> {
        let fields = read.schema.fields();
        let names = || fields.iter().map(|field| field.name().as_str());
        if let Some(name) = names().duplicates().next() {
            return Err(Diagnostic::error(format!("{place}: the header has `{name}` twice"))
                .hint("rename one of them")
                .into());
        }
        let rows = read.batches.iter().map(|batch| batch_len(batch)).sum();
        let mut cells = (0..fields.len()).map(|column| Cells::of(read, column)).collect_vec();
        let mut key = key.and_then(|key| find_columns(key, names()).first().copied());
        for place in names().positions(names_a_key) {
            if key.is_none()
                && is_unique(&cells[place], rows, job)?
                && !holds_contacts(fields[place].name(), &cells[place], rows, job)?
            {
                key = Some(place);
            }
        }

        let scanner = &job.scanner();
        let sampled = sample(key.map_or(&cells[..], |key| &cells[key..=key]), rows, scanner)?;
        let mut picked = pick_all(&cells.iter().collect_vec(), &sampled, scanner)?;
        let has_serials =
            |&place: &usize| Some(place) != key && serials::holds_serials(fields[place].name(), &picked[place]);
        let with_serials = (0..fields.len()).filter(has_serials).collect_vec();
        for &place in &with_serials {
            cells[place] = serials::as_dates(&cells[place]);
            picked[place] = cells[place].pick(&sampled, scanner)?;
        }
        let column = |(place, cells): (usize, &Cells)| {
            let (name, data_type) = (fields[place].name().clone(), fields[place].data_type());
            let is_name = matches!(Hint::of(&name), Some(Hint::GivenName | Hint::FamilyName | Hint::Name));
            let is_list = matches!(data_type, DataType::List(_));
            let (inner_names, inner): (Vec<_>, Vec<_>) = Cells::of_fields(read, place).into_iter().unzip();
            let nested = match data_type {
                DataType::List(_) => Some(Cells::as_text(read, place).pick(&sampled, scanner)?),
                DataType::Struct(_) => Some(pick_joined(&inner, &sampled, scanner)?),
                _ => None,
            };
            let texts = nested.as_ref().unwrap_or(&picked[place]).iter().flatten();
            let mut values = Values::new(texts, is_name);
            let kind = match detect::kind_of(&name, &values, lexicon) {
                _ if Some(place) == key => Kind::Key,
                kind @ (Kind::Email | Kind::Phone | Kind::Alias) => kind,
                kind @ (Kind::FullName | Kind::Street | Kind::Organisation) if !is_list => kind,
                _ if is_list && Hint::of(&name) == Some(Hint::Phone) => Kind::Phone,
                _ if data_type.is_nested() => Kind::Nested,
                kind => kind,
            };
            if data_type.is_nested() || matches!(kind, Kind::Key | Kind::Id | Kind::Origin) {
                values.placeholders.clear();
            }
            let (opt_out, is_text) = (OptOut::of(&name, cells, scanner)?, *data_type == DataType::Utf8View);
            // A tick has no letter or digit, and is still an answer.
            values.placeholders.retain(|value| opt_out.as_ref().is_none_or(|opt_out| !opt_out.forbids(value)));
            Ok(Column {
                name,
                cells: cells.clone(),
                is_text,
                is_list,
                fields: inner_names,
                values,
                kind,
                has_serials: with_serials.contains(&place),
                opt_out,
            })
        };
        let mut columns = cells.par_iter().enumerate().map(column).collect::<Loaded<Vec<_>>>()?;
        find_family_name(&mut columns);
        keep_none_as_answer(&mut columns, picked.iter().any(|cells| cells.null_count() > 0));
        let cells = |column: usize| read.batches.iter().map(|batch| batch[column].clone()).collect();
        let checksum =
            key.is_none().then(|| hil_runner::checksum(&(0..fields.len()).map(cells).collect_vec())).transpose()?;
        Ok(Self { rows, columns, key, checksum })
    }

    /// The first column that could be the key, of those that are wanted.
    pub fn first_unique(&self, is_wanted: impl Fn(&Column) -> bool, job: &Job) -> Result<Option<usize>, Fault> {
        for (place, column) in self.columns.iter().enumerate() {
            if is_wanted(column) && is_unique(&column.cells, self.rows, job)? {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    /// About how many rows its columns were judged on.
    pub fn sampled_rows(&self) -> usize {
        self.rows.min(SAMPLE_ROWS)
    }
}

/// About [`SAMPLE_ROWS`] rows, chosen by their cells in some columns.
fn sample(columns: &[Cells], rows: usize, scanner: &Scanner) -> Loaded<Vec<u32>> {
    if rows <= SAMPLE_ROWS || columns.iter().all(|cells| cells.chunks.is_empty()) {
        return Ok((0..rows as u32).collect());
    }
    let sampled = cells::sample(&columns.iter().collect_vec(), SAMPLE_ROWS, false, scanner)?;
    Ok(sampled.into_iter().map(|(row, _)| row).collect())
}

/// The cells of each of some rows, with spaces between them.
fn pick_joined(columns: &[Cells], rows: &[u32], scanner: &Scanner) -> Loaded<StringViewArray> {
    let picked = pick_all(&columns.iter().collect_vec(), rows, scanner)?;
    let joined = (0..rows.len() as u32).map(|row| picked.iter().filter_map(|texts| cell(texts, row)).join(" "));
    Ok(joined.map(|text| (!text.is_empty()).then_some(text)).collect())
}

fn is_unique(cells: &Cells, rows: usize, job: &Job) -> Result<bool, Fault> {
    Ok(cells::filled(&[cells], &job.scanner())? == [rows]
        && hil_runner::keys::has_no_repeat(&cells.chunks, job).map_err(|errors| Fault { errors })?)
}

/// `Email ID` and `Contact Number` are named like keys, and may well be unique, but they are evidence.
fn holds_contacts(name: &str, cells: &Cells, rows: usize, job: &Job) -> Loaded<bool> {
    let is_contact = match Hint::of(name) {
        Some(Hint::Email) => |value: &Value| value.written.contains('@'),
        Some(Hint::Phone) => |value: &Value| value.digits() >= 9 && value.letters() == 0,
        _ => return Ok(false),
    };
    let first = cells.pick(&(0..rows.min(SAMPLE_ROWS) as u32).collect_vec(), &job.scanner())?;
    Ok(Values::new(first.iter().flatten(), false).share(is_contact) >= 0.7)
}

/// Family names are too many to recognise, but they stand beside the given names.
fn find_family_name(columns: &mut [Column]) {
    let given = columns.iter().position(|column| column.kind == Kind::GivenName);
    let Some(given) = given.filter(|_| columns.iter().all(|column| column.kind != Kind::FamilyName)) else { return };
    let fits = |column: &Column| column.kind == Kind::Word && matches!(Hint::of(&column.name), None | Some(Hint::Name));
    if let Some(place) =
        [given + 1, given.wrapping_sub(1)].into_iter().find(|&place| columns.get(place).is_some_and(fits))
    {
        columns[place].kind = Kind::FamilyName;
    }
}

/// "None" answers a question such as `allergies`, unless it is how the whole file writes an empty cell.
fn keep_none_as_answer(columns: &mut [Column], has_empty_cells: bool) {
    let is_question = |column: &Column| {
        use Kind::{Category, Empty, Flag, LongText, PerRecord, Text, Word};
        Hint::of(&column.name).is_none()
            && matches!(column.kind, Category | Empty | Flag | LongText | PerRecord | Text | Word)
    };
    let has_none = |column: &&Column| column.values.placeholders.iter().any(|value| value == "none");
    if has_empty_cells || columns.iter().filter(has_none).filter(|column| !is_question(column)).count() < 2 {
        for column in columns.iter_mut().filter(|column| is_question(column)) {
            column.values.placeholders.retain(|value| value != "none");
        }
    }
}
