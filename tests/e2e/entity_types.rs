//! What `hil dedup` knows of each type of entity, and the options that correct it.

use crate::dedup::{dedup, groups};
use crate::invariants::entities;
use crate::invented::{Inventor, PERSON, table};
use crate::sandbox::Sandbox;

const SAME: bool = true;
const APART: bool = false;

/// Puts each pair among 120 ordinary records, of which 30 come twice.
#[track_caller]
fn expect(entity_type: &str, header: &str, row: impl Fn(&mut Inventor) -> String, pairs: &[(bool, &str, &str)]) {
    let mut rows: Vec<String> = pairs.iter().flat_map(|(_, a, b)| [a, b]).map(|&row| row.to_owned()).collect();
    rows.extend(Inventor::new(7).rows(120, 30, row));
    let (sandbox, stderr) = dedup(&table(header, &rows));
    assert!(stderr.contains(&format!("type      {entity_type},")), "{stderr}");
    let entities = entities(&sandbox);
    let wrong = pairs.iter().zip(entities.chunks(2)).filter(|(pair, found)| pair.0 != (found[0] == found[1]));
    assert_eq!(wrong.map(|(pair, _)| pair).collect::<Vec<_>>(), Vec::<&(bool, &str, &str)>::new(), "{stderr}");
}

#[test]
#[rustfmt::skip]
fn people() {
    expect("people", PERSON, Inventor::person, &[
        (SAME, "Ada,Quill,1984-03-19,ada@a.example,0113 496 0001,7 Mill Lane,Leeds", "Ada,Thorn,1984-03-19,ada@a.example,0113 496 0001,9 Dock Road,Hull"),
        (SAME, "Ben,Ostrow,1975-06-14,,+44 1225 496003,9 Kiln Way,Bath", "Ostrow,Ben,1975-06-14,,01225 496003,9 Kiln Way,Bath"),
        (SAME, "Nora,Quist,,nora.quist@gmail.com,,,Ely", "Nora,Quist,,noraquist+shop@gmail.com,,,Ely"),
        (SAME, "Ivo,Marrow,1961-01-01,,0114 496 0007,4 Vane Road,York", "Ivo,Marrow,1961-08-23,,0114 496 0007,4 Vane Road,York"),
        (SAME, "Ｔｏｍ,Ｐｌａｎｋ,1990-02-11,,0115 496 0009,2 Oak Road,Hull", "Tom,Plank,1990-02-11,,0115 496 0009,2 Oak Road,Hull"),
        (APART, "Ida,Brandt,1990-07-22,,0190 449 6002,3 Elm Street,York", "Otto,Brandt,1990-07-22,,0190 449 6002,3 Elm Street,York"),
        (APART, "Carl,Fenwold Sr.,,,0116 496 0011,5 Ash Lane,Bath", "Carl,Fenwold Jr.,,,0116 496 0011,5 Ash Lane,Bath"),
    ]);
}

#[test]
#[rustfmt::skip]
fn people_with_titles_aliases_and_several_phones() {
    let person = |inventor: &mut Inventor| {
        let name = inventor.person().split(',').take(2).collect::<Vec<_>>().join(" ");
        format!("{name},,{},,{}", inventor.phone(), inventor.address())
    };
    expect("people", "name,aliases,phone1,phone2,street,city", person, &[
        (SAME, "Ada Quill,,0113 496 0001,0770 090 0123,,Leeds", "Ada Quill,,0770 090 0123,,,Leeds"),
        (SAME, "Ben Ostrow,Ivo Marrow; B. Plank,0122 549 6003,,9 Kiln Way,Bath", "Ivo Marrow,,0122 549 6003,,9 Kiln Way,Bath"),
        (APART, "Mr Brandt,,0190 449 6002,,3 Elm Street,York", "Mrs Brandt,,0190 449 6002,,3 Elm Street,York"),
    ]);
}

#[test]
fn nested_names_and_lists_are_compared() {
    let rows = r#"{"name": {"given": "Mary", "family": "Quill"}, "emails": ["mary@a.example", "mq@b.example"]}
        {"name": {"given": "John", "family": "Ostrow"}, "emails": ["john@a.example"]}
        {"name": {"given": "Mary", "family": "Quil"}, "emails": ["mq@b.example"]}"#;
    let sandbox = Sandbox::with(&[("in.jsonl", rows)]);
    let stderr = sandbox.command("dedup in.jsonl").succeeded().stderr;
    assert!(stderr.contains("name (full name), emails (e-mail)"), "{stderr}");
    assert_eq!(groups(&sandbox), ["1 3"]);
}

