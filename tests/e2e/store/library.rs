//! The store from Rust.

use std::sync::{Arc, Mutex};

use hil::store::{RecordId, StoreOptions};
use hil::{Cancellation, Dedup, ErrorKind, Function, Script, Store, Table, Value, ValueType};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{RULES, with_store};
use crate::sandbox::{Sandbox, repository};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Contact {
    name: String,
    email: Option<String>,
}

#[test]
fn it_serves_many_threads_and_async_tasks() {
    let sandbox = with_store();
    let store = Store::open(sandbox.path("s")).unwrap();
    let record = |key: u32| [json!({"id": key, "email": key % 4})];
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    pool.install(|| (0..24).into_par_iter().for_each(|key| drop(store.upsert_records("crm", record(key)).unwrap())));
    let (runtime, shared) = (tokio::runtime::Builder::new_current_thread().build().unwrap(), store.clone());
    let task = runtime.spawn(async move { shared.rebuild().and_then(|_| shared.verify()) });
    let status = runtime.block_on(task).unwrap().unwrap();
    assert_eq!((status.records, status.entities), (28, 6));
}

#[test]
fn a_cancelled_change_leaves_no_trace() {
    let sandbox = with_store();
    let store = Store::open(sandbox.path("s")).unwrap();
    let stages = Arc::new(Mutex::new(Vec::new()));
    for (size, stage) in [(1, "resolving"), (1_100, "linking"), (1_100, "writing")] {
        let (cancellation, stages) = (Cancellation::new(), stages.clone());
        let handle = store.with_cancellation(&cancellation).with_activity(move |now| {
            stages.lock().unwrap().push(now.to_owned());
            (now == stage).then(|| cancellation.cancel());
        });
        let error = handle.upsert_records("crm", (0..size).map(|key| json!({"id": key}))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Cancelled, "{error}");
        assert_eq!(store.verify().unwrap().records, 4);
    }
    assert_eq!(stages.lock().unwrap()[3..], ["reading", "linking", "clustering", "writing"]);
    assert!(!sandbox.path("s/data-2").exists());
}

#[test]
fn a_cancelled_run_writes_nothing() {
    let sandbox = Sandbox::copy_of(&repository().join("rules/customers"));
    let cancellation = Cancellation::new();
    let dedup =
        Dedup::files([sandbox.path("crm.csv")]).folder(sandbox.path("out")).cancellation(&cancellation).memory(1 << 30);
    let switch = cancellation.clone();
    assert_eq!(dedup.on_progress(move |_| switch.cancel()).run().unwrap_err().kind(), ErrorKind::Cancelled);
    let script = Script::from_file(sandbox.path("customers.hil")).unwrap();
    assert_eq!(script.job().cancellation(&cancellation).run().unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(!sandbox.path("out").exists());
}

#[test]
fn its_rules_may_call_the_programs_functions() {
    let domain = || {
        Function::scalar("domain", [ValueType::Text], ValueType::Text, |arguments| match arguments {
            [Value::Text(email)] => Ok(Value::Text(email.split_once('@').ok_or("it has no @")?.1.to_owned())),
            _ => Ok(Value::Null),
        })
    };
    let sandbox = with_store();
    let script = Script::parse(
        &RULES
            .replace("by email,", "by domain(email),")
            .replace("a.email = b.email", "domain(a.email) = domain(b.email)"),
    );
    let (script, folder) = (script.unwrap(), sandbox.path("t"));
    Store::create(&folder, script.job().input_path("crm", sandbox.path("crm.csv")).function(domain())).unwrap();
    assert!(Store::open(&folder).unwrap_err().to_string().contains("`domain`"));
    let store = StoreOptions::new().function(domain()).open(&folder).unwrap();
    assert_eq!(store.search("crm", &json!({"email": "cy@example.org"})).unwrap().matches.len(), 1);
    let error = store.upsert_records("crm", [json!({"id": "e", "email": "none"})]).unwrap_err();
    assert!(error.to_string().contains("it has no @"), "{error}");
    assert_eq!(store.verify().unwrap().records, 4);
}

#[test]
fn records_in_memory_go_through_dedup_into_a_store() {
    let sandbox = Sandbox::copy_of(&repository().join("rules/customers"));
    let of_files = Dedup::files([sandbox.path("crm.csv")]).folder(sandbox.path("out")).run().unwrap();
    let script = Script::parse("dump crm").unwrap();
    let read = script.job().input_path("crm", sandbox.path("crm.csv")).run().unwrap();
    let crm = Table::from_records("crm", read.dumps()[0].records::<serde_json::Value>().unwrap()).unwrap();

    let outcome = Dedup::tables([&crm]).run().unwrap();
    for name in ["golden", "clusters", "links", "review", "lineage"] {
        let mut csv = Vec::new();
        outcome.table(name).unwrap().write(&mut csv).unwrap();
        assert_eq!(String::from_utf8(csv).unwrap(), sandbox.read(&format!("out/{name}.csv")), "{name}");
    }
    assert_eq!(of_files.rules_with_weights(), Some(&*sandbox.read("out/rules.hil")));

    let rules = Script::parse(outcome.rules_with_weights().unwrap()).unwrap();
    let (store, _) = Store::create(sandbox.path("s"), rules.job().input_table("crm", &crm)).unwrap();
    let golden: Vec<Contact> = outcome.table("golden").unwrap().records().unwrap();
    assert_eq!(
        Contact::deserialize(store.entity_of(&RecordId::new("crm", "1001")).unwrap().golden).unwrap(),
        golden[0]
    );
    let error = outcome.table("links").unwrap().records::<Contact>().unwrap_err();
    assert_eq!(error.messages()[0].text(), "`links`, row 1: missing field `name`");
}
