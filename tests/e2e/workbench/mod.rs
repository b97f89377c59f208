//! The steward's commands. The pages are driven in a browser by `tests/browser/`.

mod explain;
mod folders;
mod lsp;
mod rules;

use serde_json::Value;

use crate::sandbox::Sandbox;

/// 1, 2 and 3 are a chain. 4 and 6 are father and son, and 5 is linked to both. 7 and 8 share no key.
const PEOPLE: &str = "id,name,email,phone,born
1,Ada Quill,ada@example.org,,1984
2,Ada Quil,ada@example.org,555-0101,
3,A. Quill,,555-0101,1984
4,Tom Penford,tom@example.org,555-0102,1958
5,Tom Penford,tom@example.org,555-0103,
6,Tom Penford,,555-0103,1989
7,Ida Brandt,ida@example.org,,1990
8,Ida Brandt,,555-0104,1990
";

const RULES: &str = "param out = 'out';
load crm from 'crm.csv' key id;
load decided from 'decisions.csv';
create link Same
from crm a, crm b
block by email, phone
match using by_email: a.email = b.email, by_phone: a.phone = b.phone
check a.born = b.born;
create entity Person from Same decisions decided;
insert into Golden select entity_id, resolve(name, longest), resolve(born) fuse from Person fuse by (entity_id);
store Golden into $out || '/golden.csv';
store (select entity_id, _source, _key, name from Person) into $out || '/clusters.csv';
";

const NO_DECISIONS: &str = "left_source,left_key,right_source,right_key,same\n";

fn with_people() -> Sandbox {
    Sandbox::with(&[("crm.csv", PEOPLE), ("rules.hil", RULES), ("decisions.csv", NO_DECISIONS)])
}

impl Sandbox {
    #[track_caller]
    fn printed(&self, line: &str) -> String {
        self.command(line).succeeded().stdout
    }

    #[track_caller]
    fn answer(&self, line: &str) -> Value {
        serde_json::from_str(&self.printed(&format!("{line} --json"))).unwrap()
    }

    fn edit(&self, old: &str, new: &str) {
        assert!(self.read("rules.hil").contains(old));
        self.write("rules.hil", self.read("rules.hil").replace(old, new));
    }
}
