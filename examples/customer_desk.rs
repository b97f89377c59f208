//! A small master-data application: it looks a caller up before it makes a new customer, lets a steward correct the
//! rules, and keeps another system's copy of the golden records up to date.
//!
//! Run it with `cargo run --example customer_desk`.

use std::collections::BTreeMap;

use hil::store::{EventKind, RecordId};
use hil::{Script, Store, Table};
use serde::{Deserialize, Serialize};

const RULES: &str = "
load desk from 'desk.csv' key id;

create link Same
from desk a, desk b
block by lower(email), phone
score jaro_winkler(a.name, b.name)
match using by_email: lower(a.email) = lower(b.email),
            by_phone: a.phone = b.phone and score >= 0.8;

create entity Customer from Same;

insert into Golden
select resolve(name, vote, longest), resolve(email), resolve(phone)
fuse from Customer
fuse by (entity_id);
";

#[derive(Serialize)]
struct Contact {
    id: &'static str,
    name: &'static str,
    email: Option<&'static str>,
    phone: Option<&'static str>,
}

#[derive(Deserialize)]
struct Customer {
    name: String,
    phone: Option<String>,
}

/// Another system's copy, which follows the change feed.
#[derive(Default)]
struct Directory {
    cursor: u64,
    customers: BTreeMap<u64, Customer>,
}

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

impl Directory {
    fn catch_up(&mut self, store: &Store) -> Result<()> {
        // Only an entity's last event counts, since it may have been merged or removed since an earlier one.
        let events = store.changes(self.cursor, usize::MAX)?;
        let latest: BTreeMap<u64, EventKind> = events.iter().map(|event| (event.entity_id, event.kind)).collect();
        for (id, kind) in latest {
            match kind {
                EventKind::Merged | EventKind::Removed => self.customers.remove(&id),
                _ => self.customers.insert(id, Customer::deserialize(store.get(id)?.golden)?),
            };
        }
        self.cursor = events.last().map_or(self.cursor, |last| last.cursor);
        for (id, Customer { name, phone }) in &self.customers {
            println!("  {id}: {name}, {}", phone.as_deref().unwrap_or("no phone"));
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let known = [
        Contact { id: "1", name: "Ada Quill", email: Some("ada@example.org"), phone: None },
        Contact { id: "2", name: "A Quill", email: None, phone: Some("555-0101") },
        Contact { id: "3", name: "Ben Ostrow", email: Some("desk@example.org"), phone: None },
        Contact { id: "4", name: "Cy Marsh", email: Some("desk@example.org"), phone: Some("555-0104") },
    ];
    let (folder, rules) = (tempfile::tempdir()?, Script::parse(RULES)?);
    let (store, _) = Store::create(&folder, rules.job().input_table("desk", &Table::from_records("desk", known)?))?;
    let mut directory = Directory::default();
    println!("At first:");
    directory.catch_up(&store)?;

    let caller = Contact { id: "5", name: "Ada Quill", email: Some("ADA@example.org"), phone: Some("555-0101") };
    println!("{} calls:", caller.name);
    for found in store.search("desk", &caller)?.matches {
        println!("  she matches customer {}, {}", found.entity_id, found.reasons[0].rule);
    }
    store.upsert_records("desk", [caller])?;
    println!("Her record joins the two, and the id 2 now leads to {}:", store.get(2)?.entity_id);
    directory.catch_up(&store)?;

    println!("A steward knows that Ben and Cy only share a mailbox:");
    store.decide(&RecordId::new("desk", "3"), &RecordId::new("desk", "4"), false)?;
    directory.catch_up(&store)
}
