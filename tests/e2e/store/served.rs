//! The commands, and the library, on a store that is being served.

use hil::Store;
use serde_json::json;

use super::http::Server;
use super::{RULES, with_store};
use crate::sandbox::Sandbox;

#[test]
fn every_command_gives_what_it_gives_without_a_server() {
    let large: String = (0..1_100).map(|number| format!("n{number},N,{}@example.org,\n", number / 2)).collect();
    let commands = [
        "status s",
        "upsert s crm new.csv",
        "upsert s crm large.csv",
        "search s crm phone=555-0101",
        "delete s crm b",
        "decide s same crm:a crm:n7",
        "set s 1 name=Al",
        "rebuild s",
        "rebuild s later.hil",
        "split s crm:e",
        "verify s",
        "export s -o out",
        "dump s dump.jsonl",
        "get s 9999",
    ];
    let [alone, served] = [false, true].map(|is_served| {
        let sandbox = with_store();
        sandbox.write("new.csv", "id,name,email,phone\ne,Ben,ben@example.org,555-0101\n");
        sandbox.write("large.csv", format!("id,name,email,phone\n{large}"));
        sandbox.write("later.hil", RULES.replace("resolve(phone)", "resolve(phone) as mobile"));
        let server = is_served.then(|| Server::start(&sandbox, "secret"));
        let told = commands.map(|command| sandbox.store(command)).map(|ran| (ran.status, ran.stdout));
        if let Some(Server(_, client)) = &server {
            let (_, entity) =
                client.send("GET /api/v1/entities/crm:a", &[("Authorization", "Bearer secret")], "").unwrap();
            assert!(entity["golden"].get("mobile").is_some(), "{entity}");
            sandbox.hil(&["serve", "s", "--port", "0"]).failed_with("it is being served already");
        }
        drop(server);
        sandbox.store("restore dump.jsonl t").succeeded();
        for command in ["verify s", "verify t"] {
            sandbox.store(command).succeeded();
        }
        (told, sandbox.read("out/golden.csv"))
    });
    assert_eq!(alone, served);
    assert_eq!(alone.0.iter().filter(|(status, _)| *status != 0).count(), 1);
}

#[test]
fn a_guest_needs_the_secret_in_the_folder() {
    let sandbox = with_store();
    let _server = Server::start(&sandbox, "");
    let mut invitation: serde_json::Value = serde_json::from_str(&sandbox.read("s/server.json")).unwrap();
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&sandbox.path("s/server.json").metadata().unwrap()) & 0o077, 0);
    invitation["secret"] = json!("0".repeat(64));
    sandbox.write("s/server.json", invitation.to_string());
    assert_eq!(sandbox.store("status s").status, 1);
}

/// A writer that has been stopped until it is told to go on.
struct Held(Vec<u8>, Option<(std::sync::mpsc::Sender<()>, std::sync::mpsc::Receiver<()>)>);

impl std::io::Write for Held {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if let Some((has_started, may_go_on)) = self.1.take() {
            has_started.send(()).unwrap();
            may_go_on.recv().unwrap();
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_dump_is_of_one_moment_and_holds_nothing_up() {
    let rows: String =
        (0..2_000).map(|number| format!("{number},A long enough name,{number}@example.org,\n")).collect();
    let sandbox = Sandbox::with(&[("rules.hil", RULES), ("crm.csv", &format!("id,name,email,phone\n{rows}"))]);
    sandbox.store("init s rules.hil").succeeded();
    let (before, server) = (sandbox.store("dump s -").succeeded().stdout, Server::start(&sandbox, ""));
    let ((has_started, started), (go_on, may_go_on)) = (std::sync::mpsc::channel(), std::sync::mpsc::channel());
    let (store, mut held) = (Store::open(sandbox.path("s")).unwrap(), Held(Vec::new(), Some((has_started, may_go_on))));
    std::thread::scope(|scope| {
        scope.spawn(|| store.dump_to(&mut held).unwrap());
        started.recv().unwrap();
        assert_eq!(server.1.upsert(&json!({"id": "new", "email": "7@example.org"})).unwrap().1["added"], 1);
        for command in ["set s 5 name=Al", "rebuild s"] {
            sandbox.store(command).succeeded();
        }
        go_on.send(()).unwrap();
    });
    assert!(held.0 == before.as_bytes());
}

#[test]
fn single_upserts_keep_the_disk_in_proportion() {
    let sandbox = with_store();
    let store = Store::open(sandbox.path("s")).unwrap();
    for number in 0..600 {
        store.upsert_records("crm", [json!({"id": number % 20, "name": format!("{number:>4000}")})]).unwrap();
    }
    let files =
        walkdir::WalkDir::new(sandbox.path("s")).into_iter().map(|file| file.unwrap().metadata().unwrap().len());
    assert!(files.sum::<u64>() < 8 << 20);
    assert_eq!(store.verify().unwrap().records, 24);
}
