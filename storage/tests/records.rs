//! JSON, XML, logs and mainframe files: what each gives, and what each refuses.

use hil_columns::Memory;
use hil_storage::{Format, Location, ReadOptions, WriteOptions, read_all, write};

/// The rows of some files as JSON Lines with `'` for `"`, then any warnings; or else the error.
fn rows_of(files: &[(&str, &[u8])], copybook: &str, options: ReadOptions) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files.iter().chain([&("t.cpy", copybook.as_bytes())]) {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let options = ReadOptions { copybook: (!copybook.is_empty()).then(|| folder.path().join("t.cpy")), ..options };
    let locations: Vec<_> = files.iter().map(|(name, _)| Location::new(folder.path(), name)).collect();
    let shown = |error: &hil_storage::Error| error.to_string().replace(&format!("{}/", folder.path().display()), "");
    let table = match read_all(&locations, &options, &Memory::default()) {
        Ok(mut tables) => tables.remove(0),
        Err(error) => return shown(&error),
    };
    let (mut json, as_lines) =
        (Vec::new(), WriteOptions { format: Some(Format::JsonLines), ..WriteOptions::default() });
    write(&mut json, &table.schema, &table.batches, &as_lines).unwrap();
    let remarks = table.warnings.iter().chain(table.bad_rows.iter().map(|(why, _)| why)).map(shown);
    String::from_utf8(json)
        .unwrap()
        .replace('"', "'")
        .lines()
        .map(str::to_owned)
        .chain(remarks)
        .collect::<Vec<_>>()
        .join(" ")
}

fn rows(name: &str, bytes: impl AsRef<[u8]>) -> String {
    rows_of(&[(name, bytes.as_ref())], "", ReadOptions::default())
}

fn records(name: &str, text: &str, record: &str) -> String {
    rows_of(&[(name, text.as_bytes())], "", ReadOptions { record: Some(record.to_owned()), ..ReadOptions::default() })
}

