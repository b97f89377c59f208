//! A file of pairs with a column for the answers, as `decisions.csv` and `audit.csv` are. People may edit it too.

use std::fs::File;
use std::path::{Path, PathBuf};

use hil_lang::Diagnostic;
use hil_master_data::{Error, RecordId, Result, check_decision, no_decision};
use hil_storage::{Location, Object, ReadOptions, ReadSet, Staging, escape_formula};
use hil_transform::{PAIR_COLUMNS, read_truth};

use crate::sheet::{Sheet, file_of};

pub const DECISIONS: &str = "decisions.csv";

/// The files themselves are replaced at each answer, so they cannot hold a lock.
const LOCK: &str = ".decisions.lock";

/// With whatever other rows and columns people have put in it.
pub struct AnswerFile {
    pub path: PathBuf,
    pub header: Vec<String>,
    /// The place of each of [`PAIR_COLUMNS`].
    places: [usize; 5],
    pub rows: Vec<Vec<String>>,
}

/// Keeps other writers of the folder's answers waiting until it is dropped.
pub(crate) fn lock(folder: &Path) -> Result<File> {
    let path = folder.join(LOCK);
    let locked = File::create(&path).and_then(|file| file.lock().map(|()| file));
    locked.map_err(|cause| hil_storage::Error::from(cause).in_file(path.display()).into())
}

/// What is written into a folder is no more readable than its records.
pub(crate) fn staging(folder: &Path) -> Staging {
    let mut read = ReadSet::default();
    read.add(file_of(folder, "clusters").map(Location::File).as_slice(), &ReadOptions::default());
    Staging::new(read.access())
}

/// Adds to the decisions of a folder, all or none. A `None` takes a decision back.
pub fn decide(folder: &Path, decisions: &[([RecordId; 2], Option<bool>)]) -> Result<()> {
    if Object::at(folder).is_some() {
        let error =
            Diagnostic::error(format!("answers can be added only to a local folder, and not to {}", folder.display()));
        return Err(error.into());
    }
    std::fs::create_dir_all(folder).map_err(|cause| hil_storage::Error::from(cause).in_file(folder.display()))?;
    let _lock = lock(folder)?;
    let mut file = AnswerFile::read(folder.join(DECISIONS))?;
    decisions.iter().try_for_each(|(pair, same)| file.decide(pair, *same))?;
    file.write()
}

fn is_same_pair(one: &[RecordId; 2], other: &[RecordId; 2]) -> bool {
    one == other || one.iter().eq(other.iter().rev())
}

impl AnswerFile {
    /// Its columns are those of the pair and the answer, and then `more`.
    pub fn new(path: PathBuf, more: &[&str]) -> Self {
        let header = PAIR_COLUMNS.iter().chain(more).map(|&name| name.to_owned()).collect();
        Self { path, header, places: [0, 1, 2, 3, 4], rows: Vec::new() }
    }

    pub fn read(path: PathBuf) -> Result<Self> {
        let sheet = if path.exists() { Sheet::read(&path)? } else { Sheet::default() };
        if sheet.names.is_empty() {
            return Ok(Self::new(path, &[]));
        }
        let row = |row: usize| (0..sheet.names.len()).map(|column| sheet.text(column, row).to_owned()).collect();
        let (places, rows) = (sheet.require(PAIR_COLUMNS)?, (0..sheet.len()).map(row).collect());
        Ok(Self { path, header: sheet.names, places, rows })
    }

    pub fn pair(&self, row: &[String]) -> [RecordId; 2] {
        [0, 2].map(|end| RecordId::new(&row[self.places[end]], &row[self.places[end + 1]]))
    }

    /// As it is written.
    pub fn answer<'a>(&self, row: &'a [String]) -> &'a str {
        row[self.places[4]].trim()
    }

    pub fn answered(&self) -> Vec<([RecordId; 2], bool)> {
        self.rows.iter().filter_map(|row| Some((self.pair(row), read_truth(self.answer(row))?))).collect()
    }

    pub fn push(&mut self, [a, b]: &[RecordId; 2], same: &str, more: &[String]) {
        let mut row = vec![String::new(); self.header.len() - more.len()];
        let cells = [&a.source, &a.key, &b.source, &b.key, same];
        self.places.iter().zip(cells).for_each(|(&place, cell)| cell.clone_into(&mut row[place]));
        self.rows.push([&row, more].concat());
    }

    /// Fills in or empties the answer of a pair that it lists. Returns whether it does.
    pub fn fill(&mut self, pair: &[RecordId; 2], same: Option<bool>) -> bool {
        let row = self.rows.iter().position(|row| is_same_pair(&self.pair(row), pair));
        let answer = same.map_or("", |same| if same { "yes" } else { "no" });
        row.inspect(|&row| answer.clone_into(&mut self.rows[row][self.places[4]])).is_some()
    }

    fn decide(&mut self, pair: &[RecordId; 2], same: Option<bool>) -> Result<()> {
        let decided = self.answered();
        match same {
            Some(same) if decided.iter().any(|(records, earlier)| is_same_pair(records, pair) && *earlier == same) => {}
            Some(same) => {
                check_decision(&decided, pair, same)?;
                self.push(pair, &same.to_string(), &[]);
            }
            None if decided.iter().any(|(records, _)| is_same_pair(records, pair)) => {
                let is_it =
                    |row: &[String]| is_same_pair(&self.pair(row), pair) && read_truth(self.answer(row)).is_some();
                self.rows = self.rows.iter().filter(|row| !is_it(row)).cloned().collect();
            }
            None => return Err(no_decision(&pair[0], &pair[1])),
        }
        Ok(())
    }

    pub fn write(&self) -> Result<()> {
        let mut staging = staging(self.path.parent().unwrap_or(Path::new("")));
        let staged = staging.stage_with(&self.path, |out| {
            let mut writer = csv::Writer::from_writer(out);
            for row in [&self.header].into_iter().chain(&self.rows) {
                writer.write_record(row.iter().map(|cell| escape_formula(cell).into_owned()))?;
            }
            writer.flush()
        });
        staged.and_then(|()| staging.commit()).map_err(Error::from)
    }
}
