//! Finding today's records in the `clusters` table of an earlier run, for `--ids-from`.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringViewArray};
use foldhash::HashMap;
use hil_columns::{Chunk, Loaded, batch_len};
use hil_lang::Diagnostic;
use hil_lang::names::find_columns;
use hil_runner::{Dataset, Output};
use hil_transform::types::{Field, Type};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::cells::{Cells, cell};
use crate::design::Design;
use crate::fault::Fault;
use crate::folder::copy_path;
use crate::schema::OWN_COLUMNS;

/// The name of the relation, and of its file.
pub(crate) const EARLIER_IDS: &str = "earlier_ids";

fn exists(path: &Path) -> bool {
    hil_storage::exists(path).unwrap_or(false)
}

/// The file of a table, in the format that was written last.
pub(crate) fn latest(folder: &Path, table: &str) -> Option<PathBuf> {
    let changed = |path: &PathBuf| path.metadata().and_then(|file| file.modified()).ok();
    let files = ["csv", "parquet", "xlsx"].map(|extension| folder.join(format!("{table}.{extension}")));
    files.into_iter().filter(|file| exists(file)).max_by_key(changed)
}

/// The folder's `clusters`, and then the ids that it was given itself, if any. Those may no longer be in use.
pub(crate) fn files(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let clusters = latest(folder, "clusters").ok_or_else(|| {
        Diagnostic::error(format!("{} has no clusters.csv to take ids from", folder.display()))
            .hint("name the output folder of an earlier run")
    })?;
    Ok([clusters].into_iter().chain(Some(copy_path(folder, EARLIER_IDS)).filter(|file| exists(file))).collect())
}

/// A table as text.
struct Texts {
    names: Vec<String>,
    columns: Vec<StringViewArray>,
    rows: u32,
}

impl Texts {
    fn new(table: &Output) -> Loaded<Self> {
        let rows = table.batches.iter().map(|batch| batch_len(batch) as u32).sum();
        let (all, names) =
            ((0..rows).collect_vec(), table.schema.fields().iter().map(|field| field.name().clone()).collect_vec());
        let columns = (0..names.len())
            .map(|column| Cells::as_text(table, column).pick(&all, &Default::default()))
            .try_collect()?;
        Ok(Self { names, columns, rows })
    }

    fn column(&self, name: &str) -> Option<&StringViewArray> {
        let exact = self.names.iter().position(|known| known == name);
        Some(
            &self.columns
                [exact.or_else(|| find_columns(name, self.names.iter().map(String::as_str)).first().copied())?],
        )
    }

    fn require(&self, name: &str, file: &Path) -> Result<&StringViewArray, Diagnostic> {
        let place = self.names.iter().position(|known| known == name);
        place
            .map(|place| &self.columns[place])
            .ok_or_else(|| Diagnostic::error(format!("{} has no column `{name}`", file.display())))
    }

    fn ids(&self, file: &Path) -> Result<Vec<i64>, Diagnostic> {
        let id = |(id, row): (Option<&str>, usize)| {
            let id = id.and_then(|id| id.trim().parse().ok()).filter(|&id| id > 0);
            id.ok_or_else(|| {
                Diagnostic::error(format!(
                    "{}: the `entity_id` of row {row} is not a whole number from 1",
                    file.display()
                ))
            })
        };
        self.require(OWN_COLUMNS[0], file)?.iter().zip(1..).map(id).collect()
    }
}

fn text(column: &StringViewArray, row: u32) -> &str {
    cell(column, row).unwrap_or_default().trim()
}

/// One source as it is now, beside the earlier run's records.
struct Comparison<'a> {
    rows: u32,
    /// The columns that both have, as they are and as they were.
    columns: Vec<[&'a StringViewArray; 2]>,
    key: Option<[&'a StringViewArray; 2]>,
}

impl Comparison<'_> {
    /// Pairs each row with one of the `earlier` rows, by its key. Row numbers do not last, so without a key it goes by all the cells.
    fn pairs(&self, earlier: &[u32]) -> Vec<[u32; 2]> {
        let columns = if self.key.is_some() { self.key.as_slice() } else { &self.columns };
        let hash = |side: usize, row| {
            columns.iter().fold(0, |hash, pair| xxh3_64_with_seed(text(pair[side], row).as_bytes(), hash))
        };
        let mut waiting: HashMap<u64, VecDeque<u32>> = HashMap::default();
        earlier
            .iter()
            .filter(|_| !columns.is_empty())
            .for_each(|&row| waiting.entry(hash(1, row)).or_default().push_back(row));
        (0..self.rows).filter_map(|row| Some([row, waiting.get_mut(&hash(0, row))?.pop_front()?])).collect()
    }

    /// Whether most cells agree. Two unrelated files may both number their records from 1.
    fn are_same_records(&self, pairs: &[[u32; 2]]) -> bool {
        let cells = pairs
            .iter()
            .cartesian_product(&self.columns)
            .map(|(rows, pair)| [0, 1].map(|side| text(pair[side], rows[side])));
        let agreements = cells
            .filter(|[now, before]| !now.is_empty() || !before.is_empty())
            .counts_by(|[now, before]| now == before);
        agreements
            .get(&true)
            .is_some_and(|agreed| *agreed > pairs.len() + agreements.get(&false).unwrap_or(&0) || self.key.is_none())
    }
}