#[test]
fn json_is_unwrapped_only_if_the_wrapper_has_nothing_else() {
    assert_eq!(rows("t.json", r#"{"rows": [{"a": 1}, {"a": 2}]}"#), "{'a':1} {'a':2}");
    assert_eq!(rows("t.json", r#"{"rows": [{"a": 1}], "n": 1}"#), "{'rows':[{'a':1}],'n':1}");
    assert_eq!(rows("t.json", r#"{"r": [{"a": 1}]} {"r": []}"#), "{'r':[{'a':1}]} {'r':[]}");
    let page = r#"{"n": 2, "data": {"rows": [{"a": 1}, {"a": 2}]}}"#;
    assert_eq!(records("t.json", page, "data.rows"), "{'a':1} {'a':2}");
    assert_eq!(
        records("t.json", page, "rows"),
        "t.json, line 1: `record` names `rows`, which is not a field of this object"
    );
}

#[test]
fn json_reads_alike_wherever_its_windows_end() {
    let record = r#"{"n":-1.5e3,"t":"é\u00e9","b":true}"#;
    for shift in 0..record.len() {
        let text = format!("[{}{record},{record}]", " ".repeat((1 << 20) - 1 - shift));
        assert_eq!(rows("t.json", text), ["{'n':-1500,'t':'éé','b':true}"; 2].join(" "));
    }
    let long = format!("[\n{}{{\"a\": 1 2}}]", "{\"a\": 1},\n".repeat(200_000));
    assert_eq!(rows("t.json", long), "t.json, line 200002, column 9: this is not valid JSON: expected `,` or `}`");
}

#[test]
fn xml_has_fields_lists_and_own_text() {
    let text = r#"<?xml version="1.0"?><c:all xmlns:c="u"><c:one id="01"><n> A &amp; <![CDATA[<b>]]></n><p k="h">1</p><p>2</p></c:one>
        <c:one id="2"><p>3</p><n/></c:one></c:all>"#;
    let expected = "{'id':'01','n':'A & <b>','p':[{'k':'h','value':'1'},{'k':null,'value':'2'}]} \
        {'id':'2','n':null,'p':[{'k':null,'value':'3'}]}";
    assert_eq!(rows("t.xml", text), expected);
    assert_eq!(records("t.xml", text, "c:one"), expected);
    let files = [("a.xml", &b"<r><x><t>a</t></x></r>"[..]), ("b.xml", b"<r><x><t>b</t><t>c</t></x></r>")];
    assert_eq!(rows_of(&files, "", ReadOptions::default()), "{'t':['a']} {'t':['b','c']}");
}

#[test]
fn the_record_of_xml_is_found_or_asked_for() {
    for (text, expected) in [
        ("<r/>", ""),
        ("<r><a>1</a><b>2</b></r>", "{'a':'1','b':'2'}"),
        ("<r><n>1</n><n>2</n></r>", "{'value':'1'} {'value':'2'}"),
        ("<r><x><a>1</a><p k='1'/><p k='2'/></x></r>", "{'a':'1','p':[{'k':'1'},{'k':'2'}]}"),
        (
            "<r><head v='1'/><all><x a='1'/><x a='2'/></all></r>",
            "{'a':'1'} {'a':'2'} t.xml: each `<x>` is taken as a row, and `<head>` is left out",
        ),
        ("<r><x a='1'/><x a='2'/><y a='1'/><y a='2'/></r>", "t.xml: either `<x>` or `<y>` could hold the rows"),
    ] {
        assert_eq!(rows("t.xml", text), expected);
    }
    assert_eq!(records("t.xml", "<r><x a='1'/></r>", "y"), "t.xml: there is no element `<y>`");
}

#[test]
fn xml_follows_its_declared_encoding() {
    let text = |label: &str| format!("<?xml version='1.0' encoding='{label}'?><r><x n='é'/></r>");
    let latin: Vec<u8> = text("ISO-8859-1").chars().map(|c| c as u8).collect();
    let wide: Vec<u8> = format!("\u{feff}{}", text("UTF-16")).encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [latin, wide, text("utf-16").into_bytes()] {
        assert_eq!(rows("t.xml", bytes), "{'n':'é'}");
    }
}

#[test]
fn xml_expands_no_entity_and_has_a_limit_on_depth() {
    let outside = "<!DOCTYPE r [<!ENTITY e SYSTEM 't.cpy'>]>\n<r><x><n>&e;</n></x></r>";
    assert!(rows("t.xml", outside).starts_with("t.xml, line 2: this entity cannot be read"));
    assert_eq!(rows("t.xml", "<a>".repeat(100_000)), "t.xml, line 1: values are nested more than 32 levels deep");
    assert!(rows("t.xml", "<r>\n<x></y></r>").starts_with("t.xml, line 2: this is not valid XML"));
}

#[test]
fn a_log_keeps_every_request_and_names_the_line_that_is_none() {
    let log = "\n::1 - ada [29/Feb/2024:23:59:01 -0500] \"GET /a b HTTP/1.1\" 200 - \"-\" \"say \\\"hi\\\"\"\r\n\
        ::1 - - [01/Mar/2024:00:00:00 +0000] \"-\" 408 0\n";
    let found = rows("access.log.1", log);
    assert!(found.contains("'user':'ada','time':'2024-02-29T23:59:01-05:00','method':'GET','path':'/a b'"), "{found}");
    assert!(found.ends_with("'path':null,'protocol':null,'status':'408','size':'0','referrer':null,'agent':null}"));
    assert!(rows("t.log", format!("{log}noise")).starts_with("t.log, line 4: this line does not match"));
    assert_eq!(rows("t.log", "a,b\n1,2\n"), "{'a':'1','b':'2'}");

    let options = ReadOptions {
        pattern: Some(r"^(?<level>\w+)(:| )(?<n>\d)?".into()),
        keep_bad_rows: true,
        ..ReadOptions::default()
    };
    assert_eq!(
        rows_of(&[("t.txt", b"WARN:1\r-\rINFO x")], "", options),
        "{'level':'WARN','n':'1'} {'level':'INFO','n':null} t.txt, line 2: this line does not match the pattern"
    );
}

const ACCOUNT: &str = "\
000100* A COMMENT. WITH A FULL STOP                                     ACCT0001
000200 01  ACCOUNT.                                                     ACCT0002
           05  OWNER     PIC X(4) VALUE 'A. B'.
           05  KIND      PIC X.
               88  IS-FIRM VALUES 'F', 'G'.
           05  BALANCE   PIC S9(3)V99 COMP-3.
           05  CHANGE    PICTURE IS S9V9.
           05  FILLER    PIC XX.
           05  DETAIL    PIC X(2).
           05  CODED REDEFINES DETAIL PIC 99.
           05  HOW-MANY  PIC S9(4) USAGE COMP.
           05  PAYMENT OCCURS 0 TO 3 TIMES
                   DEPENDING ON HOW-MANY INDEXED BY I.
               10  AMOUNT PIC S99 SIGN LEADING SEPARATE.
           05  RATE      COMP-1.
";

fn mainframe(bytes: &[u8], format: Format) -> String {
    let options = ReadOptions { encoding: Some("cp273".into()), format: Some(format), ..ReadOptions::default() };
    rows_of(&[("t.dat", bytes)], ACCOUNT, options)
}

#[test]
fn a_copybook_reads_zoned_packed_and_binary_fields() {
    let first =
        b"\xd1\x6a\x99\x87\xc6\x01\x23\x4d\xf0\xd5\x00\x00\xc1\xc2\x00\x02\x60\xf0\xf7\x4e\xf1\xf0\xc2\x76\xa0\x00";
    let second = b"\xc1\x40\x40\x40\x40\x40\x40\x40\xf1\xc0\x40\x40\xf4\xf2\x00\x00\x00\x00\x00\x00";
    let expected = "{'OWNER':'Jörg','KIND':'F','BALANCE':'-12.34','CHANGE':'-0.5','DETAIL':'AB','CODED':null,'HOW-MANY':2,\
        'PAYMENT':[{'AMOUNT':-7},{'AMOUNT':10}],'RATE':-118.625} {'OWNER':'A','KIND':null,'BALANCE':null,'CHANGE':'1.0',\
        'DETAIL':'42','CODED':42,'HOW-MANY':0,'PAYMENT':[],'RATE':0}";
    let fixed = [&first[..], &[0x40; 3], second, &[0x40; 9]].concat();
    assert_eq!(mainframe(&fixed, Format::Fixed), expected);
    assert_eq!(mainframe(&[&[0, 30, 0, 0], &first[..], &[0, 24, 0, 0], second].concat(), Format::Variable), expected);
    assert_eq!(
        mainframe(&fixed[..50], Format::Fixed),
        "t.dat, record 2: the file ends after 21 of this record's 29 bytes"
    );
    assert_eq!(
        mainframe(&fixed[1..30], Format::Fixed),
        "t.dat, record 1: `BALANCE`, at byte 6, is not a number of its kind: it has 234DF0"
    );
}

#[test]
fn a_point_is_implied_only_in_records_of_fixed_length() {
    let copybook = "05 HOME. 10 CITY PIC X(4). 05 WORK. 10 CITY PIC X(4).\n05 PAID PIC S9(3)V99. 05 N PIC 9 OCCURS 2.";
    let read = |name, bytes: &[u8]| rows_of(&[(name, bytes)], copybook, ReadOptions::default());
    assert_eq!(
        read("t.txt", b"BathYork0087L12\r\nEly\r\n"),
        "{'HOME-CITY':'Bath','WORK-CITY':'York','PAID':'-8.73','N':[1,2]} \
         {'HOME-CITY':'Ely','WORK-CITY':null,'PAID':null,'N':[null,null]}"
    );
    for extract in ["Bath,York,873,1,2\n", "home_city,work_city,paid,n1,n2\nBath,York,873,1,2\n"] {
        let expected = "{'HOME-CITY':'Bath','WORK-CITY':'York','PAID':'873','N-1':'1','N-2':'2'}";
        assert_eq!(read("t.csv", extract.as_bytes()), expected);
    }
    assert_eq!(
        read("t.txt", b"BathYork00873123\n"),
        "t.txt, line 1: this record has 16 bytes, and the copybook's has 15"
    );
}

#[test]
fn a_copybook_that_cannot_be_followed_is_refused_by_its_line() {
    for (copybook, expected) in [
        ("05 A PIC X\n05 B PIC X.", "t.cpy, line 1: `05` cannot be read here"),
        ("05 A PIC X.\n05 B PIC 9(4) COMP SYNC.", "t.cpy, line 2: `SYNC` cannot be read here"),
        ("05 A PIC N(4).", "t.cpy, line 1: the picture `N(4)` cannot be read, or does not suit its usage"),
        ("05 A PIC X. 05 B REDEFINES C PIC X.", "t.cpy, line 1: this redefines `C`, which is not the item before it"),
        ("05 A OCCURS 99999999. 10 B PIC X OCCURS 99999999.", "t.cpy: a record would be longer than 16 MB"),
    ] {
        assert_eq!(rows_of(&[("t.dat", b"")], copybook, ReadOptions::default()), expected);
    }
}

#[test]
fn line_ends_of_any_kind_shift_no_record() {
    let read = |copybook, encoding: &str, bytes: &[u8]| {
        let options = ReadOptions { encoding: Some(encoding.into()), ..ReadOptions::default() };
        rows_of(&[("t.dat", bytes)], copybook, options)
    };
    let (text, packed) = ("05 A PIC X(2).", "05 A PIC 9(3) COMP-3.");
    assert_eq!(read(text, "utf-8", b"AB\rC\r"), "{'A':'AB'} {'A':'C'}");
    for bytes in [&b"\xc1\xc2\x15\xc3\x40\x15"[..], b"\xc1\xc2\x0d\x25\xc3\x0d\x25", b"\xc1\xc2\xc3\x40"] {
        assert_eq!(read(text, "ebcdic", bytes), "{'A':'AB'} {'A':'C'}");
    }
    for bytes in [&b"\x01\x2f\x15\x15\x0f\x15"[..], b"\x01\x2f\x0d\x25\x15\x0f"] {
        assert_eq!(read(packed, "ebcdic", bytes), "{'A':12} {'A':150}");
    }
    assert_eq!(read(packed, "ebcdic", b"\x01\x2f\x15\x0f\x15\x0f"), "{'A':12} {'A':150} {'A':150}");
}

#[test]
fn a_large_json_number_loses_no_digit() {
    assert_eq!(
        rows("t.json", r#"{"a": 99999999999999.99, "b": 1.5e15}"#),
        "{'a':'99999999999999.99','b':1500000000000000}"
    );
}

#[test]
fn a_title_may_have_several_cells_if_it_is_set_apart() {
    let found = rows("t.csv", "Members,,Printed in May\n\nid,name,city\n1,Ada,Bath\n");
    assert!(found.starts_with("{'id':'1','name':'Ada','city':'Bath'} t.csv: line 3 is taken as the header"), "{found}");
    let spaced = rows("t.csv", ",name,city\n\na,Ada,Bath\n\nb,Ben,York\n\n");
    assert!(spaced.starts_with("{'column1':'a','name':'Ada','city':'Bath'}"), "{spaced}");
}

#[test]
fn a_log_entry_that_is_cut_off_does_not_swallow_the_next() {
    let entry = "::1 - - [01/Mar/2024:00:00:00 +0000] \"GET /a HTTP/1.1\" 200 5\n";
    for cut in [8, 20, 44] {
        let found = rows("t.log", format!("{entry}{}{entry}", &entry[..cut]));
        assert!(found.starts_with("t.log, line 2: this line does not match"), "{found}");
    }
}
