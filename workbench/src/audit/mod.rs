//! Measuring a result on a random sample of its pairs, which a person answers in `audit.csv`.

mod sample;
mod summary;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hil_lang::Diagnostic;
use hil_lang::names::find_columns;
use hil_master_data::{Error, ErrorKind, RecordId, Result};
use hil_model::audit::{Interval, Stratum, estimate};
use hil_transform::read_truth;
use itertools::Itertools;
pub use summary::update_report;

use crate::answers::{AnswerFile, lock};
use crate::clusters::Clusters;
use crate::inspect::StudiedLink;

pub const FILE: &str = "audit.csv";

/// After the pair and its answer: the two records' values, and then how the pair was drawn.
const COLUMNS: [&str; 5] = ["left", "right", "stratum", "stratum_pairs", "sample"];

/// What the answers show.
#[derive(Clone, Debug)]
pub struct Audit {
    pub precision: Interval,
    pub recall: Interval,
    pub drawn: usize,
    pub answered: usize,
    /// Whether the entities are still those that the sample was drawn from.
    pub is_current: bool,
    /// How many pairs that are not merged it was drawn among.
    pub searched: u64,
}

pub struct Drawn {
    pub pairs: usize,
    /// Where an earlier sample that had answers is now.
    pub earlier: Option<PathBuf>,
}

/// Writes a sample of at most `size` pairs. Without the `links` of the rules, misses are sought only in the review.
pub fn draw(folder: &Path, size: usize, links: &[StudiedLink]) -> Result<Drawn> {
    let (clusters, path) = (Clusters::of_folder(folder)?, folder.join(FILE));
    let _lock = lock(folder)?;
    let kept = |number: usize| folder.join(format!("audit-{number}.csv"));
    let number = (1..).find(|&number| !kept(number).exists()).unwrap_or(1);
    let is_blank = |file: AnswerFile| {
        file.header.ends_with(&COLUMNS.map(str::to_owned)) && file.rows.iter().all(|row| file.answer(row).is_empty())
    };
    let earlier = (path.exists() && !AnswerFile::read(path.clone()).is_ok_and(is_blank)).then(|| kept(number));

    let seed = clusters.fingerprint().wrapping_add((number + usize::from(earlier.is_some())) as u64);
    let (strata, pairs) = sample::draw(folder, &clusters, links, size, seed)?;
    // The merged strata come first. Numbers do not give away to the person who answers what hil has decided.
    let merged = strata.iter().filter(|stratum| stratum.is_merged).count();
    let (mut file, name) =
        (AnswerFile::new(path, &COLUMNS), format!("s{:016x}/{merged}/{}", clusters.fingerprint(), strata.len()));
    for &(rows, place) in &pairs {
        let more = [
            clusters.gist(rows[0]),
            clusters.gist(rows[1]),
            (place + 1).to_string(),
            strata[place].pairs.to_string(),
            name.clone(),
        ];
        file.push(&rows.map(|row| clusters.record(row)), "", &more);
    }
    if let Some(earlier) = &earlier {
        let moved = std::fs::rename(&file.path, earlier);
        moved.map_err(|cause| hil_storage::Error::from(cause).in_file(earlier.display()))?;
    }
    file.write()?;
    Ok(Drawn { pairs: pairs.len(), earlier })
}

/// Answers a pair of the sample, or with `None` takes its answer back.
pub fn answer(folder: &Path, pair: &[RecordId; 2], same: Option<bool>) -> Result<()> {
    let _lock = lock(folder)?;
    let mut file = AnswerFile::read(folder.join(FILE))?;
    if !file.fill(pair, same) {
        let error = Diagnostic::error(format!("{} and {} are not in the sample", pair[0], pair[1]));
        return Err(Error::new(ErrorKind::NotFound, error));
    }
    file.write()
}

impl Audit {
    /// `None` if the folder has no sample.
    pub fn of_folder(folder: &Path) -> Result<Option<Self>> {
        if folder.is_dir() && !folder.join(FILE).exists() {
            return Ok(None);
        }
        let fingerprint = Clusters::of_folder(folder)?.fingerprint();
        Self::read(&AnswerFile::read(folder.join(FILE))?, fingerprint).map(Some)
    }

    pub fn read(file: &AnswerFile, fingerprint: u64) -> Result<Self> {
        let fault = |what: String| {
            let error = Diagnostic::error(format!("{}: {what}", file.path.display()));
            Error::from(error.hint("fill in `same` with yes or no, and leave the rest as `hil audit --size` wrote it"))
        };
        let column = |name: &str| {
            let found = find_columns(name, file.header.iter().map(String::as_str)).first().copied();
            found.ok_or_else(|| fault(format!("there is no column `{name}`")))
        };
        let (name, size, sample) = (column(COLUMNS[2])?, column(COLUMNS[3])?, column(COLUMNS[4])?);
        let design = file.rows.first().map(|row| {
            let parts = row[sample].split('/').collect_tuple();
            let parts = parts
                .and_then(|(of, merged, all)| Some((of, merged.parse::<usize>().ok()?, all.parse::<usize>().ok()?)));
            parts.ok_or_else(|| fault("row 1 has lost its `sample`".to_owned()))
        });
        let (drawn_from, merged, all) = design.transpose()?.unwrap_or_default();
        let (mut strata, mut seen) = (BTreeMap::<usize, Stratum>::new(), foldhash::HashSet::default());
        for (row, number) in file.rows.iter().zip(1..) {
            let odd = |what: &str| fault(format!("row {number} {what}"));
            let place = row[name].parse().ok().filter(|place| (1..=all).contains(place));
            let place = place.ok_or_else(|| odd("has lost its `stratum`"))?;
            let (is_merged, pairs) =
                (place <= merged, row[size].parse().map_err(|_| odd("has lost its `stratum_pairs`"))?);
            let stratum = strata.entry(place).or_insert(Stratum { is_merged, pairs, answered: 0, wrong: 0 });
            if row[sample] != file.rows[0][sample] || stratum.pairs != pairs {
                return Err(odd("is of another sample than the rows before it"));
            } else if !seen.insert(file.pair(row)) {
                return Err(odd("repeats a pair"));
            } else if !file.answer(row).is_empty() {
                let same = read_truth(file.answer(row))
                    .ok_or_else(|| odd(&format!("has '{}' under `same`", file.answer(row))))?;
                stratum.answered += 1;
                stratum.wrong += usize::from(same != is_merged);
            }
        }
        if strata.len() != all {
            return Err(fault("rows of the sample are missing".to_owned()));
        }
        let strata: Vec<Stratum> = strata.into_values().collect();
        let [precision, recall] = estimate(&strata);
        Ok(Self {
            precision,
            recall,
            drawn: file.rows.len(),
            answered: strata.iter().map(|stratum| stratum.answered).sum(),
            is_current: file.rows.is_empty() || drawn_from == format!("s{fingerprint:016x}"),
            searched: strata.iter().filter(|stratum| !stratum.is_merged).map(|stratum| stratum.pairs).sum(),
        })
    }
}
