//! `hil lookup`, and what `hil link` shares with it.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::invented::{Inventor, PERSON, table};
use crate::sandbox::{Sandbox, csv_rows, words};

type Row = BTreeMap<String, String>;

const REGISTER: &str = "code,company,city\n\
    R1,Brandt Motors Ltd,Leeds\nR2,Quill and Sons Bakery Ltd,York\nR3,Quill and Sons Bakery Ltd,Bath\n\
    R4,Ostrow Tiles Ltd,Hull\nR5,OSTROW TILES LTD.,Hull\nR6,Okafor Fund II LP,London\nR7,Okafor Fund III LP,London\n";

const SUPPLIERS: &str = "supplier,match_key,spend\n\
    Zebra Removals,x,007\nBrant Motors,,1.50\nQuill & Sons Bakery,y,\n  ostrow tiles limited,z,4\n,,5\nOkafor Fund III,,6\nBrandt Motors,,7\n";

const ADDRESSES: &str = "id,address,postcode\n\
    a1,57 High Street Bedford,MK40 1RZ\na2,38 Station Road Sudbury,CO10 2SS\na3,38 Station Road Great Cornard Sudbury,CO10 2SS\n\
    a4,Flat 2 9 Mill Lane Hull,HU1 3AB\na5,Lodge Farm Lindsey Ipswich,IP7 6QA\na6,40 Stubbs Lane Braintree,CM7 3NR\n\
    a7,12 Dock Road Hull,HU1 2AA\na8,12 Dock Road Hull,HU1 2AA\na9,12 DOCK RD HULL,HU1 2AA\n";

const VISITS: &str = "id,address,postcode\n\
    v1,57 High Street Watton,IP25 6AB\nv2,38 Station Rd Sudbury Suffolk,co102ss\nv3,Flat 3 9 Mill Lane Hull,HU1 3AB\n\
    v4,Lodge Farm Kersey Road Lindsey,IP7 6QA\nv5,Village Hall Stubbs Lane Braintree,CM7 3NR\nv6,12 Dock Rd Hull,HU1 2AA\n\
    v7,12 Dock Road Hull,HU1 2AA\nv8,12 Dock Road Hull,HU1 2AA\nv9,14 Dock Road Hull,HU1 2AA\n";

fn look_up(rows: &str, reference: &str, options: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[("rows.csv", rows), ("reference.csv", reference)]);
    again(&sandbox, options);
    sandbox
}

fn again(sandbox: &Sandbox, options: &str) {
    sandbox.hil(&words(&format!("lookup rows.csv reference.csv {options}"))).succeeded();
}

fn rows(sandbox: &Sandbox, table: &str) -> Vec<Row> {
    let mut rows = csv_rows(&sandbox.read(&format!("hil-out/{table}.csv")));
    let header = rows.remove(0);
    rows.into_iter().map(|row| header.iter().cloned().zip(row).collect()).collect()
}

/// For each row, the key of its match, or else its status.
fn results(sandbox: &Sandbox) -> Vec<String> {
    let result = |row: Row| row[if row["match_status"] == "matched" { "match_key" } else { "match_status" }].clone();
    rows(sandbox, "matches").into_iter().map(result).collect()
}

#[test]
fn every_row_comes_back_as_written_with_its_match() {
    let sandbox = look_up(SUPPLIERS, REGISTER, "");
    assert_eq!(results(&sandbox), ["none", "R1", "ambiguous", "R4", "none", "R7", "R1"]);
    let written = csv_rows(&sandbox.read("hil-out/matches.csv"));
    assert_eq!(
        written[0].join(" "),
        "_key supplier match_key_2 spend match_status match_key match_score runner_up_key runner_up_score \
         reference_code reference_company reference_city"
    );
    assert_eq!(written[1..].iter().map(|row| &row[1..4]).collect_vec(), csv_rows(SUPPLIERS)[1..]);
    let rows = rows(&sandbox, "matches");
    assert_eq!([&rows[1]["reference_city"], &rows[2]["reference_city"]], ["Leeds", ""]);
    assert_eq!([&rows[2]["match_key"], &rows[2]["runner_up_key"]], ["R2", "R3"]);
    assert_eq!(rows[2]["match_score"], rows[2]["runner_up_score"]);

    let before = sandbox.read("hil-out/matches.csv");
    sandbox.hil(&["run", "hil-out/rules.hil"]).succeeded();
    assert_eq!(sandbox.read("hil-out/matches.csv"), before);
}

