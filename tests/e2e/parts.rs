//! Outputs as folders of part files.

use crate::sandbox::Sandbox;

const PEOPLE: &str =
    "id,name,email\n1,Ada Quill,ada@example.org\n2,Ada Quill,ada@example.org\n3,Ben Ostrow,ben@example.org\n";

#[test]
fn a_folder_of_parts_is_replaced_only_if_it_has_nothing_else() {
    let store = "load t from 't.csv'; store t into 'out.parquet/';";
    let sandbox = Sandbox::with(&[("t.csv", PEOPLE), ("store.hil", store)]);
    sandbox.write("load.hil", "load t from 'out.parquet'; store t into 'back.csv';");
    sandbox.write("out.parquet/part-000007.parquet", "from a larger table");
    for script in ["store.hil", "load.hil"] {
        sandbox.hil(&["run", script]).succeeded();
    }
    assert_eq!(sandbox.read("back.csv"), PEOPLE);
    assert!(sandbox.path("out.parquet/_SUCCESS").is_file());

    sandbox.write("out.parquet/notes.txt", "mine");
    sandbox.hil(&["run", "store.hil"]).failed_with("notes.txt is no part file");
    assert_eq!(sandbox.read("out.parquet/notes.txt"), "mine");
    sandbox.write("file.parquet", "mine");
    sandbox.hil(&["run", "store.hil", "--output", "t=file.parquet/"]).failed_with("this is a file");
}

#[test]
fn dedup_can_write_parts_and_take_its_ids_from_them() {
    let sandbox = Sandbox::with(&[("t.csv", PEOPLE)]);
    let dedup = ["dedup", "t.csv", "--key", "id", "-o", "out", "--output-format", "parquet/", "--related"];
    sandbox.hil(&dedup).succeeded();
    sandbox.hil(&[&dedup[..], &["--ids-from", "out"]].concat()).succeeded();
    sandbox.write(
        "load.hil",
        "load t from 'out/clusters.parquet'; insert into Ids select entity_id, id from t; store Ids into 'ids.csv';",
    );
    sandbox.hil(&["run", "load.hil"]).succeeded();
    assert_eq!(sandbox.read("ids.csv"), "entity_id,id\n1,1\n1,2\n2,3\n");
    assert!(sandbox.path("out/related.parquet/part-000000.parquet").is_file());
}
