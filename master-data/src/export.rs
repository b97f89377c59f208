//! A store's present, as the tables that `hil dedup` writes.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, StringViewArray, new_null_array};
use arrow::compute::interleave;
use arrow::datatypes::{DataType, Field, Fields, Schema};
use foldhash::HashSet;
use hil_columns::{BATCH_ROWS, Batch, Chunk, Memory, batch_len, in_waves, load_all};
use hil_lang::Diagnostic;
use hil_lang::names::{loose, unused};
use hil_learn::related::{households_table, related_table};
use hil_runner::{Job, Output, ResultFolder, Stored, Writer};
use hil_storage::render::as_texts;
use hil_storage::{Access, Location, Staging, WriteOptions, column_names};
use hil_transform::{PAIR_COLUMNS, from_storage};
use itertools::Itertools;

use crate::compiled::{Compiled, by_entities};
use crate::layout::StoredRecord;
use crate::present::Present;
use crate::rebuild::input;
use crate::rules::{Fused, Pair, Record, Resolved, Row, other_outputs};
use crate::view::View;
use crate::{Decision, Error, Result};

const DECISIONS: &str = "decisions";

/// Every export starts with so many, which `hil dedup` has too.
const OWN_TABLES: usize = 6;

fn table(name: &str, fields: impl IntoIterator<Item = Field>, batches: Vec<Batch>) -> Output {
    let schema = Arc::new(Schema::new(Fields::from_iter(fields)));
    Output { name: name.to_owned(), schema, batches, options: None }
}

fn text_field(name: &str) -> Field {
    Field::new(name, DataType::Utf8View, true)
}

fn texts<'a>(texts: impl Iterator<Item = &'a str>) -> ArrayRef {
    Arc::new(StringViewArray::from_iter_values(texts))
}

fn kept(columns: Vec<ArrayRef>, memory: &Memory) -> Result<Batch> {
    columns.into_iter().map(|values| Ok(memory.keep_if_limited(values)?)).collect()
}

/// `golden`, `clusters`, `links`, `review`, `lineage` and `decisions`, then the rules' other outputs; and warnings.
pub(crate) fn tables(view: &View, with_related: bool, job: &Job) -> Result<(Vec<Output>, Vec<Diagnostic>)> {
    job.announce("reading");
    let (compiled, memory, corrections) = (view.compiled, &job.memory, view.all_corrections()?);
    let (rules, present) = (&compiled.rules, Present::read(view, memory)?);
    job.announce("fusing");
    let members = present.members().sorted_by_key(|&(id, _)| id).collect_vec();
    let of_golden = |Fused { golden, hidden, .. }| kept([golden, hidden].concat(), memory);
    let mut golden = compiled.fuse(members.iter().copied(), &corrections, false, memory, of_golden)?;
    golden.retain(|batch| !batch.is_empty());
    let traced = |fused: Fused| {
        fused.lineage.iter().map(|batch| kept(load_all(&batch[..6])?, memory)).collect::<Result<Vec<_>>>()
    };
    let merged = members.chunk_by(|a, b| a.0 == b.0).filter(|entity| entity.len() > 1).flatten().copied();
    let mut lineage = compiled.fuse(merged, &corrections, true, memory, traced)?;
    // Of an entity with one record, only the corrections need telling.
    let alone = members
        .chunk_by(|a, b| a.0 == b.0)
        .filter(|entity| entity.len() == 1 && corrections.0.contains_key(&entity[0].0));
    lineage.extend(compiled.fuse(alone.flatten().copied(), &corrections, false, memory, traced)?);

    let (id, width) = (Field::new(rules.id_name(), DataType::Int64, true), rules.golden_schema().fields().len());
    let [clusters, links, review] = for_review(compiled, &present, |_| true, memory)?;
    let related = with_related
        .then(|| related_table(&clusters, &review, compiled.packs, job))
        .transpose()
        .map_err(|fault| fault.errors)?;
    let residents = if with_related { view.residents()? } else { Vec::new() };
    let households = (!residents.is_empty()).then(|| households_table(&residents, memory)).transpose()?;
    let visible = golden.iter().map(|batch| batch[..width].to_vec()).collect();
    let mut tables = vec![
        table("golden", rules.golden_schema().fields().iter().map(|field| (**field).clone()), visible),
        clusters,
        links,
        review,
        table(
            "lineage",
            [id].into_iter().chain(["column", "value", "function", "source", "key"].map(text_field)),
            lineage.concat(),
        ),
        decisions(&present.decisions),
    ];
    let taken = tables.iter().map(|table| table.name.as_str()).chain(["questions"]).collect_vec();
    let (others, warnings) = other_outputs(&compiled.model, &taken, job, compiled.packs, || {
        let sources =
            (0..compiled.model.sources().len()).map(|source| input(compiled, source, present.records.iter(), memory));
        let of_entities = |records: &[Record], ids: &[u64]| {
            rules.entity_rows(records, ids)?.map(|rows| kept(rows, memory)).transpose()
        };
        let entities = by_entities(members.iter().copied(), memory, of_entities)?.into_iter().flatten().collect();
        Result::Ok(Resolved { sources: sources.try_collect()?, entities, golden })
    })?;
    tables.extend(others.into_iter().chain(related).chain(households));
    Ok((tables.into_iter().unique_by(|table| table.name.clone()).collect(), warnings))
}

