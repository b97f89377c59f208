//! Loaders of sources that name their own columns: typed files, databases, copybooks, and all that rules can load.

use std::path::{Path, PathBuf};

use arrow::array::{ArrayRef, StructArray};
use arrow::datatypes::SchemaRef;
use hil_columns::{Batch, batch_len, load_all};
use hil_lang::Diagnostic;
use hil_lang::ast::Named;
use hil_lang::pig::ast::Expr;
use hil_lang::pig::{Field, Type};
use hil_pig_values::formats::columns::{self, Times};
use hil_storage::{Format, Location, PARTITION, ReadOptions, Table, Typed, copybook};
use hil_transform::bind::Binder;
use hil_transform::compiler::Compiler;
use hil_transform::failure::{Result, fail, from_storage};
use hil_transform::lower::options::for_load;
use itertools::Itertools;

use super::hadoop::{HBase, Service, partition_query};
use super::options::Options;
use super::sink::Sink;
use crate::files::Files;

#[derive(Clone, Debug)]
pub(crate) struct Tabular {
    origin: Origin,
    row: Row,
    pub(crate) service: Option<Service>,
}

#[derive(Clone, Debug)]
enum Origin {
    Typed(Box<ReadOptions>),
    /// A dump of MongoDB's, or its server.
    Bson,
    /// With its copybook, unless that is beside the data.
    Mainframe(Option<String>, Vec<Named>),
    /// With the options of a rule file's `load`.
    Any(Vec<Named>),
}

#[derive(Clone, Debug)]
enum Row {
    Own,
    /// With the name that stands for `_id`.
    Picked(Vec<Field>, Option<String>),
    /// All but the first, which is HBase's key.
    Keyless,
    /// One map.
    Document,
}

impl Tabular {
    pub fn any() -> Self {
        Self { origin: Origin::Any(Vec::new()), row: Row::Own, service: None }
    }

    /// `None` if it is no such loader.
    pub(super) fn new(name: &str, options: &Options) -> Result<Option<Self>> {
        let picked = |[schema, id]: [usize; 2], most: usize, otherwise: Row| {
            let fields = options.count(0, most).and_then(|()| options.schema(schema));
            fields.map(|fields| {
                fields.map_or(otherwise, |fields| Row::Picked(fields, options.get(id).map(str::to_owned)))
            })
        };
        let typed =
            |format, columns| Origin::Typed(Box::new(ReadOptions { format, columns, ..ReadOptions::default() }));
        let mut service = None;
        let (origin, row) = match name {
            "AvroStorage" => {
                let fields = |schema: SchemaRef| {
                    schema.fields().iter().map(|field| columns::field_of(field, Times::Counts)).collect()
                };
                (
                    typed(Some(Format::Avro), None),
                    options.of_avro_storage()?.0.map_or(Row::Own, |schema| Row::Picked(fields(schema), None)),
                )
            }
            "ParquetLoader" => (typed(Some(Format::Parquet), None), picked([0, 1], 1, Row::Own)?),
            "OrcStorage" => options.count(0, 1).map(|()| (typed(Some(Format::Orc), None), Row::Own))?,
            "SequenceFileLoader" => options.count(0, 0).map(|()| (typed(Some(Format::Sequence), None), Row::Own))?,
            "HiveColumnarLoader" if options.get(1).is_some() => {
                return options.refuse("takes only the list of columns; `HCatLoader` chooses partitions");
            }
            "HiveColumnarLoader" => {
                options.count(1, 1).map(|()| (typed(Some(Format::Rc), options.get(0).map(str::to_owned)), Row::Own))?
            }
            "HCatLoader" => {
                service = options.count(0, 0).map(|()| Some(Service::hive(None)))?;
                (typed(None, None), Row::Own)
            }
            "HBaseStorage" => {
                let own = HBase::new(options, true)?;
                service = Some(own.service);
                (typed(None, Some(own.columns)), if own.loads_key { Row::Own } else { Row::Keyless })
            }
            "MongoLoader" => (Origin::Bson, picked([0, 1], 2, Row::Document)?),
            "BSONLoader" => (Origin::Bson, picked([1, 0], 2, Row::Document)?),
            "VSAMLoader" => {
                options.count(0, 2)?;
                (Origin::Mainframe(options.get(0).map(str::to_owned), options.of_rules(1)?), Row::Own)
            }
            "HilStorage" => (Origin::Any(options.count(0, 1).and_then(|()| options.of_rules(0))?), Row::Own),
            _ => return Ok(None),
        };
        Ok(Some(Self { origin, row, service }))
    }

