//! Delimited text, workbooks and JSON, as people save them.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringViewArray};
use hil_columns::{Chunk, Memory, batch_len};
use hil_storage::{Escaping, Location, ReadOptions, Staging, Table, WriteOptions, read_all, write};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn load(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> hil_storage::Result<Table> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    read_all(&[Location::new(folder.path(), name)], options, &Memory::default()).map(|mut tables| tables.remove(0))
}

fn as_csv(table: &Table) -> String {
    let mut csv = Vec::new();
    write(&mut csv, &table.schema, &table.batches, &WriteOptions::default()).unwrap();
    String::from_utf8(csv).unwrap()
}

const CLEAN: &str = "id,name,size\n1,\"Quill, Ada\",\"20\"\"\"\n2,Ben,\n";

#[test]
fn every_saved_form_gives_the_clean_table() {
    let utf16: Vec<u8> = "\u{feff}id\tname\tsize\r\n1\tQuill, Ada\t20\"\r\n2\tBen\t\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [
        CLEAN.as_bytes(),
        b"id|name|size\r1|Quill, Ada|20\"\r2|Ben|",
        b"Customers, March;;\n;;\n id ; name ; size \n1;Quill, Ada;20\"\n\n2;Ben; \n",
        b"Customer export\nid,name,size,\n1,\"Quill, Ada\",20\",\n2,Ben\n",
        &utf16,
    ] {
        assert_eq!(
            as_csv(&load("t.csv", bytes, &ReadOptions::default()).unwrap()),
            CLEAN,
            "{}",
            String::from_utf8_lossy(bytes)
        );
    }
}

#[test]
fn a_workbook_with_a_title_and_a_far_corner_gives_the_clean_table() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write(0, 1, "Customer export").unwrap().write_row(2, 1, ["id", "name", "size"]).unwrap();
    sheet
        .write_column(3, 1, [1, 2])
        .unwrap()
        .write_column(3, 2, ["Quill, Ada", "Ben"])
        .unwrap()
        .write(3, 3, "20\"")
        .unwrap();
    sheet.write(1_000_000, 16_000, " ").unwrap();
    assert_eq!(as_csv(&load("t.xlsx", workbook.save_to_buffer().unwrap(), &ReadOptions::default()).unwrap()), CLEAN);
}

#[test]
fn a_stray_quote_cannot_swallow_rows() {
    let text = "id,note\r\n1,\"ring twice\r\n2,plain\r\n3,\"fine\"\r\n4,a,b\r\n";
    assert_eq!(load("t.csv", text, &ReadOptions::default()).unwrap_err().place.as_deref(), Some("line 2"));
    let table = load("t.csv", text, &ReadOptions { keep_bad_rows: true, ..ReadOptions::default() }).unwrap();
    assert_eq!(as_csv(&table), "id,note\n2,plain\n3,fine\n");
    let set_aside: Vec<_> =
        table.bad_rows.iter().map(|(why, text)| (why.place.as_deref().unwrap(), text.as_str())).collect();
    assert_eq!(set_aside, [("line 2", "1,\"ring twice"), ("line 5", "4,a,b")]);
}

#[test]
fn quoted_newlines_survive_being_read_in_pieces() {
    // The inch mark throws the count of quotes that chooses where to cut.
    let rows = format!("1,\"{}\"\n", "a line, of text\n".repeat(500)).repeat(1200);
    for first in ["0,20\n", "0,20\"\n"] {
        let table = load("t.csv", format!("id,note\n{first}{rows}"), &ReadOptions::default()).unwrap();
        assert!(as_csv(&table).ends_with(&rows));
        assert_eq!(table.batches.iter().map(|batch| batch_len(batch)).sum::<usize>(), 1201);
    }
}

#[test]
fn lines_are_counted_across_the_windows_of_a_long_file() {
    let rows = format!("1,\"two\r\nlines\",{}\r\n", "x".repeat(200)).repeat(50_000);
    let place = |tail: &[u8]| {
        let bytes = [b"id,note,more\r\n", rows.as_bytes(), tail].concat();
        load("t.csv", bytes, &ReadOptions::default())
            .map_or_else(|error| error.place, |table| table.warnings[0].place.clone())
    };
    for tail in [&b"2,a,b,c"[..], b"2,\"open,b\r\n3,a,b", b"2,\xff,b", b"2,short"] {
        assert_eq!(place(tail).as_deref(), Some("line 100002"), "{}", String::from_utf8_lossy(tail));
    }
}

