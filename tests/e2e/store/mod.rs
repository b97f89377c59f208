//! The entity store, through the library, the command line and HTTP.

mod commands;
mod erasure;
mod faults;
mod formats;
mod http;
mod library;
mod properties;
mod related;
mod served;
mod stewards;

use serde_json::Value;

use crate::sandbox::{Ran, Sandbox};

const RULES: &str = "
load crm from 'crm.csv' key id;
create link Same from crm a, crm b block by email, phone
match using by_email: a.email = b.email, by_phone: a.phone = b.phone;
create entity Person from Same;
insert into Golden select entity_id, resolve(name, longest), resolve(email), resolve(phone)
fuse from Person fuse by (entity_id);";

/// `b` holds `a` and `c` together.
const CRM: &str = "id,name,email,phone
a,Ada Quill,ada@example.org,
b,A. Quill,ada@example.org,555-0101
c,Ada Q.,,555-0101
d,Ben Ostrow,ben@example.org,555-0102
";

/// With the store `s`, whose entities are 1 (`a`, `b` and `c`) and 2 (`d`).
fn with_store() -> Sandbox {
    let sandbox = Sandbox::with(&[("rules.hil", RULES), ("crm.csv", CRM)]);
    sandbox.store("init s rules.hil").succeeded();
    sandbox
}

impl Sandbox {
    fn store(&self, arguments: &str) -> Ran {
        self.hil(&["store"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>())
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.store(arguments).succeeded().stdout).unwrap()
    }

    #[track_caller]
    fn refuses(&self, arguments: &str, cause: &str) {
        self.store(arguments).failed_with(cause);
    }
}

fn keys(entity: &Value) -> Vec<&str> {
    entity["members"].as_array().unwrap().iter().map(|member| member["key"].as_str().unwrap()).collect()
}