#[test]
#[rustfmt::skip]
fn organisations() {
    let firm = |inventor: &mut Inventor| {
        let (name, trade) = (inventor.name(), inventor.one_of("Foods Media Roofing Software Capital"));
        format!("{name} {trade} Ltd,GB{},{},{}", inventor.number(100_000_000..999_999_999), inventor.phone(), inventor.address())
    };
    expect("organisations", "company,vat,phone,street,city", firm, &[
        (SAME, "Quillon Bakery GmbH,,0113 496 0001,7 Mill Lane,Leeds", "GmbH Quillon Bakery,,,7 Mill Lane,Leeds"),
        (SAME, "Marrowby Roofing Inc,,0114 496 0007,4 Vane Road,York", "MarrowbyRoofing Inc,,0114 496 0007,4 Vane Road,York"),
        (SAME, "Ostrow Media Ltd,GB482913577,,9 Kiln Way,Bath", "Ostrow Media,482 913 577,,1 Dock Road,Hull"),
        (SAME, "Thorn Ltd t/a Bramble Bakes,,0115 496 0009,2 Oak Road,Hull", "Bramble Bakes,,0115 496 0009,2 Oak Road,Hull"),
        (APART, "Plankton Dental Ltd,,0116 496 0011,5 Ash Lane,Bath", "Fenwold Freight Ltd,,0116 496 0011,5 Ash Lane,Bath"),
        (APART, "Brandt Capital Fund II LP,,0190 449 6002,3 Elm Street,York", "Brandt Capital Fund III LP,,0190 449 6002,3 Elm Street,York"),
    ]);
}

#[test]
#[rustfmt::skip]
fn addresses() {
    expect("places", "street,city", Inventor::address, &[
        (SAME, "12 North Quill Street Apt 4,Leeds", "12 N Quill St #4,Leeds"),
        (APART, "27 Vane Road Flat 3,York", "27 Vane Road Flat 4,York"),
        (APART, "595 N Walnut Street,Hull", "595 S Walnut Street,Hull"),
        (APART, "PO Box 771,Bath", "PO Box 772,Bath"),
    ]);
}

#[test]
#[rustfmt::skip]
fn places_by_their_coordinates() {
    let place = |inventor: &mut Inventor| {
        let (name, kind) = (inventor.name(), inventor.one_of("Cafe Pharmacy Hotel Garage"));
        format!("{name} {kind},POINT (-1.{} 53.{})", inventor.number(10_000..99_999), inventor.number(10_000..99_999))
    };
    expect("places", "name,geometry", place, &[
        (SAME, "Quillon Bakery,POINT (-1.54910 53.79999)", "The Quillon Bakery,POINT (-1.54915 53.80003)"),
        (APART, "Marrowby Books,POINT (-1.20000 53.50000)", "Marrowby Books,POINT (-1.20000 53.56000)"),
    ]);
}

#[test]
#[rustfmt::skip]
fn products() {
    let offer = |inventor: &mut Inventor| {
        let [brand, series, kind] = ["Quillon Marrow Fenwold Ostrow", "AC BR DS KT MW", "Speaker Camera Monitor Tablet Router"].map(|words| inventor.one_of(words));
        format!("{brand} {series}-{} Wireless {kind},{brand},{}.99", inventor.number(100..9999), inventor.number(20..900))
    };
    expect("products", "title,brand,price", offer, &[
        (SAME, "Thorn Rolled Oats 1 kg,Thorn,2.10", "Thorn rolled oats 1000g,Thorn,2.15"),
        (SAME, "Quillon XT-410 Smart Watch,Quillon,99.00", "QUILLON XT410 smart watch,Quillon,95.00"),
        (APART, "Plank Ground Coffee 1 kg,Plank,9.00", "Plank Ground Coffee 500 g,Plank,9.00"),
        (APART, "Marrow ZP-77 Phone 32GB,Marrow,199.00", "Marrow ZP-77 Phone 64GB,Marrow,199.00"),
        (APART, "Fenwold YD-50 Camera Mark II,Fenwold,700.00", "Fenwold YD-50 Camera Mark III,Fenwold,700.00"),
        (APART, "Ostrow VN-880 Tablet,Ostrow,80.00", "Case for Ostrow VN-880 Tablet,Ostrow,70.00"),
    ]);
}

