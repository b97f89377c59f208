//! Functions that the caller registers, in both languages.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use hil::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use hil::{Algebraic, Cause, Function, Job, Script, Value, ValueType};

fn printed(job: Job) -> String {
    let mut out = Vec::new();
    job.run().unwrap().dumps().iter().for_each(|table| drop(table.write(&mut out).unwrap()));
    String::from_utf8(out).unwrap()
}

fn people(script: &Script) -> Job<'_> {
    let names: ArrayRef = Arc::new(StringArray::from(vec![Some("Ada"), Some("Adeline"), None, Some("Ben")]));
    let batch =
        RecordBatch::try_from_iter([("id", Arc::new(Int64Array::from(vec![1, 1, 2, 3])) as ArrayRef), ("name", names)])
            .unwrap();
    script.job().input_batches("people", batch.schema(), [batch])
}

fn initial() -> Function {
    Function::scalar("com.acme.Initial", [ValueType::Text], ValueType::Text, |arguments| match arguments {
        [Value::Text(name)] => Ok(Value::Text(name.chars().take(1).collect())),
        _ => Ok(Value::Text("?".to_owned())),
    })
}

#[test]
fn a_scalar_function_serves_both_languages() {
    let rules = Script::parse("select initial(name) as letter from people").unwrap();
    assert_eq!(printed(people(&rules).function(initial())), "letter\nA\nA\n?\nB\n");
    let pig = Script::pig(
        "DEFINE First com.acme.Initial(); o = FOREACH people GENERATE First(name), com.acme.Initial(id); DUMP o;",
    );
    assert_eq!(printed(people(&pig).function(initial())), "(A,1)\n(A,1)\n(?,2)\n(B,3)\n");
}

#[test]
fn a_resolver_serves_both_languages() {
    let last = Function::resolver("last_one", ValueType::Text, ValueType::Text, |names| {
        Ok(names.last().cloned().unwrap_or(Value::Null))
    });
    let rules = Script::parse("select id, resolve(name, last_one) fuse from people fuse by (id)").unwrap();
    assert_eq!(printed(people(&rules).function(last.clone())), "id,name\n1,Adeline\n2,\n3,Ben\n");
    let pig = Script::pig("o = FOREACH (GROUP people BY id) GENERATE group, LastOne(people.name); DUMP o;");
    assert_eq!(printed(people(&pig).function(last)), "(1,Adeline)\n(2,)\n(3,Ben)\n");
}

#[test]
fn a_failure_or_a_value_of_another_type_stops_the_run_by_name() {
    let script = Script::pig("o = FOREACH people GENERATE odd(id); DUMP o;");
    for (outcome, message) in [
        (Err("no luck"), "`odd` failed: no luck"),
        (Ok(Value::Bool(true)), "it gave true, and is declared to give an integer"),
    ] {
        let odd = Function::scalar("odd", [ValueType::Int], ValueType::Int, move |_| Ok(outcome.clone()?));
        let error = people(&script).function(odd).run().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

/// A sum whose partial results are the total, the least value and the greatest. It notes those that reach the end.
struct Total(Arc<Mutex<Vec<[i64; 3]>>>);

fn parts(partial: &Value) -> [i64; 3] {
    let Value::List(parts) = partial else { panic!("{partial:?}") };
    [0, 1, 2].map(|place| if let Value::Int(part) = parts[place] { part } else { panic!("{partial:?}") })
}

impl Algebraic for Total {
    fn initial(&self, value: &Value) -> Result<Value, Cause> {
        Ok(Value::List(vec![value.clone(); 3]))
    }

    fn intermediate(&self, partials: &[Value]) -> Result<Value, Cause> {
        let merged = partials.iter().map(parts).reduce(|a, b| [a[0] + b[0], a[1].min(b[1]), a[2].max(b[2])]);
        Ok(Value::List(merged.unwrap().map(Value::Int).to_vec()))
    }

    fn finish(&self, partials: &[Value]) -> Result<Value, Cause> {
        self.0.lock().unwrap().extend(partials.iter().map(parts));
        Ok(Value::Int(partials.iter().map(|partial| parts(partial)[0]).sum()))
    }
}

#[test]
fn the_intermediate_stage_runs_in_each_partition() {
    const PARTITIONS: i64 = 4;
    const ROWS: i64 = 1000;
    let batch = |batch: i64| {
        let numbers: ArrayRef = Arc::new(Int64Array::from_iter_values(batch * ROWS..(batch + 1) * ROWS));
        RecordBatch::try_from_iter([
            ("k", Arc::new(StringArray::from(vec!["a"; ROWS as usize])) as ArrayRef),
            ("n", numbers),
        ])
        .unwrap()
    };
    let scripts = [
        Script::parse("select total(n) as t from numbers group by k").unwrap(),
        Script::pig("o = FOREACH (GROUP numbers BY k) GENERATE Total(numbers.n); DUMP o;"),
    ];
    for script in scripts {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let job =
            script.job().function(Function::aggregate("total", ValueType::Int, ValueType::Int, Total(seen.clone())));
        let job = job.input_batches("numbers", batch(0).schema(), (0..2 * PARTITIONS).map(batch));
        assert!(printed(job.threads(NonZeroUsize::new(PARTITIONS as usize).unwrap())).contains("31996000"));

        // Each partition has two batches, and only one partial result leaves it.
        let mut ranges: Vec<_> = seen.lock().unwrap().iter().map(|partial| partial[1]..partial[2] + 1).collect();
        ranges.sort_by_key(|range| range.start);
        assert_eq!(ranges, (0..PARTITIONS).map(|part| 2 * ROWS * part..2 * ROWS * (part + 1)).collect::<Vec<_>>());
    }
}