#[test]
fn a_long_file_reads_alike_wherever_its_windows_end() {
    let rows = format!("\u{feff}1,{}\n", "x".repeat(500)).repeat(25_000);
    let text = format!("id,note\n{rows}");
    let faulty = [text.as_bytes(), b"2,too,many\n", rows.as_bytes(), b"3,\xff\n"].concat();
    for threads in [1, 8] {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            assert!(as_csv(&load("t.csv", &text, &ReadOptions::default()).unwrap()) == text);
            assert_eq!(
                load("t.csv", &faulty, &ReadOptions::default()).unwrap_err().place.as_deref(),
                Some("line 25002")
            );
        });
    }
}

#[test]
fn no_file_depends_on_how_its_rows_are_cut_into_batches() {
    let texts: ArrayRef =
        Arc::new(StringViewArray::from_iter_values((0..40_000_u64).map(|row| (row * row).to_string())));
    let (schema, folder) =
        (RecordBatch::try_from_iter([("n", texts.clone())]).unwrap().schema(), tempfile::tempdir().unwrap());
    for name in ["t.csv.gz", "t.csv.bz2", "t.csv.zst", "t.parquet", "t.avro"] {
        let bytes = |rows: usize| {
            let batches: Vec<_> =
                (0..texts.len()).step_by(rows).map(|start| vec![texts.slice(start, rows).into()]).collect();
            let mut staging = Staging::default();
            staging
                .stage(&Location::File(folder.path().join(name)), "t", &schema, &batches, &WriteOptions::default())
                .unwrap();
            staging.commit().map(|()| std::fs::read(folder.path().join(name)).unwrap()).unwrap()
        };
        assert!(bytes(1000) == bytes(20_000), "{name}");
    }
}

#[test]
fn a_cell_may_be_longer_than_a_window() {
    let text = format!("id,note\n1,\"{}\"\n2,after\n", "a long line, of text\n".repeat(600_000));
    assert!(as_csv(&load("t.csv", &text, &ReadOptions::default()).unwrap()) == text);
}

#[test]
fn json_keeps_long_ids_and_unites_shapes() {
    let lines = "{\"id\": 12345678901234567890123, \"tag\": \"a\", \"n\": 1}\n{\"id\": 7, \"tag\": [\"b\"], \"n\": 2.5, \"x\": {\"y\": true}}";
    let expected =
        "id,tag,n,x\n12345678901234567890123,\"[\"\"a\"\"]\",1,\n7,\"[\"\"b\"\"]\",2.5,\"{\"\"y\"\":true}\"\n";
    assert_eq!(as_csv(&load("t.jsonl", lines, &ReadOptions::default()).unwrap()), expected);
}

/// The table as CSV, and the warnings.
fn tidied(text: &str) -> (String, String) {
    let table = load("t.csv", text, &ReadOptions::default()).unwrap();
    (as_csv(&table), table.warnings.iter().map(|warning| warning.message.as_str()).collect::<Vec<_>>().join("; "))
}

const HEADER: &str = "id,name,city,paid\n";
const PAGES: [&str; 2] =
    ["c1,Ada Quill,Leeds,10.50\nc2,Ben Ostrow,Hull,20\n", "c3,Ida Brandt,York,\nc4,Tess Okafor,Bath,4\n"];