#[test]
#[rustfmt::skip]
fn publications() {
    let paper = |inventor: &mut Inventor| {
        let title = format!("{} {} of {} {}", inventor.name(), inventor.name(), inventor.name(), inventor.name());
        format!("{title},A. {}; B. {},{}", inventor.name(), inventor.name(), inventor.number(1990..2020))
    };
    expect("publications", "title,authors,year", paper, &[
        (SAME, "The <i>Quill</i> index for sparse feathers,A. Quill; T. Plank,2004", "Quill Index for Sparse Feathers.,Quill A; Plank T,2004"),
        (APART, "Sorting marrows by weight. Part I,I. Brandt,1999", "Sorting marrows by weight. Part 2,I. Brandt,1999"),
        (APART, "Editorial,O. Marrow,2007", "Editorial,O. Marrow,2008"),
        (APART, "Thorn growth in cold fens,N. Quist,2011", "Erratum: Thorn growth in cold fens,N. Quist,2011"),
    ]);
}

#[test]
fn a_one_line_address_is_compared_with_all_its_parts() {
    let mut inventor = Inventor::new(1);
    let rows = inventor.rows(40, 0, |inventor| format!("{} Ltd,{}", inventor.name(), inventor.address()));
    let joined: Vec<String> = rows.iter().map(|row| row.replace(',', " ").replacen("Ltd ", "Ltd,", 1)).collect();
    let sandbox = Sandbox::with(&[
        ("a.csv", &table("company,street,city", &rows)),
        ("b.csv", &table("company,address", &joined)),
    ]);
    for command in ["link a.csv b.csv", "link b.csv a.csv"] {
        let stderr = sandbox.command(command).succeeded().stderr;
        assert!(stderr.contains("40 entities") && stderr.contains("city (part of "), "{stderr}");
    }
}

const MEMBERS: &str = "name,line,locker\nMary Quill,4960001,k41a\nMary Quil,4960001,z77c\nJohn Ostrow,4961872,k41a\n";

#[test]
fn the_type_and_the_columns_can_be_corrected() {
    let sandbox = Sandbox::with(&[("in.csv", MEMBERS)]);
    let stderr = sandbox.command("dedup in.csv --kind line=phone --ignore Locker").succeeded().stderr;
    assert!(stderr.contains("line (phone)") && stderr.contains("locker (as asked)"), "{stderr}");
    assert_eq!(groups(&sandbox), ["1 2"]);
    assert!(sandbox.read("hil-out/golden.csv").contains("k41a"));

    let summary = sandbox.command("dedup in.csv --type organizations --json").succeeded().stderr;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&summary).unwrap()["type"], "organisations");
    let rules = sandbox.read("hil-out/rules.hil");
    assert!(rules.contains("plain_name(m.name)") && rules.contains("plain_name(x) = organisation_core(x)"));
}

#[test]
fn the_threshold_moves_the_links_and_not_the_weights() {
    let sandbox = Sandbox::with(&[("in.csv", MEMBERS)]);
    let run = |threshold: &str| {
        sandbox.command(&format!("dedup in.csv --ignore locker --threshold {threshold}")).succeeded();
        let rules = sandbox.read("hil-out/rules.hil");
        assert!(rules.contains(&format!("likely: score >= {threshold}")), "{rules}");
        (rules.lines().filter(|line| line.contains("=>")).collect::<String>(), groups(&sandbox))
    };
    let (usual, strict) = (run("0.5"), run("0.9999999"));
    assert_eq!(usual.0, strict.0);
    assert_eq!((usual.1.len(), strict.1.len()), (1, 0));
}

#[test]
fn a_wrong_correction_is_named() {
    let sandbox = Sandbox::with(&[("in.csv", MEMBERS)]);
    for (options, message) in [
        ("--type animals", "the types are `people`"),
        ("--ignore lockr", "did you mean `locker`?"),
        ("--kind lien=phone", "there is no column `lien`"),
        ("--kind line=telephone", "there is no kind of column `telephone`"),
        ("--threshold 1.5", "above 0 and below 1"),
    ] {
        sandbox.command(&format!("dedup in.csv {options}")).failed_with(message);
        assert!(!sandbox.path("hil-out").exists(), "{options}");
    }
}