/// `clusters` of the entities that are wanted, and `links` and `review`.
pub(crate) fn for_review(
    compiled: &Compiled,
    present: &Present,
    is_wanted: impl Fn(u64) -> bool,
    memory: &Memory,
) -> Result<[Output; 3]> {
    let members = present.members().filter(|&(id, _)| is_wanted(id)).sorted_by_key(|&(id, _)| id).collect_vec();
    let (links, mut review) = compiled.rules.settle(&present.pairs, present.records.len());
    if compiled.rules.abstains() {
        review = open_pairs(compiled, present, [&review[..], &links].concat());
    }
    Ok([
        clusters(compiled, &members, memory)?,
        pairs("links", compiled, &present.records, &links, memory)?,
        pairs("review", compiled, &present.records, &review, memory)?,
    ])
}

/// As `review(Entity)` has them: for each two entities that no decision keeps apart, the closest call.
fn open_pairs(compiled: &Compiled, Present { records, decisions, .. }: &Present, mut pairs: Vec<Pair>) -> Vec<Pair> {
    let entities = |ends: [u32; 2]| {
        let [a, b] = ends.map(|record| records[record as usize].entity);
        (a.min(b), a.max(b))
    };
    let places = |decision: &Decision| {
        Some([compiled.place_of(records, &decision.left)?, compiled.place_of(records, &decision.right)?])
    };
    let parted: HashSet<_> =
        decisions.iter().filter(|decision| !decision.same).filter_map(places).map(entities).collect();
    let of_pair = |pair: &Pair| entities([pair.left, pair.right]);
    pairs.retain(|pair| of_pair(pair).0 != of_pair(pair).1 && !parted.contains(&of_pair(pair)));
    pairs.sort_by_key(|pair| (pair.link, pair.score.map_or(u64::MAX, |score| (score - 0.5).abs().to_bits())));
    pairs.into_iter().unique_by(|pair| (pair.link, of_pair(pair))).collect()
}

