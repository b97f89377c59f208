//! Storing into a Hive table: files are written hidden, then shown, and only then are their partitions registered.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::io::BufWriter;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{NullArray, UInt32Array};
use arrow::datatypes::Schema;
use hil_columns::{Batch, Chunk, batch_len};
use hil_locations::Draft;
use itertools::Itertools;

use super::foreign::FolderCheck;
use super::metastore::Metastore;
use super::table::{Partition, Table};
use crate::database::Transaction;
use crate::database::target::{Target, names};
use crate::database::thrift::check_parameters;
use crate::grid::find_column;
use crate::hadoop::datum::{Datum, of_column};
use crate::hadoop::types::Column;
use crate::hadoop_formats::text_cells::scalar;
use crate::{Access, Error, Mode, Object, Result, StagedFiles, Url, housekeeping, identity, new_name};

/// More is likely a mistake, such as an id where a day was meant.
const MAX_PARTITIONS: usize = 10_000;

/// Where the values of a partition's key come from.
enum Key {
    /// The URL, and perhaps a column that must agree with it.
    Given(Datum, Option<usize>),
    Column(usize),
}

/// The rows of each partition, by its values.
type Divided = BTreeMap<Vec<String>, Vec<Batch>>;

/// How a relation's columns go into a table.
struct Mapping {
    table: Table,
    /// For each column of its files, that of the relation.
    places: Vec<Option<usize>>,
    keys: Vec<Key>,
}

impl Mapping {
    fn new(url: &Url, target: &Target, schema: &Schema) -> Result<(Metastore, Self)> {
        let mut url = url.clone();
        let given = url.take("partition").unwrap_or_default();
        check_parameters(&url, "`table`, `mode` and `partition`")?;
        if target.mode == Mode::Upsert || !target.key.is_empty() {
            return Err(Error::new("a Hive table has no key").hint("its modes are 'replace' and 'append'"));
        }
        let mut metastore = Metastore::connect(&url)?;
        let table = metastore.table(Some(&target.table))?;
        let layout = table.whole()?.layout;
        layout.check_writable()?;
        FolderCheck::default().check_if_listable(&layout.folder)?;
        let all = table.columns.iter().chain(&table.keys).map(|column| column.name.clone()).collect_vec();
        let mut places = vec![None; all.len()];
        for (place, name) in names(schema).iter().enumerate() {
            let own = find_column(name, &all).ok_or_else(|| {
                Error::new(format!("the table has no column `{name}`")).hint(format!("it has `{}`", all.join("`, `")))
            })?;
            if places[own].replace(place).is_some() {
                return Err(Error::new(format!("two columns would be stored as `{}`", all[own])));
            }
        }
        let mut values = vec![None; table.keys.len()];
        for part in given.split(',').filter(|part| !part.trim().is_empty()) {
            let value = part.split_once('=').and_then(|(name, text)| {
                let key = table.keys.iter().position(|key| key.name.eq_ignore_ascii_case(name.trim()))?;
                Some((key, scalar(text.trim(), &table.keys[key].ty)?))
            });
            let (key, value) = value.ok_or_else(|| {
                Error::new(format!("'{part}' is not a partition column of the table with a value of its type"))
                    .hint(format!("it is partitioned by ({})", table.keys.iter().join(", ")))
            })?;
            values[key] = Some(value);
        }
        let key = |(value, place, key): (_, _, &Column)| match (value, place) {
            (Some(value), place) => Ok(Key::Given(value, place)),
            (None, Some(place)) => Ok(Key::Column(place)),
            (None, None) => Err(Error::new(format!("the table is partitioned by `{}`, which has no value", key.name))
                .hint(format!("add that column, or name one partition, as in `?partition={}=VALUE`", key.name))),
        };
        let keys =
            itertools::izip!(values, places.split_off(table.columns.len()), &table.keys).map(key).try_collect()?;
        Ok((metastore, Self { table, places, keys }))
    }

