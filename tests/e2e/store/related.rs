//! Related entities and households, in a store and from `hil dedup --related`.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const HEADER: &str = "id,first_name,last_name,born,email,phone,street,postcode\n";
const PEOPLE: &str = "1,Ada,Quill,1984-03-09,ada@example.org,0113 496 0101,12 Acacia Road,LS1 4AB
2,Ben,Ostrow,1979-11-23,ben@example.org,,12 ACACIA RD,ls14ab
3,Clara,Lund,1990-06-15,clara@example.org,+44 113 496 0101,7 Mill Lane,HU1 3EF
4,David,Marsh,1955-01-30,,,\"Flat 2, 7 Mill Lane\",HU1 3EF
";

const RULES: &str = "
load crm from 'crm.csv' key id;
create link Same from crm a, crm b block by born match using same: a.last_name = b.last_name review when true;
create entity Person from Same;
insert into Golden select entity_id, resolve(first_name), resolve(last_name), resolve(street), resolve(postcode)
fuse from Person fuse by (entity_id);";

fn with_people(more: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[("rules.hil", RULES), ("crm.csv", &format!("{HEADER}{PEOPLE}{more}"))]);
    sandbox.store("init s rules.hil").succeeded();
    sandbox
}

fn related(sandbox: &Sandbox, record: &str) -> Value {
    let entity = sandbox.json(&format!("get s crm:{record}"));
    let key = |other: &Value| sandbox.json(&format!("get s {}", other["entity_id"]))["members"][0]["key"].clone();
    entity["related"].as_array().unwrap().iter().map(|other| json!([key(other), other["reason"]])).collect()
}

#[test]
fn an_entity_lists_those_that_share_a_contact_or_may_match() {
    let sandbox = with_people("5,Eve,Stone,1984-03-09,ADA@example.org,,,\n");
    assert_eq!(
        related(&sandbox, "1"),
        json!([["2", "address"], ["3", "phone"], ["5", "email"], ["5", "possible_match"]])
    );
    assert_eq!(related(&sandbox, "4"), json!([]));
    sandbox.store("decide s different crm:1 crm:5").succeeded();
    sandbox.store("delete s crm 2").succeeded();
    assert_eq!(related(&sandbox, "1"), json!([["3", "phone"], ["5", "email"]]));
}

#[test]
fn what_very_many_share_relates_nobody() {
    let hall = |count: usize| {
        (0..count)
            .map(|place| format!("h{place},Ann,N{place},{},,020 7946 0958,1 College Hall Road,OX1 1AA\n", 1900 + place))
    };
    let sandbox = with_people(&hall(21).collect::<String>());
    let households =
        || ["h0", "h1"].map(|key| sandbox.json(&format!("get s crm:{key}"))["household_id"].as_u64().unwrap());
    assert!(related(&sandbox, "h0") == json!([]) && households()[0] != households()[1]);
    sandbox.store("delete s crm h12 h13 h14 h15 h16 h17 h18 h19 h20").succeeded();
    assert!(related(&sandbox, "h0").as_array().unwrap().len() == 22 && households()[0] == households()[1]);
    sandbox.store("verify s").succeeded();
}

#[test]
fn a_household_keeps_its_id() {
    let sandbox = with_people("");
    let households = |store: &str| {
        [1, 2, 3].map(|key| sandbox.json(&format!("get {store} crm:{key}"))["household_id"].as_u64().unwrap())
    };
    assert_eq!(households("s"), [1, 1, 2]);
    sandbox.write("new.csv", format!("{HEADER}1,Ada,Quill,1984-03-09,,,7 Mill Ln,HU1 3EF\n"));
    sandbox.store("upsert s crm new.csv").succeeded();
    assert_eq!(households("s"), [2, 1, 2]);
    sandbox.hil(&["store", "set", "s", "crm:3", "street=9 Dock Road"]).succeeded();
    for command in ["verify s", "rebuild s", "dump s dump.jsonl", "restore dump.jsonl t"] {
        sandbox.store(command).succeeded();
    }
    assert_eq!([households("s"), households("t")], [[2, 1, 4]; 2]);
}

#[test]
fn dedup_writes_the_same_and_keeps_the_ids_of_households() {
    let sandbox = with_people("");
    sandbox.command("dedup crm.csv --related -o out").succeeded();
    sandbox.store("export s -o exported --related").succeeded();
    let tables = |folder: &str| ["related", "households"].map(|name| sandbox.read(&format!("{folder}/{name}.csv")));
    let expected = [
        "entity_id,related_id,reason,value,score\n1,2,address,\"12 Acacia Road, LS1 4AB\",\n1,3,phone,0113 496 0101,\n",
        "household_id,entity_id,size\n1,1,2\n1,2,2\n2,3,1\n3,4,1\n",
    ];
    assert_eq!([tables("out"), tables("exported")], [expected; 2]);

    let later = PEOPLE.lines().skip(2).map(|line| format!("{line}\n")).collect::<String>();
    sandbox.write("crm.csv", format!("{HEADER}0,Zoe,Hart,2001-02-03,,,5 Elm Way,YO1 7HH\n{later}"));
    sandbox.command("dedup crm.csv --ids-from out -o out").succeeded();
    assert_eq!(tables("out")[1], "household_id,entity_id,size\n2,3,1\n3,4,1\n4,5,1\n");
}

#[test]
fn a_later_export_into_the_folder_keeps_those_tables_up_to_date() {
    let sandbox = with_people("");
    sandbox.store("export s -o out --related").succeeded();
    assert!(sandbox.read("out/related.csv").contains("address"));
    sandbox.store("erase s crm:1").succeeded();
    sandbox.store("export s -o out").succeeded();
    assert_eq!(["related", "households"].map(|name| sandbox.read(&format!("out/{name}.csv")).lines().count()), [1, 4]);
}
