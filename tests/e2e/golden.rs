//! The golden records of `hil dedup`, its table of values, and ids that last.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::dedup::customers;
use crate::sandbox::{Sandbox, csv_rows, words};

type Row = BTreeMap<String, String>;

fn rows(sandbox: &Sandbox, file: &str) -> Vec<Row> {
    let mut rows = csv_rows(&sandbox.read(file));
    let header = rows.remove(0);
    rows.into_iter().map(|row| header.iter().cloned().zip(row).collect()).collect()
}

/// Runs `hil dedup` with the records whose keys start alike decided to be the same, and all others different.
fn fused(files: &[(&str, &str)], options: &str) -> Sandbox {
    let sandbox = Sandbox::with(files);
    let records = files
        .iter()
        .flat_map(|(name, text)| text.lines().skip(1).map(move |line| (name.trim_end_matches(".csv"), &line[..2])));
    let decision = |((a, x), (b, y)): ((&str, &str), (&str, &str))| format!("{a},{x},{b},{y},{}\n", x[..1] == y[..1]);
    let decisions: String = records.collect_vec().into_iter().tuple_combinations().map(decision).collect();
    std::fs::create_dir(sandbox.path("hil-out")).unwrap();
    sandbox.write("hil-out/decisions.csv", format!("left_source,left_key,right_source,right_key,same\n{decisions}"));
    sandbox
        .hil(&words(&format!("dedup {} --key id {options}", files.iter().map(|(name, _)| name).join(" "))))
        .succeeded();
    sandbox
}

/// Some columns of each golden record, in the order of the keys.
fn golden(sandbox: &Sandbox, columns: &str) -> Vec<String> {
    let rows = rows(sandbox, "hil-out/golden.csv").into_iter().sorted_by_key(|row| row["id"].clone());
    rows.map(|row| columns.split(' ').map(|column| &row[column]).join("|")).collect()
}

const CRM: (&str, &str) = (
    "crm.csv",
    "id,name,phone,mobile,born,street,city,zip,balance,opt_out,modified\n\
     a1,Ada Quill,(202) 555-0143,,03/19/1984,7 Mill Lane,Dover,19901,\"1,200.50\",true,2020-01-05\n\
     a2,Ada Quill,(202) 555-0188,(202) 555-0143,03/19/1984,7 Mill Lane,Dover,19901,10.25,false,2021-01-05\n\
     b1,Ben Ostrow,(202) 555-0177,,01/04/1975,9 Kiln Way,Salem,97301,\"2,000.75\",false,2025-03-03\n",
);
const BILLING: (&str, &str) = (
    "billing.csv",
    "id,first,last,tel,dob,address,balance,updated\n\
     a3,AAD,QUILL,+1 2025550188,19/03/1984,\"12 DOCK ROAD, HULL 02045\",\"1.300,25\",2024-06-01\n\
     b2,BEN,OSTROW,+1 2025550177,04/01/1975,\"5 OAK AVE, RENO 89501\",\"7,5\",2022-02-02\n\
     c1,IDA,MCBRIDE,+1 2025550112,02/07/1990,\"3 ELM ST, BOISE 83702\",\"12,75\",2021-02-02\n",
);

#[test]
fn two_layouts_give_one_format_and_parts_that_agree() {
    let sandbox = fused(&[CRM, BILLING], "");
    assert_eq!(
        golden(&sandbox, "name first last"),
        ["Ada Quill|Ada|Quill", "Ben Ostrow|Ben|Ostrow", "Ida McBride|Ida|McBride"]
    );
    assert_eq!(
        golden(&sandbox, "street city zip"),
        ["12 Dock Road|Hull|02045", "9 Kiln Way|Salem|97301", "3 Elm St|Boise|83702"]
    );
    assert_eq!(
        golden(&sandbox, "phone mobile"),
        ["(202) 555-0188|(202) 555-0143", "(202) 555-0177|", "(202) 555-0112|"]
    );
    assert_eq!(
        golden(&sandbox, "born balance opt_out"),
        ["1984-03-19|1300.25|true", "1975-01-04|2000.75|false", "1990-07-02|12.75|"]
    );

    let street =
        rows(&sandbox, "hil-out/lineage.csv").into_iter().find(|row| row["column"] == "street" && row["key"] == "a3");
    assert_eq!(street.unwrap()["value"], "12 Dock Road");
}

