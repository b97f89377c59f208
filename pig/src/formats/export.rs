//! Storers that hand whole columns to `hil_storage`: typed files, databases, and all that rules can store.

use std::io::{self, Write};
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{Array, BinaryArray};
use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use hil_columns::{Batch, Chunk, Memory};
use hil_lang::Diagnostic;
use hil_lang::ast::Named;
use hil_lang::pig::Type;
use hil_pig_values::Reader;
use hil_pig_values::formats::columns;
use hil_storage::{Format, Location, Mode, WriteOptions};
use hil_transform::bind::Binder;
use hil_transform::compiler::Compiler;
use hil_transform::expr::Expr;
use hil_transform::failure::{Result, fail};
use hil_transform::lower::options::for_store;
use itertools::Itertools;

use super::hadoop::{HBase, Service};
use super::options::{Options, unplaced};
use crate::table::Table;
use crate::typed::Typed;

/// Part files that have types of their own.
#[derive(Clone, Debug)]
pub struct Columnar {
    format: Format,
    /// In place of the relation's own.
    schema: Option<SchemaRef>,
    /// Of an Avro record.
    name: Option<String>,
    /// The field that becomes MongoDB's `_id`.
    id: Option<String>,
}

/// One file or table, and not a folder.
#[derive(Clone, Debug)]
pub enum Export {
    /// With the fields to upsert by.
    Mongo(Columnar, Vec<String>),
    /// With names for the fields, in place of their own.
    Hive(Service, Option<Vec<String>>),
    /// With its list of columns.
    HBase(Service, String),
    /// With the options of a rule file's `store`.
    Any(Vec<Named>),
}

impl Export {
    /// `None` if it is no such storer.
    pub(super) fn new(name: &str, options: &Options) -> Result<Option<Self>> {
        let mongo = |id: Option<&str>| Columnar { id: id.map(str::to_owned), ..Columnar::of(Format::Bson) };
        Ok(Some(match (name, options.get(0)) {
            ("HilStorage", _) => Self::Any(options.count(0, 1).and_then(|()| options.of_rules(0))?),
            ("HCatStorer", partition) => {
                let fields = options.count(0, 3).and_then(|()| options.schema(1))?;
                Self::Hive(Service::hive(partition), fields.as_deref().map(columns::column_names))
            }
            ("HBaseStorage", _) => HBase::new(options, false).map(|hbase| Self::HBase(hbase.service, hbase.columns))?,
            ("MongoInsertStorage", id) if options.get(1).is_none_or(str::is_empty) => {
                Self::Mongo(mongo(id), Vec::new())
            }
            ("MongoStorage", None) => Self::Mongo(mongo(None), Vec::new()),
            ("MongoStorage", Some(update))
                if let Some(key) = update.strip_prefix("update")
                    && options.get(1).is_none() =>
            {
                let key = key.split([',', ' ', '[', ']']).filter(|name| !name.is_empty());
                Self::Mongo(mongo(None), key.map(str::to_owned).collect())
            }
            ("MongoInsertStorage", _) => return options.refuse("takes only the name of the field that is the `_id`"),
            ("MongoStorage", _) => return options.refuse("takes only the key to update by, as in 'update [id]'"),
            _ => return Ok(None),
        }))
    }

    pub fn options(&self, compiler: &Compiler) -> Result<WriteOptions> {
        let appending = WriteOptions { mode: Some(Mode::Append), ..WriteOptions::default() };
        match self {
            Self::Any(written) => for_store(&mut Binder::new(compiler), written).map_err(unplaced),
            Self::Mongo(_, key) => {
                let mode = Some(if key.is_empty() { Mode::Append } else { Mode::Upsert });
                Ok(WriteOptions { mode, key: key.clone(), ..WriteOptions::default() })
            }
            Self::Hive(..) => Ok(appending),
            Self::HBase(_, columns) => Ok(WriteOptions { columns: Some(columns.clone()), ..appending }),
        }
    }

    pub(crate) fn service(&self) -> Option<&Service> {
        if let Self::Hive(service, _) | Self::HBase(service, _) = self { Some(service) } else { None }
    }

    /// Whether a relation, as rules see it, would lose what this keeps: maps, or bytes.
    pub(crate) fn is_typed(&self, location: &Location, options: &WriteOptions) -> bool {
        !matches!(self, Self::Any(_)) || location.takes_bytes(options.format)
    }

    pub(crate) fn columns(&self, table: &Table) -> Result<Columns> {
        let schema = match self {
            Self::Any(_) | Self::Hive(_, None) => None,
            Self::Mongo(storer, _) => return storer.columns(table),
            Self::Hive(_, Some(names)) => {
                table.require_schema()?;
                if names.len() != table.fields.len() {
                    let (given, width) = (names.len(), table.fields.len());
                    return fail(Diagnostic::error(format!(
                        "the number of fields is {given} in `HCatStorer`, and {width} in the relation"
                    )));
                }
                let fields = columns::arrow_fields(&table.fields, &DataType::Binary);
                let fields = fields.iter().zip(names).map(|(field, name)| (**field).clone().with_name(name));
                Some(Arc::new(Schema::new(fields.collect::<Fields>())))
            }
            Self::HBase(_, listed) => {
                let listed = listed.split(|c: char| c == ',' || c.is_whitespace()).filter(|name| !name.is_empty());
                let is_map = |name: &str| name.ends_with(['*', ':']) || !name.contains(':');
                let cells = listed.map(|name| (name, is_map(name))).collect_vec();
                if !table.fields.is_empty() && table.fields.len() != cells.len() + 1 {
                    let (wanted, width) = (cells.len() + 1, table.fields.len());
                    return fail(Diagnostic::error(format!(
                        "`HBaseStorage` takes {wanted} fields here, a key and those that it lists, and the relation has {width}"
                    )));
                }
                let field = |(place, (name, is_map)): (usize, (&str, bool))| {
                    let own = table.fields.get(place).map(|field| &field.ty);
                    if is_map && !matches!(own, Some(Type::Map(_))) {
                        return fail(Diagnostic::error(format!(
                            "'{name}' stands for several columns, so its field must be a map"
                        )));
                    }
                    let [key, value] = [("key", false), ("value", true)]
                        .map(|(name, is_nullable)| Field::new(name, DataType::Binary, is_nullable));
                    Ok(if is_map {
                        Field::new_map(name, "entries", key, value, false, true)
                    } else {
                        Field::new(name, DataType::Binary, true)
                    })
                };
                let fields = [("key", false)].into_iter().chain(cells).enumerate().map(field);
                Some(Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?)))
            }
        };
        Columnar { schema, ..Columnar::of(Format::Orc) }.columns(table)
    }
}