    /// A partition that is given whole is there even if it has none.
    fn divided(&self, batches: &[Batch]) -> Result<Divided> {
        let given = self.keys.iter().map(|key| if let Key::Given(value, _) = key { Some(value) } else { None });
        let given = given.collect::<Option<Vec<_>>>().map(|values| self.table.texts(&values)).transpose()?;
        let mut partitions: BTreeMap<_, Vec<Batch>> = given.into_iter().map(|texts| (texts, Vec::new())).collect();
        for batch in batches {
            let values = |(key, column): (&Key, &Column)| {
                let own = |place: usize| of_column(&batch[place].load()?, column);
                match key {
                    Key::Column(place) => own(*place),
                    Key::Given(value, Some(place)) if own(*place)?.iter().any(|cell| cell != value) => Err(Error::new(
                        format!("a row's `{}` is not that of the partition which is named", column.name),
                    )),
                    Key::Given(value, _) => Ok(vec![value.clone(); batch_len(batch)]),
                }
            };
            let keys: Vec<Vec<Datum>> = self.keys.iter().zip(&self.table.keys).map(values).try_collect()?;
            let mut rows: BTreeMap<_, Vec<u32>> = BTreeMap::new();
            for row in 0..batch_len(batch) {
                let texts = self.table.texts(&keys.iter().map(|values| &values[row]).collect_vec())?;
                rows.entry(texts).or_default().push(row as u32);
            }
            for (texts, rows) in rows {
                partitions.entry(texts).or_default().push(self.picked(batch, rows.into()));
            }
            if partitions.len() > MAX_PARTITIONS {
                return Err(Error::new(format!("the rows would go to over {MAX_PARTITIONS} partitions")));
            }
        }
        Ok(partitions)
    }

    /// Some rows of a batch, with the columns of the table's files.
    fn picked(&self, batch: &Batch, rows: UInt32Array) -> Batch {
        let column = |place: &Option<usize>| {
            let (own, rows) = (place.map(|place| batch[place].clone()), rows.clone());
            Chunk::deferred(rows.len(), move || match &own {
                Some(own) => arrow::compute::take(&own.load()?, &rows, None),
                None => Ok(Arc::new(NullArray::new(rows.len()))),
            })
        };
        self.places.iter().map(column).collect()
    }
}

pub(in crate::database) fn check(url: &Url, target: &Target, schema: &Schema) -> Result<()> {
    Mapping::new(url, target, schema).map(drop)
}

/// What one `store` has written.
struct Insert {
    table: Table,
    staging: StagedFiles,
    /// Each partition that rows go to, with its new file.
    files: Vec<(Partition, Option<PathBuf>)>,
    replaced: Vec<PathBuf>,
}

impl Insert {
    /// The metastore is asked again, since an earlier `store` of this run may have changed what it has.
    fn finish(self, url: &Url) -> Result<()> {
        let (mut metastore, table) = (Metastore::connect(url)?, &self.table);
        let names = self.files.iter().map(|(partition, _)| partition.name.clone()).collect_vec();
        let known = match table.keys.is_empty() {
            true => vec![metastore.table(Some(&table.names().map(|name| name.text()).join(".")))?.whole()?],
            false => metastore.partitions(table, &names)?,
        };
        known.iter().try_for_each(|partition| metastore.forget_statistics(table, partition))?;
        let partitions = self.files.iter().map(|(partition, _)| partition);
        let new =
            partitions.filter(|partition| known.binary_search_by(|other| other.name.cmp(&partition.name)).is_err());
        let remove = |path: &PathBuf| housekeeping::remove(path, false);
        self.staging.commit_between(
            || Ok(()),
            || {
                metastore.add(new.map(|partition| partition.record.clone()).collect()).inspect_err(|_| {
                    self.files.iter().flat_map(|(_, file)| file).for_each(|file| drop(remove(file)));
                })?;
                let removed = self.replaced.iter().try_for_each(remove);
                removed.map_err(|error| error.hint("the table has the new rows and some earlier ones; run this again"))
            },
        )
    }
}

pub(in crate::database) struct Inserts {
    url: Url,
    pending: Vec<Insert>,
    filled: Filled,
    access: Access,
}

/// The folders that one run stores into, under whatever URL.
#[derive(Clone, Default)]
pub(in crate::database) struct Filled(Rc<RefCell<HashSet<PathBuf>>>);