#[test]
fn parts_are_joined_where_the_first_source_has_a_line() {
    let sandbox = fused(&[BILLING, CRM], "");
    assert_eq!(
        golden(&sandbox, "address city")[..2],
        ["12 Dock Road, Hull 02045|Hull", "9 Kiln Way, Salem 97301|Salem"]
    );
}

#[test]
fn every_value_is_listed_once() {
    let sandbox = fused(&[CRM, BILLING], "");
    let values = rows(&sandbox, "hil-out/values.csv").into_iter().filter(|row| row["entity_id"] == "1");
    let values = values.map(|row| ["attribute", "value", "sources", "last_seen"].map(|column| &*row[column]).join("|"));
    assert_eq!(
        values.sorted().collect_vec(),
        [
            "address|12 DOCK ROAD, HULL 02045|billing|2024-06-01",
            "address|7 Mill Lane, Dover, 19901|crm|2021-01-05",
            "name|AAD QUILL|billing|2024-06-01",
            "name|Ada Quill|crm|2021-01-05",
            "phone|(202) 555-0143|crm|2021-01-05",
            "phone|+1 2025550188|crm; billing|2024-06-01",
            "source_id|a1|crm|2020-01-05",
            "source_id|a2|crm|2021-01-05",
            "source_id|a3|billing|2024-06-01",
        ]
    );
}

#[test]
fn a_change_wins_and_a_typo_a_dummy_or_an_estimate_does_not() {
    let patients = "id,first_name,last_name,born,email,phone,allergies,blood,updated\n\
        a1,José,García,19/03/1984,jg@example.org,0113 496 0001,nuts,A+,2020-01-01\n\
        a2,JOSE,GARCIA,19/03/1984,JG@EXAMPLE.ORG,0113 496 0001,,A+,2021-01-01\n\
        a3,Jose,Gracia,01/01/1984,none@none.com,1,none,A-,2022-01-01\n\
        b1,William,Ostrow,14/01/1975,wo@example.org,0113 496 0222,pollen,O+,2020-01-01\n\
        b2,Bill,Brandt,14/01/1975,bb@example.com,0113 496 0999,asdf,,2023-01-01\n";
    assert_eq!(
        golden(&fused(&[("in.csv", patients)], ""), "first_name last_name born email phone allergies blood"),
        [
            "José|García|19/03/1984|jg@example.org|0113 496 0001|none|A-",
            "William|Brandt|14/01/1975|bb@example.com|0113 496 0999|pollen|O+"
        ]
    );
}

#[test]
fn house_numbers_in_their_own_column_and_lines_that_cannot_be_parsed() {
    let parts = "id,Name,Straße,Hausnummer,PLZ,Ort\na1,Anna Müller,Hauptstraße,5a,60311,Frankfurt am Main\nb1,Jan Roth,Lindenweg,12,01067,Dresden\n";
    let lines = "id,Name,Anschrift\nc1,Eva Lang,\"Ringstraße 3, 50667 Köln\"\nd1,Uwe Kern,hinter der Mühle\ne1,Ute Beck,\"Parkstraße 7 b, 10115 Berlin\"\n";
    let sandbox = fused(&[("parts.csv", parts), ("lines.csv", lines)], "");
    assert_eq!(
        golden(&sandbox, "Straße Hausnummer PLZ Ort")[2..],
        ["Ringstraße|3|50667|Köln", "hinter der Mühle|||", "Parkstraße|7 b|10115|Berlin"]
    );
}