/// What a storer needs of a table, and what it makes of that.
pub struct Columns {
    pub exprs: Vec<Expr>,
    /// Of what `finish` gives.
    pub schema: SchemaRef,
    pub finish: Finish,
}

/// Takes the batches of some [`Columns`].
pub type Finish = Rc<dyn Fn(Vec<Batch>, &Memory) -> Result<Vec<Batch>>>;

impl Columnar {
    fn of(format: Format) -> Self {
        Self { format, schema: None, name: None, id: None }
    }

    /// `None` if it is no such storer.
    pub(super) fn new(name: &str, options: &Options) -> Result<Option<Self>> {
        Ok(Some(match name {
            "AvroStorage" => {
                options.of_avro_storage().map(|(schema, name)| Self { schema, name, ..Self::of(Format::Avro) })?
            }
            "ParquetStorer" => options.count(0, 0).map(|()| Self::of(Format::Parquet))?,
            // Its options tune the file, and change no row.
            "OrcStorage" => options.count(0, 1).map(|()| Self::of(Format::Orc))?,
            "BSONStorage" => options
                .count(0, 1)
                .map(|()| Self { id: options.get(0).map(str::to_owned), ..Self::of(Format::Bson) })?,
            _ => return Ok(None),
        }))
    }

    pub fn extension(&self) -> &'static str {
        self.format.name()
    }

    fn schema(&self, table: &Table) -> Result<SchemaRef> {
        let width = table.fields.len();
        match &self.schema {
            Some(given) if width == 0 || width == given.fields().len() => return Ok(given.clone()),
            Some(given) => {
                return fail(Diagnostic::error(format!(
                    "the number of fields is {} in the Avro schema, and {width} in the relation",
                    given.fields().len()
                )));
            }
            None => table.require_schema()?,
        }
        let fields = columns::arrow_fields(
            &table.fields,
            if self.format == Format::Bson { &DataType::Utf8 } else { &DataType::Binary },
        );
        let named = |field: &arrow::datatypes::FieldRef| {
            let is_id = self.id.as_ref() == Some(field.name());
            (**field).clone().with_name(if is_id { "_id" } else { field.name() })
        };
        let name = self.name.iter().map(|name| (hil_storage::AVRO_NAME.to_owned(), name.clone()));
        Ok(Arc::new(Schema::new_with_metadata(fields.iter().map(named).collect::<Fields>(), name.collect())))
    }

    /// A table's rows in Arrow's types, which are worked out when they are loaded.
    pub(crate) fn columns(&self, table: &Table) -> Result<Columns> {
        let (schema, row) = (self.schema(table)?, table.row());
        let (exprs, types): (_, Vec<_>) = (0..schema.fields().len())
            .map(|place| row.item(place))
            .map(|Typed { expr, field }| (expr, field.ty))
            .unzip();
        let fields = schema.fields().clone();
        let finish = move |batches: Vec<Batch>, _: &Memory| {
            let batch = |batch: Batch| itertools::izip!(batch, types.clone(), fields.to_vec()).map(converted).collect();
            Ok(batches.into_iter().map(batch).collect())
        };
        Ok(Columns { exprs, schema, finish: Rc::new(finish) })
    }

    /// The bytes of a file, in pieces.
    pub(crate) fn bytes(&self, schema: &SchemaRef, batches: &[Batch], memory: &Memory) -> Result<Vec<Chunk>> {
        let mut pieces = Pieces(Vec::new(), memory);
        let mut out = io::BufWriter::with_capacity(1 << 20, &mut pieces);
        let options = WriteOptions { format: Some(self.format), ..WriteOptions::default() };
        hil_storage::write(&mut out, schema, batches, &options)
            .and_then(|_| out.flush())
            .map_err(hil_storage::Error::from)?;
        drop(out);
        Ok(pieces.0)
    }
}

fn converted((chunk, ty, field): (Chunk, Type, arrow::datatypes::FieldRef)) -> Chunk {
    Chunk::deferred(chunk.rows(), move || {
        let array = chunk.load()?;
        let reader = Reader::new(&array, &ty);
        let values = (0..array.len()).map(|row| reader.get(row)).collect_vec();
        columns::array(&values.iter().collect_vec(), field.data_type()).map_err(|cause| {
            let error = Diagnostic::error(format!("`{}` cannot be stored as its type: {cause}", field.name()));
            hil_transform::failure::Failure::from(error).into()
        })
    })
}

struct Pieces<'a>(Vec<Chunk>, &'a Memory);

impl Write for Pieces<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(1 << 30)];
        self.0.push(self.1.keep(Arc::new(BinaryArray::from_vec(vec![piece]))).map_err(hil_storage::Error::from)?);
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