/// All of them or none. Gives the files, and warnings.
pub(crate) fn write(
    tables: &[Output],
    folder: &Path,
    extension: &str,
    job: &Job,
) -> Result<(Vec<Stored>, Vec<Diagnostic>)> {
    check_folder(&ResultFolder { path: folder, extension }, tables)?;
    let (mut staging, mut stored, mut warnings) = (Staging::new(Access::private()), Vec::new(), Vec::new());
    let options = WriteOptions { escaping: job.escaping, ..WriteOptions::default() };
    for Output { name, schema, batches, .. } in tables {
        job.memory.proceed()?;
        job.announce(&format!("writing {name}"));
        let path = folder.join(format!("{name}.{extension}"));
        if name == DECISIONS && extension == "csv" && has_others(&path, schema, batches, &options) {
            let warning = Diagnostic::warning(format!(
                "{} has lines that the store lacks, so it is left as it is",
                path.display()
            ));
            warnings.push(warning.hint("remove it to have the store's decisions written there"));
            continue;
        }
        let staged = staging.stage(&Location::File(path.clone()), name, schema, batches, &options);
        warnings.extend(staged.map_err(Error::of_file)?.map(|warning| from_storage(&warning, Diagnostic::warning)));
        stored.push(Stored { name: name.clone(), path, rows: batches.iter().map(|batch| batch_len(batch)).sum() });
    }
    staging.commit().map(|()| (stored, warnings)).map_err(Error::of_file)
}

/// Whether an earlier export wrote `related` there, which would otherwise go out of date.
pub(crate) fn has_related(folder: &Path, extension: &str) -> bool {
    let columns = column_names(&Location::File(folder.join(format!("related.{extension}"))));
    columns.is_ok_and(|columns| columns.get(1).is_some_and(|name| name == "related_id"))
}

fn check_folder(folder: &ResultFolder, tables: &[Output]) -> Result<()> {
    let writer = folder.writer()?;
    if writer == Some(Writer::Learner) {
        let error =
            Diagnostic::error(format!("{} has the results of `hil dedup` or `hil link`", folder.path.display()));
        return Err(error.hint("`-o` names another folder").into());
    }
    let decisions = folder.path.join(format!("{DECISIONS}.{}", folder.extension));
    let is_ours = || column_names(&Location::File(decisions.clone())).is_ok_and(|names| names == PAIR_COLUMNS);
    // One in CSV is never replaced at a loss.
    if writer.is_some() && folder.extension != "csv" && !is_ours() {
        return Err(ResultFolder::foreign(&decisions).into());
    }
    let golden = tables.first().and_then(|golden| golden.schema.fields().first());
    let (own, others) = tables.split_at(OWN_TABLES.min(tables.len()));
    for table in others {
        let path = folder.path.join(format!("{}.{}", table.name, folder.extension));
        let first = || column_names(&Location::File(path.clone())).ok().and_then(|names| names.into_iter().next());
        let is_ours =
            || writer.is_some() && first().as_ref() == table.schema.fields().first().map(|field| field.name());
        if hil_storage::exists(&path).map_err(Error::of_file)? && !is_ours() {
            return Err(ResultFolder::foreign(&path).into());
        }
    }
    let names = own.iter().map(|table| table.name.as_str()).collect_vec();
    Ok(folder.check_tables(&names, writer.is_some(), golden.map_or("", |field| field.name()))?)
}

/// Whether replacing a file of decisions would lose any, since people write those too.
fn has_others(path: &Path, schema: &Schema, batches: &[Batch], options: &WriteOptions) -> bool {
    let (earlier, mut own) = (std::fs::read(path).unwrap_or_default(), Vec::new());
    let is_written = hil_storage::write(&mut own, schema, batches, options).is_ok();
    let own: HashSet<&[u8]> = own.split(|&byte| byte == b'\n').collect();
    !is_written || earlier.split(|&byte| byte == b'\n').any(|line| !own.contains(line.trim_ascii_end()))
}

/// The columns of all sources, united by name; and for each source, which of its own columns feeds each.
fn united(sources: &[Fields]) -> (Vec<Field>, Vec<Vec<Option<usize>>>) {
    let (mut fields, mut feeds) = (Vec::<Field>::new(), Vec::new());
    for source in sources {
        let mut own = vec![None; fields.len()];
        for (column, field) in source.iter().enumerate() {
            let is_match = |place: &usize| own[*place].is_none() && loose(fields[*place].name()) == loose(field.name());
            let place = (0..fields.len()).find(is_match).unwrap_or_else(|| {
                fields.push((**field).clone());
                own.push(None);
                fields.len() - 1
            });
            own[place] = Some(column);
            if fields[place].data_type() != field.data_type() {
                fields[place].set_data_type(DataType::Utf8View);
            }
        }
        feeds.push(own);
    }
    (fields, feeds)
}