#[test]
fn top_lists_candidates_and_goes_with_its_option() {
    let sandbox = look_up(SUPPLIERS, REGISTER, "--top 1");
    assert!(rows(&sandbox, "candidates").iter().all(|row| row["rank"] == "1"));
    again(&sandbox, "--top 3");
    let listed = rows(&sandbox, "candidates").into_iter().filter(|row| row["_key"] == "3");
    assert_eq!(listed.map(|row| row["reference_city"].clone()).take(2).collect_vec(), ["York", "Bath"]);
    again(&sandbox, "");
    assert!(!sandbox.path("hil-out/candidates.csv").exists());
}

#[test]
fn decisions_choose_among_candidates_and_copies() {
    let sandbox = look_up(SUPPLIERS, REGISTER, "");
    sandbox.write(
        "hil-out/decisions.csv",
        "left_source,left_key,right_source,right_key,same\n\
         rows,3,reference,R2,no\nreference,R5,rows,4,yes\nrows,1,reference,R6,yes\nrows,7,reference,R1,no\n",
    );
    let expected = ["R6", "R1", "R3", "R5", "none", "R7", "none"];
    sandbox.hil(&["run", "hil-out/rules.hil"]).succeeded();
    assert_eq!(results(&sandbox), expected);
    again(&sandbox, "");
    assert_eq!(results(&sandbox), expected);
    assert!(sandbox.read("hil-out/rules.hil").contains("and 4 answers"));
}

#[test]
fn explain_shows_the_rivals() {
    let sandbox = look_up(SUPPLIERS, REGISTER, "");
    let told = sandbox.hil(&words("explain hil-out/rules.hil rows:3 reference:R2")).succeeded().stdout;
    assert!(told.contains("Its status is `ambiguous`") && told.contains("2  reference:R3"), "{told}");
    assert!(sandbox.read("hil-out/report.html").contains("4 of 7 rows are matched"));
}

#[test]
fn an_address_needs_its_door_and_its_district() {
    let sandbox = look_up(VISITS, ADDRESSES, "");
    assert_eq!(results(&sandbox), ["none", "a2", "none", "a5", "none", "a9", "a7", "a7", "none"]);
}

#[test]
fn link_joins_all_copies_of_an_address_and_no_neighbour() {
    let sandbox = Sandbox::with(&[("visits.csv", VISITS), ("addresses.csv", ADDRESSES)]);
    sandbox.hil(&words("link visits.csv addresses.csv")).succeeded();
    let entities = rows(&sandbox, "clusters").into_iter().into_group_map_by(|row| row["entity_id"].clone());
    let keys = |rows: Vec<Row>| rows.iter().map(|row| &row["_key"]).sorted().join(" ");
    let entities = entities.into_values().map(keys).collect_vec();
    for expected in ["a7 a8 a9 v6 v7 v8", "a5 v4", "v1", "v3", "v5", "v9"] {
        assert!(entities.contains(&expected.to_owned()), "{expected} in {entities:?}");
    }
}

#[test]
fn a_column_that_parts_namesakes_is_decisive() {
    let towns =
        "id,name,state\n1,Springfield,IL\n2,Springfield,MA\n3,Portland,OR\n4,Portland,ME\n5,Boston,MA\n6,Salem,OR\n";
    let sandbox = look_up("name,state\nSpringfeld,MA\nPortland,\nPortland,TX\nBoston,IL\nsalem,\n", towns, "");
    assert_eq!(results(&sandbox), ["2", "ambiguous", "none", "none", "6"]);
}

#[test]
fn a_short_code_that_differs_is_a_conflict() {
    let towns = "id,name,state\n1,Portland,ME\n2,Portland,OR\n3,Springfield,IL\n4,Springfield,OR\n5,Salem,OR\n";
    let sandbox = look_up("place,state\nPortland,MI\nSpringfield,IN\nSalem,OR\n", towns, "");
    assert_eq!(results(&sandbox), ["none", "none", "5"]);
}