#[test]
fn the_user_can_prefer_a_source_and_resolve_a_column() {
    let sandbox = fused(&[CRM, BILLING], "--prefer billing --resolve balance=sum --resolve tel=count");
    assert_eq!(
        golden(&sandbox, "street city balance phone opt_out")[..2],
        ["12 Dock Road|Hull|2511|3|true", "5 Oak Ave|Reno|2008.25|2|false"]
    );
    let sandbox = fused(&[CRM, BILLING], "--resolve *=most_recent(updated)");
    assert_eq!(golden(&sandbox, "name opt_out")[0], "AAD QUILL|true");

    for (options, cause) in [
        ("--prefer erp", "there is no source `erp`"),
        ("--resolve stret=vote", "there is no column `stret`"),
        ("--resolve street=votes", "there is no resolution function `votes`"),
        ("--ids-from nowhere", "nowhere has no clusters.csv"),
    ] {
        sandbox.hil(&words(&format!("dedup crm.csv billing.csv {options}"))).failed_with(cause);
    }
}

/// The id of the entity of each record, by one of its columns.
fn ids(sandbox: &Sandbox, folder: &str, column: &str) -> BTreeMap<String, u32> {
    let clusters = rows(sandbox, &format!("{folder}/clusters.csv"));
    clusters.iter().map(|row| (row[column].clone(), row["entity_id"].parse().unwrap())).collect()
}

#[test]
fn ids_last_through_new_and_deleted_records_and_none_is_given_twice() {
    let people = [
        "Ada Quill,ada@example.org",
        "Ben Ostrow,ben@example.com",
        "Ida Brandt,ida@example.net",
        "Otto Lind,otto@example.org",
        "Eva Marsh,eva@example.com",
    ];
    for has_key in [true, false] {
        let sandbox = Sandbox::with(&[]);
        let run = |file: &str, places: &[usize], options: &str| {
            let key = |key: String| if has_key { key + "," } else { String::new() };
            let lines = places.iter().map(|&place| key((9 - place).to_string()) + people[place]).join("\n");
            sandbox.write(file, format!("{}name,email\n{lines}\n", key("id".to_owned())));
            sandbox.hil(&words(&format!("dedup {file} {options}"))).succeeded();
            ids(&sandbox, "hil-out", "name").into_iter().map(|(name, id)| format!("{} {id}", &name[..3])).join(", ")
        };
        assert_eq!(run("jan.csv", &[2, 1, 0], ""), "Ada 3, Ben 2, Ida 1");
        assert_eq!(run("jan.csv", &[1, 2], "--ids-from hil-out"), "Ben 2, Ida 1");
        assert_eq!(run("feb.csv", &[3, 1, 2], ""), "Ben 2, Ida 1, Ott 4");
        let golden = sandbox.read("hil-out/golden.csv");
        sandbox.hil(&["run", "hil-out/rules.hil"]).succeeded();
        assert_eq!(golden, sandbox.read("hil-out/golden.csv"));
    }
}

#[test]
fn a_merge_keeps_the_oldest_id_and_a_split_leaves_it_with_the_larger_part() {
    let sandbox = Sandbox::with(&[
        ("in.csv", "id,mail\na,x\nb,y\nc,y\nd,z\ne,z\n"),
        ("before.csv", "entity_id,_source,_key\n7,people,a\n7,people,b\n7,people,c\n9,people,d\n4,people,e\n12,,\n"),
    ]);
    let rules = "load people from 'in.csv' key id; load before from 'before.csv';
        create link Same from people a, people b block by mail match using mail: a.mail = b.mail;
        create entity Person from Same ids from before;
        select entity_id, id from Person;";
    assert_eq!(sandbox.run(rules).succeeded().stdout, "entity_id,id\n4,d\n4,e\n7,b\n7,c\n13,a\n");
}