#[test]
fn rows_that_are_no_records_are_skipped_and_named() {
    let ([first, second], rows) = (PAGES, PAGES.concat());
    for (text, warning) in [
        (format!("Customer,,,Account\n{HEADER}{rows}"), "lines 1 and 2 are taken as one header"),
        (format!("Who,Who,Where,Account\n{HEADER}{rows}"), "lines 1 and 2 are taken as one header"),
        (format!("Members\nid,Person,,paid\n,name,city,\n{rows}"), "lines 2 and 3 are taken as one header, and"),
        (format!("{HEADER}Number,Full name,Town,(EUR)\n{rows}"), "lines 1 and 2 are taken as one header"),
        (format!("{HEADER}{first}{HEADER}{second}"), "line 4 is skipped, since it has the header"),
        (format!("{HEADER}{first}\u{feff}{HEADER}{second}"), "line 4 is skipped"),
        (format!("Page 1\n{HEADER}{first}\nPage 2\n{HEADER}{second}"), "again: lines 6, 7"),
        (format!("{HEADER}{rows}Total,,,34.50\n"), "line 6 is skipped, since it has totals"),
        (format!("{HEADER}{first}{}{second}", HEADER.to_uppercase()), "line 4 is skipped"),
        (format!("{HEADER}{first}Page 1 of 2,,,\n{second}"), "line 4 is skipped"),
        (format!("{HEADER}{first},North Total,,30.50\n{second},South Total,,4\n"), "totals: lines 4, 7"),
        (format!("{HEADER}{rows}Total,-,-,34.50\n"), "line 6 is skipped"),
        (format!("{HEADER}{rows}TOTAL,4 customers,,USD 34.50\n"), "line 6 is skipped"),
        (format!("{HEADER}{rows},,,34.50\n"), "line 6 is skipped"),
        (format!("{HEADER}{rows},TOTAL,4,\n"), "line 6 is skipped"),
        (format!("{HEADER}{rows}\nTotal records: 4\n"), "line 7 is skipped"),
        (format!("{HEADER}{first}Subtotal,,,30.50\n{second}Grand Total,,,\"34,50\"\n"), "totals: lines 4, 7"),
    ] {
        let (table, warnings) = tidied(&text);
        assert_eq!(table, format!("{HEADER}{rows}"), "{text}");
        assert!(warnings.contains(warning), "{text}{warnings}");
    }
}

#[test]
fn records_that_look_like_such_rows_are_kept() {
    for text in [
        "supplier,paid\nAcme,500\nBolt,300\nTotal,700\n",
        "supplier,paid\nAcme,500\nTotal,500\n",
        "supplier,city,phone\nAcme,Hull,\nTotal,,\nBolt,York,\n",
        "supplier,city,phone\nAcme,Hull,555-0101\nBolt,York,555-0102\nTotal Wine,,555-0103\n",
        "name,phone,born\nAda Quill,unknown,none\nBen Ostrow,555-0101,1980-01-02\nIda Brandt,555-0102,1981-02-03\n",
        "firm,phone,staff\nAcme,0201110000,9\nTotals Ltd,0201112222,4\nTotal: Fitness,0207654321,6\nBolt,0201113333,1\n",
        "surname,given,phone\nQuill,Ada,5550101\nOstrow,Ben,5550102\nSum,,5550104\n",
        "firm,city,paid\nAcme,Hull,500\nBolt Total,,300\nCask,York,200\n,,7\n",
        "name\nAda\nname\nTotal\n",
    ] {
        assert_eq!(tidied(text), (text.to_owned(), String::new()));
    }
    assert_eq!(tidied(",name,city\n0,Ada,Hull\n1,Ben,York\n").0, "column1,name,city\n0,Ada,Hull\n1,Ben,York\n");
    let with_sum = "supplier,paid\nAcme,500\nBolt,300\nTotal,800\n";
    assert_eq!(tidied(with_sum).0, "supplier,paid\nAcme,500\nBolt,300\n");
    let kept = load("t.csv", with_sum, &ReadOptions { keep_totals: true, ..ReadOptions::default() });
    assert_eq!(as_csv(&kept.unwrap()), with_sum);
}

#[test]
fn a_header_is_told_from_a_record_by_all_its_words() {
    let (table, _) = tidied(",name,company\nA,Ann Key,First Home Ltd\nB,Ben Ostrow,Bolt\n");
    assert_eq!(table, "column1,name,company\nA,Ann Key,First Home Ltd\nB,Ben Ostrow,Bolt\n");
    let (table, _) = tidied("Kunde,,Adresse,\nVorname,Nachname,Straße,Ort\nIda,Brandt,Lindenweg,Ulm\n");
    assert_eq!(table, "Vorname,Nachname,Straße,Ort\nIda,Brandt,Lindenweg,Ulm\n");
    let reordered = load("t.csv", "id,name,city\n1,Ada,Hull\nid,city,name\n2,York,Ben\n", &ReadOptions::default());
    assert!(reordered.err().unwrap().message.contains("in another order"));
}

