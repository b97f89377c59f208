//! The public API.

use std::sync::Arc;

use hil::Script;
use hil::arrow::array::{ArrayRef, DictionaryArray, Float32Array, Int32Array, LargeStringArray, RecordBatch};
use hil::arrow::datatypes::{DataType, Int8Type};

#[test]
fn batches_of_other_types_come_in_and_plain_ones_go_out() {
    let batch = RecordBatch::try_from_iter([
        ("id", Arc::new(Int32Array::from(vec![7, 8])) as ArrayRef),
        ("name", Arc::new(LargeStringArray::from(vec!["Ada", "  "]))),
        ("city", Arc::new(["Leeds", "York"].into_iter().collect::<DictionaryArray<Int8Type>>())),
        ("share", Arc::new(Float32Array::from(vec![0.1, f32::NAN]))),
    ])
    .unwrap();
    let script =
        Script::parse("load p from 'unused.csv' key id; select _key, name, tokens(city) as city, share from p")
            .unwrap();
    let outcome = script.job().input_batches("p", batch.schema(), [batch]).run().unwrap();
    let (table, mut csv) = (&outcome.dumps()[0], Vec::new());
    table.write(&mut csv).unwrap();
    assert_eq!(
        String::from_utf8(csv).unwrap(),
        "_key,name,city,share\n7,Ada,\"[\"\"leeds\"\"]\",0.1\n8,,\"[\"\"york\"\"]\",\n"
    );
    assert_eq!(table.batches().unwrap()[0].column(2).data_type(), &DataType::new_list(DataType::Utf8, true));
}

#[test]
fn an_error_has_each_mistake_with_its_line() {
    let error = Script::parse("select 1 +;\n\ndump;").unwrap_err();
    let positions: Vec<_> = error.messages().iter().map(|message| message.position().unwrap()).collect();
    assert_eq!(positions, [("<rules>", 1), ("<rules>", 3)]);
}

#[test]
fn a_script_can_be_shared_between_threads() {
    let script = Script::parse("param n = 0; select $n * 2 as twice").unwrap();
    let twice = |n: i32| script.job().param("n", n.to_string()).run().unwrap().dumps()[0].to_string();
    let results = std::thread::scope(|scope| {
        [21, 50].map(|n| scope.spawn(move || twice(n))).map(|thread| thread.join().unwrap())
    });
    assert!(results[0].contains("| 42 ") && results[1].contains("| 100 "), "{results:?}");
}