#[test]
fn a_shared_town_does_not_stand_in_for_the_names() {
    let sandbox = look_up("name,city\nBrant Motors,Leeds\nZebra Removals,Hull\nJones Tiles Ltd,Hull\n", REGISTER, "");
    assert_eq!(results(&sandbox), ["R1", "none", "none"]);
    let towns = "id,name,state\n1,Austin,TX\n2,Portland,OR\n3,Portland,ME\n";
    assert_eq!(results(&look_up("place,state\nDallas,TX\nAustn,TX\n", towns, "")), ["none", "1"]);
}

#[test]
fn house_and_flat_numbers_count_in_columns_of_their_own() {
    let listed = "id,flat,house_number,street,postcode\n1,,12,Acacia Road,LS1 4AB\n2,,14,Acacia Road,LS1 4AB\n\
                  3,,7,Mill Lane,HU1 3EF\n4,1,20,High Street,YO1 7HH\n5,2,20,High Street,YO1 7HH\n";
    let sought = "flat,house_number,street,postcode\n,12,Acacia Rd,LS1 4AB\n,99,Mill Ln,HU1 3EF\n2,20,High St,YO1 7HH\n3,20,High St,YO1 7HH\n";
    assert_eq!(results(&look_up(sought, listed, "")), ["1", "none", "5", "none"]);
}

#[test]
fn a_register_number_settles_a_match() {
    let listed =
        "company_number,name\n00445791,Quill Stores PLC\n00214437,Marsh and Sayer plc\n07654321,Brandt Motors Ltd\n";
    let sandbox = look_up("reg_no,name\n00214437,M&S\n00445791,Quill\n01234567,Brandt Motor Co\n", listed, "");
    assert_eq!(results(&sandbox), ["00214437", "00445791", "none"]);
}

#[test]
fn a_column_called_key_is_only_data() {
    let listed = "id,name,_key\nR1,Brandt Motors Ltd,k\nR2,Ostrow Tiles Ltd,k\n";
    let sandbox = look_up("_key,name\nx,Ostrow Tiles\nx,Brandt Motors\n", listed, "--top 1");
    assert_eq!(results(&sandbox), ["R2", "R1"]);
    let first = &rows(&sandbox, "matches")[0];
    assert_eq!(["_key", "_key_2", "reference_name"].map(|column| &first[column]), ["1", "x", "Ostrow Tiles Ltd"]);
}

#[test]
fn the_reference_shows_which_words_matter() {
    let mut inventor = Inventor::new(5);
    let places = (0..200).map(|_| inventor.name()).unique().collect_vec();
    let listed = |kinds: &[&str]| {
        let names = places[1..].iter().cartesian_product(kinds).map(|(place, kind)| format!("{place} Valley {kind}"));
        let others = places[1..].iter().map(|place| format!("{place} Junior College of Music"));
        table(
            "name",
            &[format!("{} Valley Junior School", places[0])].into_iter().chain(names).chain(others).collect_vec(),
        )
    };
    let score = |reference: &str| {
        let sandbox = look_up(&format!("name\n{} Valley Senior School\n", places[0]), reference, "");
        rows(&sandbox, "matches")[0]["match_score"].parse::<f64>().unwrap()
    };
    let (with_twins, without) = (
        score(&listed(&["Junior School", "Senior School"])),
        score(&listed(&["Junior School", "Senior Sports School Club"])),
    );
    let odds = |score: f64| score / (1.0 - score);
    assert!(odds(with_twins) < 0.5 * odds(without), "{with_twins} and {without}");
}

#[test]
fn people_are_found_in_any_order_and_on_any_threads() {
    let mut inventor = Inventor::new(3);
    let people = (0..300).map(|_| inventor.person()).collect_vec();
    let sought = people[..60].iter().map(|person| inventor.mistyped(person)).collect_vec();
    let sought = [sought, (0..20).map(|_| inventor.person()).collect()].concat();
    let numbered = people.iter().zip(1..).map(|(person, id)| format!("{id},{person}")).collect_vec();
    let (rows, reference) = (table(PERSON, &sought), table(&format!("id,{PERSON}"), &numbered));
    let sandbox = look_up(&rows, &reference, "");
    let keys = (1..=60).map(|id| id.to_string());
    assert_eq!(results(&sandbox), keys.chain(std::iter::repeat_n("none".to_owned(), 20)).collect_vec());

    let (header, body) = reference.split_once('\n').unwrap();
    let reversed =
        look_up(&rows, &format!("{header}\n{}\n", body.lines().rev().join("\n")), "--threads 1 --memory 200MB");
    assert_eq!(reversed.read("hil-out/matches.csv"), sandbox.read("hil-out/matches.csv"));
}