#[test]
fn names_that_two_groups_share_have_the_group_before_them() {
    let (table, _) = tidied("id,Billing,,Shipping,\n,street,city,street,city\nc1,1 Elm St,Hull,2 Oak St,York\n");
    assert_eq!(table.lines().next(), Some("id,Billing street,Billing city,Shipping street,Shipping city"));
}

#[test]
fn spaces_around_quoted_cells_are_no_part_of_them() {
    let clean = "id,name,note\n1,\"Quill, Ada\",\"a\nb \"\"c\"\"\"\n2,Ben,\n";
    for text in [
        "\"id\", \"name\", \"note\"\r\n\"1\", \"Quill, Ada\", \"a\nb \"\"c\"\"\"\r\n\"2\", \"Ben\", \"\"\r\n",
        "id,name,note\n1,  \"Quill, Ada\" , \"a\nb \"\"c\"\"\" \n2,Ben,",
        "id; name; note\n1; Quill, Ada; \"a\nb \"\"c\"\"\"\n2; Ben; \n",
    ] {
        assert_eq!(tidied(text), (clean.to_owned(), String::new()), "{text}");
    }
    assert_eq!(tidied("a,b\n1, \"Big\" Ben\n").0, "a,b\n1,\" \"\"Big\"\" Ben\"\n");
}

#[test]
fn a_header_on_each_page_of_a_long_file_is_found_on_its_line() {
    let page: String = (0..30_000).map(|number| format!("c{number}, \"Quill, Ada\",Leeds,1\n")).collect();
    let (table, warnings) = tidied(&format!("{HEADER}{page}").repeat(12));
    assert_eq!(table.lines().count(), 360_001);
    assert!(warnings.contains("lines 30002, 60003,") && warnings.ends_with(", 330012"), "{warnings}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

    #[test]
    fn escaped_cells_come_back_as_they_were(
        cells in prop::collection::vec("'{0,2}[ \t]?[-=+@a]['(a1+ ]{0,14}", 1..6),
        escaping in prop::sample::select(&[Escaping::None, Escaping::Formulas, Escaping::Strict][..]),
    ) {
        let column: ArrayRef = Arc::new(StringViewArray::from_iter_values(&cells));
        let (batch, mut written) = (RecordBatch::try_from_iter([("=a", column)]).unwrap(), Vec::new());
        write(&mut written, &batch.schema(), &Chunk::batches(batch.columns()), &WriteOptions { escaping, ..WriteOptions::default() }).unwrap();
        let table = load("t.csv", &written, &ReadOptions { escaping, delimiter: Some(b','), ..ReadOptions::default() }).unwrap();
        prop_assert_eq!(table.schema.field(0).name(), "=a");
        let read = table.batches[0][0].load().unwrap();
        prop_assert_eq!(arrow::array::AsArray::as_string_view(&read).iter().flatten().collect::<Vec<_>>(), cells);
    }

    #[test]
    fn cells_are_spelt_as_the_csv_crate_spells_them(
        cells in prop::collection::vec(prop::option::of("[a=é,;\"\r\n\u{1}]{1,3}[a0]{0,14}[,\"a]?"), 6),
        width in 1..=3_usize,
        delimiter in prop::sample::select(&b",;0"[..]),
    ) {
        let column = |column: usize| ("c", Arc::new(StringViewArray::from_iter(cells.iter().skip(column).step_by(width).cloned())) as ArrayRef);
        let batch = RecordBatch::try_from_iter((0..width).map(column)).unwrap();
        let (mut written, mut expected) = (Vec::new(), csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new()));
        let options = WriteOptions { delimiter: Some(delimiter), header: false, escaping: Escaping::None, ..WriteOptions::default() };
        write(&mut written, &batch.schema(), &Chunk::batches(batch.columns()), &options).unwrap();
        for row in cells.chunks(width) {
            expected.write_record(row.iter().map(|cell| cell.as_deref().unwrap_or_default())).unwrap();
        }
        prop_assert_eq!(written, expected.into_inner().unwrap());
    }
}
