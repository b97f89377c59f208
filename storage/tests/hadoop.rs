//! Files that Hadoop's and Hive's own classes wrote, from `tests/hadoop/make_fixtures.py`, and folders of files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringViewArray};
use hil_columns::{Chunk, Memory, load_all};
use hil_storage::render::as_texts;
use hil_storage::{Compression, Format, Location, ReadOptions, Result, Staging, Table, Typed, WriteOptions, read_all};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const TYPES: &str = "bo boolean, ti tinyint, sm smallint, i int, bi bigint, fl float, db double, de decimal(10,2), \
    st string, vc varchar(10), ch char(5), bn binary, da date, ts timestamp, ar array<string>, ma map<string,int>, \
    sr struct<a:int,b:string>";

fn fixture(name: &str) -> PathBuf {
    Path::new("tests/hadoop").join(name)
}

fn options(name: &str) -> ReadOptions {
    let (format, columns) = match name {
        "types-binary.rc" => (Some(Format::RcBinary), Some(TYPES.to_owned())),
        "types-text.rc" => (None, Some(TYPES.to_owned())),
        _ => (None, None),
    };
    ReadOptions { format, columns, ..ReadOptions::default() }
}

fn table(path: &Path, options: &ReadOptions) -> Result<Table> {
    Ok(read_all(&[Location::File(path.to_owned())], options, &Memory::default())?.remove(0))
}

/// With `|` between cells, and nothing for null.
fn lines(table: &Table) -> Vec<String> {
    let batch = |batch: &Vec<Chunk>| {
        let columns = load_all(batch).unwrap().iter().map(|column| as_texts(column)).collect_vec();
        let cell = |column: &ArrayRef, row| column.as_string_view().iter().nth(row).flatten().unwrap_or("").to_owned();
        (0..columns[0].len()).map(|row| columns.iter().map(|column| cell(column, row)).join("|")).collect_vec()
    };
    table.batches.iter().flat_map(batch).collect()
}

fn read(name: &str) -> Vec<String> {
    lines(&table(&fixture(name), &options(name)).unwrap())
}

fn store(path: &Path, table: &RecordBatch, options: &WriteOptions) -> Result<()> {
    let (mut staging, location) = (Staging::default(), Location::File(path.to_owned()));
    staging.stage(&location, "t", &table.schema(), &Chunk::batches(table.columns()), options)?;
    staging.commit()
}

fn as_files() -> (ReadOptions, WriteOptions) {
    let format = Some(Format::Files);
    (ReadOptions { format, ..ReadOptions::default() }, WriteOptions { format, ..WriteOptions::default() })
}

#[test]
fn every_compression_gives_the_same_rows() {
    let pairs = (0..300).map(|row| format!("k{row}|name {row} é")).collect_vec();
    for name in ["text-none", "text-record", "text-block", "block-gzip", "block-bzip2", "block-snappy", "block-lz4"] {
        assert_eq!(read(&format!("{name}.seq")), pairs, "{name}");
    }
    let rows = (0..300).map(|row| format!("{row}|name {row} é|{}", if row % 3 == 0 { "" } else { "x" })).collect_vec();
    for name in ["text.rc", "text-default.rc", "text-snappy.rc"] {
        assert_eq!(read(name), rows, "{name}");
    }
}

#[test]
fn writables_have_their_values() {
    let extremes = ["2147483647|9223372036854775807", "-2147483648|-9223372036854775808"];
    assert_eq!(read("int-long.seq"), [&["0|0", "-1|1"], &extremes[..]].concat());
    assert_eq!(read("vint-vlong.seq"), [&["0|0", "127|128", "-112|-113", "256|-257"], &extremes[..]].concat());
    assert_eq!(read("float-double.seq"), ["0|0", "1.5|-2.25", "0.1|1e300", "|", "|"]);
    assert_eq!(read("boolean-byte.seq"), ["true|0", "false|-1", "true|127", "false|-128"]);
    assert_eq!(read("null-bytes.seq"), ["|", "|abc", r"|\x00ff80"]);
    assert_eq!(read("short-text.seq")[..3], ["0|", "-1|a\tb\nc", "32767|é😀"]);
}

#[test]
fn hives_types_have_their_values_in_each_format() {
    let rows = [
        r#"true|1|2|3|4|1.5|2.25|12.34|Ada é|short|ab|\x00ff80|2024-02-29|2024-02-29T12:34:56.789|["x","y"]|[{"key":"k","value":1},{"key":"l","value":2}]|{"a":1,"b":"one"}"#,
        r#"false|-128|-32768|-2147483648|-9223372036854775808|-0.25|-0.00001|-0.05||||\xbf|1969-12-31|1960-06-15T01:02:03.123456|[null,null,"z"]|[{"key":"m","value":null},{"key":"n","value":-1}]|{"a":null,"b":null}"#,
        r#"true|127|32767|2147483647|9223372036854775807|0.1|1e300|99999999.99|a,b 😀|ten chars!|abcde|abc|9999-12-31|2100-01-01T00:00:00.000001|[]|[{"key":null,"value":0}]|{"a":-300,"b":null}"#,
        r#"false|0|0|0|0|0|0|100.00|NULL|é|é|\x01|1970-01-01|1970-01-01T00:00:00|[null,"w"]|[{"key":"o","value":300}]|{"a":null,"b":null}"#,
        "||||||||||||||||",
    ];
    let folder = tempfile::tempdir().unwrap();
    for name in ["types.orc", "types-text.rc", "types-binary.rc"] {
        assert_eq!(read(name), rows, "{name}");
        let own = Typed::open(&Location::File(fixture(name)), &options(name)).unwrap().next().unwrap().unwrap();
        for format in [Format::Orc, Format::Rc, Format::RcBinary] {
            let path = folder.path().join(if format == Format::Orc { "t.orc" } else { "t.rc" });
            store(&path, &own, &WriteOptions { format: Some(format), ..WriteOptions::default() }).unwrap();
            assert_eq!(lines(&table(&path, &ReadOptions::default()).unwrap()), rows, "{name} as {format:?}");
        }
    }
}