#[test]
fn a_store_has_the_same_golden_records_and_ids() {
    let sandbox = customers();
    sandbox.hil(&words("dedup billing.csv -o first")).succeeded();
    sandbox.hil(&words("dedup crm.csv billing.csv --ids-from first")).succeeded();
    sandbox.hil(&words("store init store hil-out/rules.hil")).succeeded();
    sandbox.hil(&words("store export store -o export")).succeeded();
    assert_eq!(sandbox.read("export/golden.csv"), sandbox.read("hil-out/golden.csv"));
    let [first, second] = ["first", "hil-out"].map(|folder| ids(&sandbox, folder, "_key"));
    let kept: BTreeSet<_> = first.iter().filter(|&(key, id)| second[key] == *id).collect();
    assert!(kept.len() * 100 > first.len() * 95, "{} of {}", kept.len(), first.len());

    sandbox.write("new.csv", "id,name,email,phone,born,street,town,postcode,modified\n9001,REBECCA THORNBY,rebecca64@example.com,07700900253,1993-10-05,2 New Row,Brayfield,zb94nt,2026-01-01\n");
    sandbox.hil(&words("store upsert store crm new.csv")).succeeded();
    sandbox.hil(&words("store verify store")).succeeded();
    sandbox.hil(&words("store export store -o export")).succeeded();
    assert!(
        sandbox
            .read("export/golden.csv")
            .contains("Rebecca Thornby,rebecca64@example.com,07700 900253,1993-10-05,2 New Row,Brayfield,ZB9 4NT")
    );
}

#[test]
fn the_example_can_be_signed_off() {
    let sandbox = customers();
    sandbox.hil(&["dedup", "crm.csv", "billing.csv"]).succeeded();
    for row in rows(&sandbox, "hil-out/golden.csv") {
        let is_iso = |date: &str| date.is_empty() || date.len() == 10 && date.as_bytes()[4] == b'-';
        assert!(row["name"].starts_with(&row["Forename"]) && row["name"].ends_with(&row["Surname"]), "{row:?}");
        assert!(row["name"].contains(char::is_lowercase) && !row["street"].contains(','), "{row:?}");
        assert!(is_iso(&row["born"]) && is_iso(&row["modified"]), "{row:?}");
        assert!(row["phone"].is_empty() || row["phone"].starts_with("07700 9"), "{row:?}");
    }
}

#[test]
fn a_mobile_stays_in_its_column_and_an_empty_column_is_filled() {
    let crm = "id,name,phone,mobile,phone_2,updated\na1,Ada Quill,0113 496 0001,07700 900123,,2020-01-01\na2,Ada Quill,0113 496 0777,,,2019-01-01\n";
    let shop = "id,name,phone,updated\na3,Ada Quill,+447700900123,2024-01-01\n";
    let sandbox = fused(&[("crm.csv", crm), ("shop.csv", shop)], "");
    assert_eq!(golden(&sandbox, "phone mobile phone_2"), ["0113 496 0001|07700 900123|0113 496 0777"]);
}

#[test]
fn an_opt_out_among_the_phones_costs_nobody_a_number() {
    let people = "id,name,phone,updated\na1,Ada Quill,do not call,2019-01-01\na2,Ada Quill,0113 496 0001,2020-01-01\n\
        b1,Ben Ostrow,0113 496 0222,2020-01-01\nb2,Ben Ostrow,1,2021-01-01\nc1,Ida Lind,0113 496 0333,2020-01-01\n\
        d1,Eva Roth,0113 496 0444,2020-01-01\ne1,Tom Kern,0113 496 0555,2020-01-01\n";
    let sandbox = fused(&[("in.csv", people)], "");
    assert_eq!(golden(&sandbox, "phone")[..2], ["do not call", "0113 496 0222"]);
    assert!(sandbox.read("hil-out/values.csv").contains("1,phone,0113 496 0001"));
}

