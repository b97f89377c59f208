//! Reading ORC, by way of `orc-rust`.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Decimal128Type, Fields, Schema, TimeUnit, TimestampMicrosecondType};
use hil_columns::Loaded;
use itertools::Itertools;
use orc_rust::ArrowReaderBuilder;
use orc_rust::proto::CalendarKind;
use orc_rust::proto::r#type::Kind;

use super::{check, damaged};
use crate::guard::guarded;
use crate::hadoop::{calendar, leaves};
use crate::{Error, Location, Result, Typed};

/// Fewer than other readers take, since one row may have long lists.
const BATCH_ROWS: usize = 8192;

pub(crate) fn open(location: &Location) -> Result<Typed> {
    open_with_origin(location).map(|(rows, _)| rows)
}

/// Also gives whether Hive or hil may have written the file, and not Spark, Trino, Arrow or the like.
pub(crate) fn open_with_origin(location: &Location) -> Result<(Typed, bool)> {
    let file = location.seekable()?;
    let (footer, size) = (check::footer(&file)?, file.metadata()?.len());
    let builder = ArrowReaderBuilder::try_new(file).map_err(|cause| damaged(cause, size))?;
    let with_times = |time: &dyn Fn(Option<Arc<str>>) -> DataType| {
        let change = |plain: &DataType| match plain {
            DataType::Timestamp(_, zone) => time(zone.as_ref().map(|_| "+00:00".into())),
            other => other.clone(),
        };
        Arc::new(Schema::new(
            builder.schema().fields().iter().map(|field| leaves::retyped(field, &change)).collect::<Fields>(),
        ))
    };
    // The crate refuses both a time that has nanoseconds as microseconds, and one after 2262 as nanoseconds.
    let as_read = with_times(&|_| DataType::Decimal128(38, 9));
    let schema = with_times(&|zone| DataType::Timestamp(TimeUnit::Microsecond, zone));
    let is_julian = match footer.calendar() {
        CalendarKind::UnknownCalendar => footer.writer() == 0,
        named => named == CalendarKind::JulianGregorian,
    };
    let is_from_spark = footer.metadata.iter().any(|note| note.name() == "org.apache.spark.version");
    let is_from_hive = footer.writer() == 0 && !is_from_spark;
    let (mut reader, own, mut rows) =
        (builder.with_schema(as_read).with_batch_size(BATCH_ROWS).build(), schema.clone(), 0);
    let mut next = move || {
        let mut ends = footer.stripes.iter().scan(0, |end, stripe| {
            *end += stripe.number_of_rows();
            Some((*end, stripe.offset()))
        });
        let offset = ends.find(|(end, _)| *end > rows).map_or(size, |(_, offset)| offset);
        let batch = guarded("ORC", || reader.next().transpose().map_err(|cause| damaged(cause, offset)));
        let Some(batch) = batch.map_err(|error| error.at(format!("byte {offset}")))? else {
            return if rows == footer.number_of_rows() { Ok(None) } else { Err(damaged("rows are missing", offset)) };
        };
        rows += batch.num_rows() as u64;
        let kinds = footer.types.iter().map(|ty| ty.kind());
        let mut kinds = kinds.filter(|kind| !matches!(kind, Kind::Struct | Kind::List | Kind::Map | Kind::Union));
        let columns = batch
            .columns()
            .iter()
            .zip(own.fields())
            .map(|(values, field)| settled(values, field.data_type(), &mut kinds));
        Ok::<_, Error>(Some(RecordBatch::try_new(own.clone(), columns.try_collect()?)?))
    };
    let rows = Typed::new(schema, std::iter::from_fn(move || next().transpose()));
    Ok((if is_julian { calendar::from_julian(rows) } else { rows }, is_from_hive))
}

/// With times in microseconds, and each `char` without its padding. `kinds` are those of its plain values, in order.
fn settled(values: &ArrayRef, to: &DataType, kinds: &mut dyn Iterator<Item = Kind>) -> Loaded<ArrayRef> {
    leaves::map(values, to, &mut |values, to| match (kinds.next(), to) {
        (Some(Kind::Char), _) => {
            let texts = values.as_string::<i32>().iter().map(|text| Some(text?.trim_end_matches(' ')));
            Ok(Arc::new(texts.collect::<StringArray>()))
        }
        (_, DataType::Timestamp(_, zone)) => {
            let micros = |nanos: i128| {
                i64::try_from(nanos.div_euclid(1000)).map_err(|_| Error::new("the year of a time is out of range"))
            };
            let times = values.as_primitive::<Decimal128Type>().try_unary::<_, TimestampMicrosecondType, _>(micros)?;
            Ok(Arc::new(times.with_timezone_opt(zone.clone())))
        }
        _ => Ok(values),
    })
}