#[test]
fn binary_cells_are_not_taken_for_text() {
    for columns in [None, Some("bo boolean, ti tinyint".to_owned())] {
        let error = table(&fixture("types-binary.rc"), &ReadOptions { columns, ..ReadOptions::default() }).unwrap_err();
        assert!(error.hint.unwrap().contains("rcbinary"));
    }
}

#[test]
fn a_part_file_with_no_extension_says_its_format() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["text-none.seq", "text.rc", "types.orc"] {
        fs::copy(fixture(name), folder.path().join("part-0")).unwrap();
        let error = table(&folder.path().join("part-0"), &ReadOptions::default()).unwrap_err();
        assert_eq!(error.hint.unwrap(), format!("say so with `format: '{}'`", name.split_once('.').unwrap().1));
    }
}

#[test]
fn a_cell_that_is_not_of_its_type_is_null_with_a_warning() {
    let options = ReadOptions { columns: Some("id tinyint".to_owned()), ..ReadOptions::default() };
    let found = table(&fixture("text.rc"), &options).unwrap();
    assert_eq!(lines(&found)[126..130], ["126", "127", "", ""]);
    assert_eq!(found.warnings[0].message, "`id`: 172 values read as null, for not being of its type, such as '128'");
}

/// Neither format counts its rows, so a cut between two records cannot show.
#[test]
fn a_cut_inside_a_record_is_an_error_with_its_offset() {
    let folder = tempfile::tempdir().unwrap();
    for (name, ends) in [("text-block.seq", 3), ("block-snappy.seq", 3), ("text-default.rc", 3), ("types.orc", 0)] {
        let (sound, path) = (fs::read(fixture(name)).unwrap(), folder.path().join(name));
        let fault = |length: usize| {
            fs::write(&path, &sound[..length]).unwrap();
            table(&path, &ReadOptions::default()).err()
        };
        let faults = (0..sound.len()).map(fault).collect_vec();
        assert_eq!(faults.iter().filter(|fault| fault.is_none()).count(), ends, "{name}");
        assert!(faults.iter().flatten().all(|fault| fault.to_string().contains(&format!("{name}, byte "))), "{name}");
    }
}

#[test]
fn a_name_cannot_lead_out_of_its_folder() {
    let top = tempfile::tempdir().unwrap();
    let folder = top.path().join("out");
    fs::create_dir(&folder).unwrap();
    let outside = top.path().join("x").display().to_string();
    let mut refused =
        vec![vec!["../x"], vec!["a/../../x"], vec![&outside], vec!["."], vec!["a", "./a"], vec!["a/b", "a"]];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(top.path(), folder.join("link")).unwrap();
        refused.push(vec!["link/x"]);
    }
    let entries = || [top.path(), &folder].map(|path| fs::read_dir(path).unwrap().count());
    let before = entries();
    for names in refused {
        let names: ArrayRef = Arc::new(StringViewArray::from([&["fine"], &names[..]].concat()));
        let rows = RecordBatch::try_from_iter([("name", names.clone()), ("bytes", names)]).unwrap();
        assert!(store(&folder, &rows, &as_files().1).unwrap_err().message.starts_with("the name '"));
        assert_eq!(entries(), before);
    }
}

fn contents() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![any::<Vec<u8>>(), r"[ \n]{0,2}|(\\x)+(00|41|5c78|ff|FF){0,4}".prop_map(String::into_bytes)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn files_come_back_from_a_sequence_file(contents in [contents(), contents(), contents()], kind in 0..3_usize) {
        let (top, names, (reading, writing)) = (tempfile::tempdir().unwrap(), ["_a.png", "b c.gz", "d/é"], as_files());
        let [from, pairs, to] = ["from", "t.seq", "to"].map(|name| top.path().join(name));
        fs::create_dir_all(from.join("d")).unwrap();
        names.iter().zip(&contents).for_each(|(name, bytes)| fs::write(from.join(name), bytes).unwrap());
        let rows = |table: Table| RecordBatch::try_new(table.schema, load_all(&table.batches[0]).unwrap()).unwrap();
        let compressed = WriteOptions { compression: Some(Compression::NAMES[kind].1), ..WriteOptions::default() };
        store(&pairs, &rows(table(&from, &reading).unwrap()), &compressed).unwrap();
        store(&to, &rows(table(&pairs, &ReadOptions::default()).unwrap()), &writing).unwrap();
        prop_assert_eq!(names.map(|name| fs::read(to.join(name)).unwrap()), contents);
    }

    #[test]
    fn damage_causes_no_panic(changes in any::<[(prop::sample::Index, u8); 6]>()) {
        let folder = tempfile::tempdir().unwrap();
        for name in ["text-record.seq", "block-lz4.seq", "text-snappy.rc", "types-text.rc", "types-binary.rc", "types.orc"] {
            let (sound, path) = (fs::read(fixture(name)).unwrap(), folder.path().join(name));
            for (place, byte) in changes {
                let mut bytes = sound.clone();
                bytes[place.index(sound.len())] = byte;
                fs::write(&path, bytes).unwrap();
                prop_assert!(table(&path, &options(name)).err().is_none_or(|error| error.to_string().contains(name)));
            }
        }
    }
}