#[test]
fn a_higher_precision_accepts_fewer() {
    let rows = "name\nBrant Motors\nOstrow Tiles\nOstrow Tile Company\nBrandt Motor Works\nBrandt Plumbing\n";
    let matched =
        |options: &str| results(&look_up(rows, REGISTER, options)).iter().filter(|key| key.starts_with('R')).count();
    let (strict, lax) = (matched("--precision 0.995"), matched("--precision 0.6"));
    assert!(0 < strict && strict < lax, "{strict} and {lax}");
}

#[test]
fn short_and_repetitive_lists_give_a_result() {
    assert!(results(&look_up("supplier\n", REGISTER, "")).is_empty());
    let two = "name\nBrant Motors\nZebra Removals\n";
    assert_eq!(results(&look_up(two, "id,name\nR1,Brandt Motors\n", "")), ["R1", "none"]);
    assert_eq!(results(&look_up(two, &format!("name\n{}", "Brandt Motors\n".repeat(600)), "")), ["1", "none"]);
}

#[test]
fn what_cannot_be_looked_up_is_refused() {
    let sandbox = Sandbox::with(&[
        ("rows.csv", SUPPLIERS),
        ("reference.csv", REGISTER),
        ("empty.csv", "name\n"),
        ("sums.csv", "spend\n1\n2\n"),
    ]);
    sandbox.command("lookup rows.csv empty.csv").failed_with("has no rows to look in");
    sandbox.command("lookup sums.csv reference.csv").failed_with("share no column");
    sandbox.command("lookup rows.csv reference.csv --top 0").failed_with("from 1 to 100 candidates");
    sandbox.command("lookup rows.csv reference.csv --precision 95").failed_with("a precision is above 0 and below 1");
    assert!(!sandbox.path("hil-out").exists());

    sandbox.command("dedup reference.csv").succeeded();
    sandbox.command("lookup rows.csv hil-out/golden.csv").failed_with("has the results of `hil dedup`");
}

#[test]
fn a_short_reference_without_numbers_tells_firms_of_one_trade_apart() {
    let register = "id,name,town,postcode\nR1,Garage Lefèvre SAS,Nantes,44000\nR2,Pharmacie de la Gare,Lyon,69002\n\
        R3,Boulangerie Martin,Lyon,69002\nR4,Librairie du Louvre,Paris,75001\n";
    let leads =
        "name,town,postcode\nGarage Lemoine,Nantes,44000\nPharmacie du Centre,Lyon,69002\nGarage Lefevre,Nantes,\n";
    assert_eq!(results(&look_up(leads, register, "")), ["none", "none", "R1"]);
}

#[test]
fn a_shared_town_and_postcode_do_not_make_up_for_another_word() {
    let trades = words("Garage Bakery Pharmacy Plumbing Flowers Removals Books Tiles Roofing Travel");
    let owners = words(
        "Aubert Robert Quill Ostrow Brandt Okafor Marlow Harker Prowse Tanner Lindqvist Nakamura Whitmore Fenwold \
         Kingsmore Dubois Ivanov Castillo Pemberton Yilmaz",
    );
    let towns =
        [("Lyon", 69002), ("Caen", 14000), ("Lille", 59000), ("Albi", 81000), ("Metz", 57000), ("Brest", 29200)];
    let firms = trades.iter().enumerate().cartesian_product(owners.iter().enumerate());
    let listed =
        firms.filter(|((trade, _), (owner, _))| (trade + owner) % 7 != 0).map(|((row, trade), (column, owner))| {
            let (town, postcode) = towns[(row + column) % towns.len()];
            format!("R{row}-{column},{trade} {owner},{town},{postcode}\n")
        });
    let register = format!("id,name,town,postcode\n{}", listed.collect::<String>());
    let leads = "name,town,postcode\nGarage Aubert,Caen,14000\nGarage Harker,Lille,59000\nGarage Robret,Caen,14000\n\
        Bakery Quill Ltd,Albi,81000\n";
    assert_eq!(results(&look_up(leads, &register, "")), ["none", "none", "R0-1", "R1-2"]);
}