    /// What its rows are, if that is known without the data.
    pub fn fields(&self) -> Option<Vec<Field>> {
        match &self.row {
            Row::Own | Row::Keyless => None,
            Row::Picked(fields, _) => Some(fields.clone()),
            Row::Document => Some(vec![Field::named("document", Type::map(Type::Bytes))]),
        }
    }

    fn times(&self) -> Times {
        match &self.origin {
            Origin::Typed(options) if matches!(options.format, Some(Format::Avro | Format::Parquet)) => Times::Counts,
            _ => Times::Moments,
        }
    }

    /// Whether only some of its partitions may need to be read.
    pub(crate) fn is_partitioned(&self, table: &Location) -> bool {
        matches!((&self.origin, table), (Origin::Typed(_), Location::Url(url)) if url.scheme() == "hive" && !url.has("query"))
    }

    /// The options for only the partitions of a Hive table in which `condition` may hold.
    pub(crate) fn pruned(&self, table: &Location, options: &ReadOptions, condition: &Expr) -> Result<ReadOptions> {
        let schema = Typed::open(table, options)?.schema;
        let keys = schema.fields().iter().enumerate().filter(|(_, field)| field.metadata().contains_key(PARTITION));
        let keys = keys.map(|(place, field)| (place, field.name().clone())).collect_vec();
        Ok(ReadOptions { query: partition_query(condition, &self.united(&[schema])?, &keys), ..options.clone() })
    }

    pub(crate) fn options(&self, compiler: &Compiler, folder: &Path, first: Option<&Location>) -> Result<ReadOptions> {
        let written = match &self.origin {
            Origin::Mainframe(_, written) | Origin::Any(written) => written,
            Origin::Typed(options) => return Ok((**options).clone()),
            Origin::Bson => return Ok(ReadOptions { format: Some(Format::Bson), ..ReadOptions::default() }),
        };
        let found = for_load(&mut Binder::new(compiler), written, folder).map_err(super::options::unplaced)?;
        if found.bad_rows.is_some() || found.checksum.is_some() || found.convention != Default::default() {
            return fail(Diagnostic::error(
                "`bad_rows`, `checksum`, `dates`, `decimal` and `years_from` are for rule files",
            ));
        }
        let Origin::Mainframe(named, _) = &self.origin else { return Ok(found.read) };
        let beside = |file: &PathBuf| {
            [file.with_extension("cpy"), file.with_file_name("copy.txt")]
                .into_iter()
                .find(|path| hil_storage::exists(path) != Ok(false))
        };
        let copybook = match (named, first) {
            (Some(path), _) => Some(hil_storage::joined(folder, path)),
            (None, Some(Location::File(file))) => beside(file),
            _ => None,
        };
        let lacking = || {
            Diagnostic::error("`VSAMLoader` finds no copybook beside the data")
                .hint("name it, as in VSAMLoader('claims.cpy')")
        };
        Ok(ReadOptions { copybook: Some(copybook.ok_or_else(lacking)?), ..found.read })
    }