/// The id, source and key of each record that the earlier run had, and a last row with the highest id so far.
///
/// `earlier` has the [`files`] with their rows, and `read` the rows of each source.
pub(crate) fn table(
    earlier: &[(PathBuf, Output)],
    design: &Design,
    read: &[Output],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Output, Fault> {
    let (file, clusters) = (&earlier[0].0, Texts::new(&earlier[0].1)?);
    let ids = clusters.ids(file)?;
    let mut last_id = ids.iter().copied().max();
    for (file, table) in &earlier[1..] {
        last_id = last_id.max(Texts::new(table)?.ids(file)?.into_iter().max());
    }
    let (sources, keys) = (clusters.require(OWN_COLUMNS[1], file)?, clusters.require(OWN_COLUMNS[2], file)?);
    let mut by_source = (0..clusters.rows).into_group_map_by(|&row| text(sources, row));
    let mut found: Vec<(i64, Option<&str>, Option<String>)> = Vec::new();
    for ((source, table), read) in design.sources.iter().zip(&design.tables).zip(read) {
        let now = Texts::new(read)?;
        let is_shared = |(name, _): &(&String, _)| !OWN_COLUMNS.contains(&name.as_str());
        let columns = now
            .names
            .iter()
            .zip(&now.columns)
            .filter(is_shared)
            .filter_map(|(name, column)| Some([column, clusters.column(name)?]));
        let earlier_key =
            |key: usize| clusters.column(&now.names[key]).filter(|_| !OWN_COLUMNS.contains(&now.names[key].as_str()));
        let key = table.key.map(|key| [&now.columns[key], earlier_key(key).unwrap_or(keys)]);
        let comparison = Comparison { rows: now.rows, columns: columns.collect(), key };
        let pairs = match by_source.remove(source.name.as_str()) {
            Some(rows) => {
                let pairs = comparison.pairs(&rows);
                if key.is_none() && !pairs.is_empty() && pairs.len() < rows.len().min(now.rows as usize) {
                    let warning = Diagnostic::warning(format!(
                        "`{}` has no key, so its changed records count as new, and may get new ids",
                        source.name
                    ));
                    warnings.push(warning.hint("name a column whose values last with `--key`"));
                }
                pairs
            }
            // A monthly export often has the month in its name.
            None => {
                let gone =
                    by_source.iter().filter(|(name, _)| design.sources.iter().all(|source| source.name != **name));
                let candidates = gone
                    .map(|(name, rows)| (*name, comparison.pairs(rows)))
                    .filter(|(_, pairs)| comparison.are_same_records(pairs));
                let (name, pairs) = candidates.max_by_key(|(name, pairs)| (pairs.len(), *name)).unwrap_or_default();
                by_source.remove(name);
                pairs
            }
        };
        let key_of = |row: u32| key.map_or_else(|| (row + 1).to_string(), |[now, _]| text(now, row).to_owned());
        found.extend(
            pairs
                .into_iter()
                .map(|[now, before]| (ids[before as usize], Some(source.name.as_str()), Some(key_of(now)))),
        );
    }
    if found.is_empty() && design.rows() > 0 && clusters.rows > 0 {
        let warning = Diagnostic::warning(format!(
            "none of these records is in {}, so every entity has a new id",
            file.display()
        ));
        warnings.push(warning.hint("a record is found by its source and key or, with no key, by all its cells"));
    }
    found.extend(last_id.map(|id| (id, None, None)));

    let arrays: [ArrayRef; 3] = [
        Arc::new(Int64Array::from_iter_values(found.iter().map(|(id, ..)| *id))),
        Arc::new(found.iter().map(|(_, source, _)| *source).collect::<StringViewArray>()),
        Arc::new(found.iter().map(|(.., key)| key.as_deref()).collect::<StringViewArray>()),
    ];
    let fields =
        OWN_COLUMNS.into_iter().zip([Type::Int, Type::text(), Type::text()]).map(|(name, ty)| Field::new(name, ty));
    Ok(Dataset::standalone(&design.relation(EARLIER_IDS), fields.collect(), Chunk::batches(&arrays)).output())
}
