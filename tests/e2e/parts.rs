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

    for (folder, own) in ["notes.txt", "part-2024.csv", "part-1/a.txt", "part-1.parquet/a.txt"].iter().enumerate() {
        let refusal = format!("{} is no part file", own.split('/').next().unwrap());
        let (own, output) = (format!("{folder}.parquet/{own}"), format!("t={folder}.parquet/"));
        sandbox.write(&own, "mine");
        sandbox.hil(&["run", "store.hil", "--output", &output]).failed_with(&refusal);
        assert_eq!(sandbox.read(&own), "mine");
    }
    sandbox.hil(&["run", "store.hil", "--output", "t=out.parquet"]).failed_with("with a `/` at the end");
    sandbox.hil(&["run", "store.hil", "--output", "t=out.csv/"]).failed_with("only Parquet, Avro and ORC");
    sandbox.write("file.parquet", "mine");
    sandbox.hil(&["run", "store.hil", "--output", "t=out\\"]).failed_with("folder");
    sandbox.hil(&["run", "store.hil", "--output", "t=file.parquet/"]).failed_with("this is a file");
}

#[test]
fn parts_do_not_replace_an_input() {
    let sandbox = Sandbox::with(&[("t.csv", PEOPLE), ("copy.hil", "load t from 't.csv'; store t into 'in.parquet/';")]);
    sandbox.hil(&["run", "copy.hil"]).succeeded();
    for input in ["t=in.parquet", "t=in.parquet/", "t=in.parquet/*.parquet", "t=in.parquet/part-000000.parquet"] {
        sandbox.hil(&["run", "copy.hil", "--input", input, "--output", "t=in.parquet/"]).failed_with("is an input");
    }
    let options = ["-o", "out", "--output-format", "parquet/"];
    sandbox.hil(&[&["dedup", "t.csv"], &options[..]].concat()).succeeded();
    sandbox.hil(&[&["dedup", "out/golden.parquet/"], &options[..]].concat()).failed_with("is an input");
}

#[cfg(unix)]
#[test]
fn parts_are_written_through_a_link_and_stay_private() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let sandbox = Sandbox::with(&[("t.csv", PEOPLE), ("copy.hil", "load t from 't.csv'; store t into 'a.parquet/';")]);
    sandbox.write("b.parquet/part-000007.parquet", "from a larger table");
    for (path, mode) in [("b.parquet", 0o750), ("b.parquet/part-000007.parquet", 0o600)] {
        std::fs::set_permissions(sandbox.path(path), PermissionsExt::from_mode(mode)).unwrap();
    }
    symlink("b.parquet", sandbox.path("a.parquet")).unwrap();
    sandbox.hil(&["run", "copy.hil"]).succeeded();
    assert!(sandbox.path("a.parquet").is_symlink());
    let mode = |path| sandbox.path(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("b.parquet"), mode("b.parquet/part-000000.parquet")], [0o750, 0o600]);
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