    /// The fields of some files, whose columns unite by name.
    pub(crate) fn schema(
        &self,
        locations: &[Location],
        options: &ReadOptions,
        files: &dyn Files,
    ) -> Result<Vec<Field>> {
        if let Some(fields) = self.fields() {
            return Ok(fields);
        }
        let schemas: Vec<_> = match self.origin {
            Origin::Typed(_) => {
                locations.iter().map(|file| Typed::open(file, options).map(|file| file.schema)).try_collect()?
            }
            _ => files.tables(locations, options)?.into_iter().map(|table| table.schema).collect(),
        };
        let mut fields = self.united(&schemas)?;
        for (name, has_fraction) in options.copybook.as_deref().map(copybook::numbers).transpose()?.unwrap_or_default()
        {
            let numbers =
                fields.iter_mut().filter(|field| field.ty == Type::Text && field.name == Some(columns::alias(&name)));
            numbers.for_each(|field| field.ty = if has_fraction { Type::BigDecimal } else { Type::Long });
        }
        Ok(fields)
    }

    pub(crate) fn read(
        &self,
        locations: &[Location],
        options: &ReadOptions,
        files: &dyn Files,
        sink: &Sink,
        warn: &dyn Fn(Diagnostic),
    ) -> Result<Vec<Batch>> {
        let (mut batches, mut warnings) = (Vec::new(), Vec::new());
        if let Origin::Typed(_) = self.origin {
            for location in locations {
                let mut file = Typed::open(location, options)?;
                for rows in &mut file {
                    batches.extend(self.converted(rows?.into(), sink)?);
                }
                warnings.extend(file.warnings().into_iter().map(|warning| warning.in_file(location)));
            }
        } else {
            for Table { schema, batches: read, warnings: found, .. } in files.tables(locations, options)? {
                for batch in read {
                    let rows = StructArray::try_new_with_length(
                        schema.fields().clone(),
                        load_all(&batch)?,
                        None,
                        batch_len(&batch),
                    )?;
                    batches.extend(self.converted(rows, sink)?);
                }
                warnings.extend(found);
            }
        }
        warnings.iter().for_each(|warning| warn(from_storage(warning, Diagnostic::warning)));
        Ok(batches)
    }

    fn united(&self, schemas: &[SchemaRef]) -> Result<Vec<Field>> {
        if let Some(fields) = self.fields() {
            return Ok(fields);
        }
        let mut fields: Vec<Field> = Vec::new();
        for schema in schemas {
            let own = schema.fields().iter().skip(matches!(self.row, Row::Keyless).into());
            let own = own.map(|field| columns::field_of(field, self.times())).collect_vec();
            if let Some(name) = own.iter().filter_map(|field| field.name.as_ref()).duplicates().next() {
                return fail(Diagnostic::error(format!("two columns would both be the field `{name}`")));
            }
            for field in own {
                match fields.iter_mut().find(|known| known.name == field.name) {
                    Some(known) => *known = crate::typed::common_field(known, &field),
                    None => fields.push(field),
                }
            }
        }
        if fields.is_empty() { fail(Diagnostic::error("there is no data to take a schema from")) } else { Ok(fields) }
    }

    fn converted(&self, rows: StructArray, sink: &Sink) -> Result<Option<Batch>> {
        let (mut filling, count) = (sink.start(arrow::array::Array::len(&rows)), arrow::array::Array::len(&rows));
        let column = |wanted: &str| -> Option<ArrayRef> {
            let wanted = if matches!(&self.row, Row::Picked(_, Some(id)) if id == wanted) { "_id" } else { wanted };
            let near = || {
                rows.column_names()
                    .iter()
                    .position(|name| columns::alias(name) == wanted)
                    .map(|place| rows.column(place))
            };
            rows.column_by_name(wanted).or_else(near).cloned()
        };
        let mut values = Vec::new();
        for (field, caster) in sink.fields.iter().zip(&mut filling.casters) {
            let own = if let Row::Document = self.row {
                Some(std::sync::Arc::new(rows.clone()) as _)
            } else {
                field.name.as_deref().and_then(column)
            };
            let own = own.map(|values| columns::read(&values, &field.ty, self.times(), caster)).transpose();
            values.push(own.map_err(hil_storage::Error::from)?.unwrap_or_default().into_iter());
        }
        for _ in 0..count {
            filling.tuple(&hil_pig_values::Value::Tuple(
                values.iter_mut().map(|column| column.next().unwrap_or_default()).collect(),
            ));
        }
        filling.finish()
    }
}