impl Inserts {
    pub fn new(url: &Url, filled: Filled, access: Access) -> Self {
        Self { url: url.clone(), pending: Vec::new(), filled, access }
    }
}

/// The partitions that there are of `wanted`, however their names spell those values.
fn existing(metastore: &mut Metastore, table: &Table, wanted: &Divided) -> Result<BTreeMap<Vec<String>, Partition>> {
    let (mut names, mut found) = (Vec::new(), BTreeMap::new());
    if table.keys.is_empty() {
        return Ok([(Vec::new(), table.whole()?)].into());
    }
    for (name, values) in metastore.listed(table)? {
        names.extend(wanted.contains_key(&table.texts(&values.iter().collect_vec())?).then_some(name));
    }
    for partition in metastore.partitions(table, &names)? {
        let name = partition.name.clone();
        if let Some(other) = found.insert(table.texts(&partition.values.iter().collect_vec())?, partition) {
            return Err(Error::new(format!("the partitions {} and {name} have the same values", other.name)));
        }
    }
    Ok(found)
}

/// The new rows must be no more readable than those that they replace, although their file has another name.
fn inherit_access(draft: &Draft, replaced: &[PathBuf]) -> Result<()> {
    match draft {
        Draft::Upload(upload) => {
            upload.inherit_access(&replaced.iter().filter_map(|file| Object::at(file)).collect_vec())
        }
        #[cfg(unix)]
        Draft::File(file) => {
            use std::os::unix::fs::PermissionsExt;

            let mut mode = file.metadata()?.permissions().mode();
            for earlier in replaced {
                mode &= earlier.metadata()?.permissions().mode();
            }
            Ok(file.set_permissions(std::fs::Permissions::from_mode(mode & 0o777))?)
        }
        #[cfg(not(unix))]
        Draft::File(_) => Ok(()),
    }
}

impl Transaction for Inserts {
    fn write(&mut self, target: &Target, schema: &Schema, batches: &[Batch]) -> Result<Option<Error>> {
        let (mut metastore, mapping) = Mapping::new(&self.url, target, schema)?;
        let (divided, table) = (mapping.divided(batches)?, mapping.table);
        let mut known = existing(&mut metastore, &table, &divided)?;
        let (mut staging, mut files, mut replaced) = (StagedFiles::new(self.access.clone()), Vec::new(), Vec::new());
        let (mut folders, is_hive_4) = (FolderCheck::default(), metastore.is_hive_4());
        for (texts, batches) in divided {
            let partition = known.remove(&texts).map_or_else(|| table.new_partition(&texts), Ok)?;
            let (name, folder) = (&partition.name, &partition.layout.folder);
            folders.check(folder, &[])?;
            let mut earlier = Vec::new();
            let is_first = self.filled.0.borrow_mut().insert(identity(folder));
            if target.mode == Mode::Replace {
                if !is_first {
                    return Err(Error::new(format!("{} is stored into twice", folder.display()))
                        .hint("give the later `store` the mode 'append'"));
                }
                earlier = partition.layout.replaced()?;
            }
            if partition.layout.columns != table.columns {
                return Err(Error::new(format!("the partition {name} does not have the columns of its table"))
                    .hint("drop it, or change it with `ALTER TABLE … CASCADE`"));
            }
            partition.layout.check_writable()?;
            let path = (!batches.is_empty()).then(|| partition.layout.folder.join(format!("part-{}", new_name())));
            if let Some(path) = &path {
                let draft = staging.create(path).and_then(|draft| inherit_access(&draft, &earlier).map(|()| draft));
                let mut out = BufWriter::new(draft.map_err(|error| error.in_file(path.display()))?);
                partition.layout.write(&mut out, &batches, is_hive_4).map_err(|error| match error.place {
                    Some(row) if !name.is_empty() => Error { place: Some(format!("{row} of {name}")), ..error },
                    _ => error,
                })?;
                out.into_inner().map_err(|cause| cause.into_error())?.finish()?;
            }
            replaced.extend(earlier);
            files.push((partition, path));
        }
        self.pending.push(Insert { table, staging, files, replaced });
        Ok(None)
    }

    fn commit(&mut self) -> Result<()> {
        self.pending.drain(..).try_for_each(|insert| insert.finish(&self.url))
    }
}