fn clusters(compiled: &Compiled, members: &[(u64, &StoredRecord)], memory: &Memory) -> Result<Output> {
    let sources = compiled.model.sources().iter().map(|source| source.fields()).collect_vec();
    let (fields, feeds) = united(&sources);
    let batch = |members: &[(u64, &StoredRecord)]| {
        let (mut rows, mut order) = (vec![Vec::new(); sources.len()], Vec::new());
        for (_, stored) in members {
            order.push((stored.source, rows[stored.source].len()));
            rows[stored.source].push(&stored.row);
        }
        let decoded = rows.iter().zip(&sources).map(|(rows, fields)| Row::decode(rows.iter().copied(), fields));
        let decoded: Vec<_> = decoded.try_collect()?;
        let mut columns: Vec<ArrayRef> = vec![
            Arc::new(Int64Array::from_iter_values(members.iter().map(|&(id, _)| id as i64))),
            texts(members.iter().map(|(_, stored)| compiled.name(stored).0)),
            texts(members.iter().map(|(_, stored)| &*stored.key)),
        ];
        for (place, field) in fields.iter().enumerate() {
            let part =
                |source: usize| match feeds[source].get(place).copied().flatten().map(|row| &decoded[source][row]) {
                    Some(values) if values.data_type() == field.data_type() => values.clone(),
                    Some(values) => as_texts(values),
                    None => new_null_array(field.data_type(), rows[source].len()),
                };
            let parts = (0..sources.len()).map(part).collect_vec();
            columns.push(interleave(&parts.iter().map(AsRef::as_ref).collect_vec(), &order)?);
        }
        kept(columns, memory)
    };
    let batches = in_waves(members.chunks(BATCH_ROWS / 4), batch).collect::<Result<_>>()?;
    let mut named =
        vec![Field::new(compiled.rules.id_name(), DataType::Int64, true), text_field("_source"), text_field("_key")];
    for field in fields {
        let name = unused(field.name(), |name| named.iter().any(|known| known.name() == name));
        named.push(field.with_name(name));
    }
    Ok(table("clusters", named, batches))
}

fn pairs(name: &str, compiled: &Compiled, records: &[StoredRecord], pairs: &[Pair], memory: &Memory) -> Result<Output> {
    let batch = |pairs: &[Pair]| {
        let end = |place: fn(&Pair) -> u32| {
            let names = || pairs.iter().map(|pair| compiled.name(&records[place(pair) as usize]));
            vec![texts(names().map(|name| name.0)), texts(names().map(|name| name.1))]
        };
        let scores: ArrayRef = Arc::new(pairs.iter().map(|pair| pair.score).collect::<Float64Array>());
        let rules: ArrayRef =
            Arc::new(pairs.iter().map(|pair| compiled.rules.rule_name(pair)).collect::<StringViewArray>());
        kept([end(|pair| pair.left), end(|pair| pair.right), vec![scores, rules]].concat(), memory)
    };
    let last = [Field::new("score", DataType::Float64, true), text_field("rule")];
    Ok(table(
        name,
        PAIR_COLUMNS[..4].iter().map(|name| text_field(name)).chain(last),
        pairs.chunks(BATCH_ROWS).map(batch).try_collect()?,
    ))
}

fn decisions(decisions: &[Decision]) -> Output {
    let parts: [fn(&Decision) -> &str; 4] = [
        |decision| &decision.left.source,
        |decision| &decision.left.key,
        |decision| &decision.right.source,
        |decision| &decision.right.key,
    ];
    let mut columns = parts.map(|part| texts(decisions.iter().map(part))).to_vec();
    columns.push(Arc::new(decisions.iter().map(|decision| Some(decision.same)).collect::<BooleanArray>()));
    let fields =
        PAIR_COLUMNS.iter().zip(&columns).map(|(name, values)| Field::new(*name, values.data_type().clone(), true));
    table(DECISIONS, fields, Chunk::batches(&columns))
}