#[test]
fn a_second_line_moves_with_its_address() {
    let people = "id,Name,Straße,Adresszusatz,PLZ,Ort,Geändert\n\
        a1,Anna Roth,Goethestraße 12a,3. OG links,50667,Köln,2019-01-01\na2,Anna Roth,Ringweg 1,,80331,München,2024-01-01\n\
        b1,Jan Kern,Goethestraße 12a,,50667,Köln,2019-01-01\nb2,Jan Kern,Goethestr. 12 a,,50667,Koeln,2024-01-01\n";
    let sandbox = fused(&[("in.csv", people)], "");
    assert_eq!(golden(&sandbox, "Straße Adresszusatz Ort"), ["Ringweg 1||München", "Goethestraße 12a||Köln"]);
}

#[test]
fn a_postcode_keeps_its_zero_and_a_phone_its_groups() {
    let firms = "id,name,street,zip,phone\na1,Acme Supply,100 Main St,02134,+44 20 7946 0177\n\
        a2,Acme Supply,100 Main Street,2134,\nb1,Globex,5 Oak Ave,94105,0113 496 0143\n\
        c1,Initech,9 Elm Road,73301,0117 496 0112\nd1,Hooli,2 Kiln Way,73301,+44 113 496 0188\n\
        d2,Hooli,2 Kiln Way,73301,0113 496 0188\n";
    let sandbox = fused(&[("firms.csv", firms)], "");
    assert_eq!(
        golden(&sandbox, "zip phone"),
        ["02134|020 7946 0177", "94105|0113 496 0143", "73301|0117 496 0112", "73301|0113 496 0188"]
    );
}

#[test]
fn a_total_is_in_one_currency_and_lists_each_record_once() {
    let ledger = "id,name,currency,spend,spend_usd,orders\na1,Acme,USD,1.50,1.50,1\na2,Acme,EUR,8.00,9.00,2\n\
        b1,Globex,USD,2.00,2.00,3\nb2,Globex,usd,3.00,3.00,4\nb3,Globex,,1.00,1.00,1\nb4,Globex,EUR,,,0\n";
    let options = "--resolve spend=sum --resolve spend_usd=sum --resolve orders=sum";
    let sandbox = fused(&[("uk.csv", ledger)], options);
    assert_eq!(golden(&sandbox, "spend spend_usd orders"), ["|10.5|3", "6|6|8"]);
    let lineage = rows(&sandbox, "hil-out/lineage.csv");
    for total in ["spend", "spend_usd"] {
        let own = lineage.iter().filter(|row| row["column"] == total && row["value"] == "6");
        assert_eq!(own.map(|row| format!("{} {}", row["function"], row["key"])).join(", "), "sum b1, sum b2, sum b3");
    }
    let told = sandbox.command("dedup uk.csv --resolve spend=sum").succeeded().stderr;
    assert!(told.contains("an entity whose records differ in `currency` gets no `spend`"), "{told}");
}

#[test]
fn a_total_says_which_source_it_lacks() {
    let sandbox = Sandbox::with(&[
        ("uk.csv", "id,name,spend\na1,Acme,150\na2,Acme,800\nb1,Globex,20\n"),
        ("de.csv", "id,name,betrag\nc1,Initech,\"2.000,25\"\n"),
    ]);
    let told = sandbox.command("dedup uk.csv de.csv --resolve spend=sum").succeeded().stderr;
    assert!(told.contains("`spend` leaves out `de`") && told.contains("its `betrag`"), "{told}");
}

#[test]
fn ids_from_warns_of_changed_records_that_have_no_key() {
    let sandbox = Sandbox::with(&[("t.csv", "name,town\nAda Quill,Leeds\nBen Ostrow,Hull\n")]);
    let again = || sandbox.command("dedup t.csv --ids-from hil-out").succeeded().stderr;
    sandbox.command("dedup t.csv").succeeded();
    sandbox.write("t.csv", "name,town\nAda Quill,Leeds\nBen Ostrow,Hull\nIda Brandt,York\n");
    assert!(!again().contains("has no key"));
    sandbox.write("t.csv", "name,town\nAda Quill,Leeds\nBen Ostrow,Bath\nIda Brandt,York\n");
    assert!(again().contains("`t` has no key, so its changed records count as new"));
}
