//! `hil serve`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::{keys, with_store};
use crate::sandbox::Sandbox;

/// Serves the store `s` until it is dropped, which kills it.
pub struct Server(pub Child, pub Client);

#[derive(Clone)]
pub struct Client(String);

impl Server {
    pub fn start(sandbox: &Sandbox, token: &str) -> Self {
        Self::with_options(sandbox, token, &[])
    }

    fn with_options(sandbox: &Sandbox, token: &str, options: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hil"));
        command
            .args(["serve", "--json", "--port", "0"])
            .args(options)
            .arg("s")
            .current_dir(sandbox.path(""))
            .env_remove("HIL_TOKEN");
        command.envs((!token.is_empty()).then_some(("HIL_TOKEN", token)));
        let (mut child, mut line) = (command.stderr(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        let url = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().expect(&line).to_owned();
        Self(child, Client(url.strip_prefix("http://").unwrap().to_owned()))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

impl Client {
    /// `headers` replace the usual ones of their names.
    pub fn send(&self, request: &str, headers: &[(&str, &str)], body: &str) -> io::Result<(u16, Value)> {
        let length = body.len().to_string();
        let usual = [
            ("Host", &*self.0),
            ("Content-Type", "application/json"),
            ("Content-Length", &length),
            ("Connection", "close"),
        ];
        let all = usual.iter().filter(|(name, _)| headers.iter().all(|(given, _)| given != name)).chain(headers);
        let head: String = all.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let (mut stream, mut answer) = (TcpStream::connect(&self.0)?, String::new());
        stream.write_all(format!("{request} HTTP/1.1\r\n{head}\r\n{body}").as_bytes())?;
        stream.read_to_string(&mut answer)?;
        let (head, body) = answer.split_once("\r\n\r\n").ok_or(io::ErrorKind::UnexpectedEof)?;
        let is_text = ["text/", "application/jsonl"].iter().any(|kind| head.contains(&format!("content-type: {kind}")));
        Ok((head[9..12].parse().unwrap(), if is_text { json!(body) } else { serde_json::from_str(body)? }))
    }

    pub fn upsert(&self, records: &Value) -> io::Result<(u16, Value)> {
        self.send("POST /api/v1/sources/crm/records", &[], &records.to_string())
    }

    pub fn ask(&self, request: &str, body: Value) -> (u16, Value) {
        self.send(request, &[], &if body.is_null() { String::new() } else { body.to_string() }).unwrap()
    }
}

/// Every field is described, and every one that is required is there.
fn assert_fits(value: &Value, schema: &Value, api: &Value) {
    let schema = schema["$ref"].as_str().map_or(schema, |path| api.pointer(&path[1..]).unwrap());
    if let Some(properties) = schema["properties"].as_object() {
        assert!(
            schema["required"].as_array().unwrap().iter().all(|name| value.get(name.as_str().unwrap()).is_some()),
            "{value}"
        );
        value.as_object().unwrap().iter().for_each(|(name, field)| assert_fits(field, &properties[name], api));
    }
    value.as_array().into_iter().flatten().for_each(|item| assert_fits(item, &schema["items"], api));
    assert!(schema["enum"].as_array().is_none_or(|names| names.contains(value)), "{value}");
}

#[test]
fn every_route_answers_as_it_is_described() {
    let sandbox = with_store();
    let server = Server::start(&sandbox, "");
    let (api, mut routes) = (server.1.ask("GET /openapi.json", Value::Null).1, 0);
    let mut call = |method: &str, route: &str, body: Value| {
        let path = route.replace("{source}", "crm").replace("{key}", "e%2F1").replace("{id}", "2");
        let path = path.replace("{column}", "name").replace("{record}", "crm:d").replace("{name}", "golden");
        let start = if route.starts_with('/') { "" } else { "/api/v1/" };
        let (status, answer) = server.1.ask(&format!("{} {start}{path}", method.to_uppercase()), body);
        assert_eq!(status, 200, "{answer}");
        let described = &api["paths"][format!("{start}{}", route.split('?').next().unwrap())][method];
        assert_fits(
            &answer,
            &described["responses"]["200"]["content"].as_object().unwrap().values().next().unwrap()["schema"],
            &api,
        );
        routes += 1;
        answer
    };
    let record =
        json!({"id": "e/1", "name": "B. Ostrow", "email": "ben@example.org", "phone": 12345678901234567890_u64});
    assert_eq!(call("post", "sources/{source}/records", record)["added"], 1);
    let entity = call("get", "sources/{source}/records/{key}", Value::Null);
    assert_eq!(
        (keys(&entity), &entity["members"][1]["record"]["phone"]),
        (vec!["d", "e/1"], &json!("12345678901234567890"))
    );
    assert_eq!(call("post", "sources/{source}/search", json!({"phone": "555-0101"}))["matches"][0]["entity_id"], 1);
    let same = json!({"left": {"source": "crm", "key": "a"}, "right": {"source": "crm", "key": "d"}, "answer": "same"});
    assert_eq!(call("post", "decisions", same)["events"][1]["into"], json!([1]));
    assert_eq!(call("get", "decisions", Value::Null)["decisions"][0]["same"], true);
    assert_eq!(call("get", "entities/{id}", Value::Null)["entity_id"], 1);
    assert_eq!(call("delete", "sources/{source}/records/{key}", Value::Null)["deleted"], 1);
    assert_eq!(call("get", "changes?after=2&limit=3", Value::Null)["cursor"], 5);
    assert_eq!(call("get", "store", Value::Null)["records"], 4);
    assert_eq!(call("post", "splits", json!({"record": "crm:c", "by": "Ines"}))["events"][0]["by"], "Ines");
    assert_eq!(
        call("post", "entities/{id}/corrections", json!({"values": {"name": "Al", "phone": null}}))["dry_run"],
        false
    );
    assert!(call("get", "tables/{name}", Value::Null).as_str().unwrap().contains("1,Al,ada@example.org,\n"));
    assert_eq!(call("delete", "entities/{id}/corrections/{column}", Value::Null)["events"][0]["trigger"], "unset");
    assert_eq!(call("post", "entities/{id}/erase", json!({}))["receipt"]["corrections"], 1);
    call("delete", "erasures/{record}", Value::Null);
    assert_eq!(call("post", "rebuild", Value::Null)["unchanged"], 1);
    assert_eq!(call("get", "verify", Value::Null)["records"], 1);
    assert!(call("get", "dump", Value::Null).as_str().unwrap().contains(r#"{"end":"#));
    assert_eq!(call("get", "/health", Value::Null)["status"], "ok");
    let metrics = call("get", "/metrics", Value::Null);
    for line in ["hil_records 1", r#"hil_http_requests_total{method="POST",route="/api/v1/splits",status="200"} 1"#] {
        assert!(metrics.as_str().unwrap().lines().any(|own| own == line), "{metrics}");
    }
    assert_eq!(
        routes,
        api["paths"].as_object().unwrap().values().map(|methods| methods.as_object().unwrap().len()).sum::<usize>()
    );
}

#[test]
fn a_refusal_has_a_status_and_a_cause() {
    let sandbox = with_store();
    let server = Server::start(&sandbox, "");
    let decision = |answer: &str| {
        json!({"left": {"source": "crm", "key": "a"}, "right": {"source": "crm", "key": "d"}, "answer": answer})
            .to_string()
    };
    let (upsert, none) = ("POST /api/v1/sources/crm/records", ("Accept", "*/*"));
    server.1.send("POST /api/v1/decisions", &[], &decision("same")).unwrap();
    for (request, header, body, expected, cause) in [
        ("GET /api/v1/store", ("Origin", "http://example.org"), "", 403, "other sites"),
        ("GET /api/v1/store", ("Origin", "null"), "", 403, "other sites"),
        ("GET /api/v1/store", ("Host", "localhost.example.org"), "", 403, "loopback"),
        (upsert, ("Content-Type", "text/plain"), r#"{"id": "e"}"#, 415, "application/json"),
        (upsert, none, r#"{"id": "#, 400, "JSON"),
        (upsert, none, r#"[{"id": "e"}, {"name": "Cy"}]"#, 400, "row 2"),
        (upsert, none, r#""crm.csv""#, 400, "not a record"),
        (upsert, none, &" ".repeat((16 << 20) + 1), 413, "16 MiB"),
        ("POST /api/v1/sources/erp/records", none, r#"{"id": "e"}"#, 404, "no source `erp`"),
        ("POST /api/v1/decisions", none, &decision("different"), 409, "crm:a and crm:d are the same"),
        ("POST /api/v1/decisions", none, &decision("maybe"), 400, "maybe"),
        ("GET /api/v1/entities/9", none, "", 404, "no entity 9"),
        ("GET /api/v1/entities/x", none, "", 400, "`x`"),
        ("GET /api/v1/changes?since=1", none, "", 400, "since"),
        ("PUT /api/v1/store", none, "", 405, "method"),
        ("GET /rules.hil", none, "", 404, "no such route"),
    ] {
        let (status, answer) = server.1.send(request, &[header], body).unwrap();
        assert!(
            status == expected && answer["errors"][0]["text"].as_str().unwrap().contains(cause),
            "{status} {answer}"
        );
    }
    let own = [("Host", "localhost:7420"), ("Origin", "http://localhost:7420")];
    assert_eq!(server.1.send("GET /api/v1/store", &own, "").unwrap().1["records"], 4);
}

#[test]
fn another_address_needs_a_token_and_then_every_request_does() {
    let sandbox = with_store();
    let refused = sandbox.hil(&["serve", "s", "--bind", "0.0.0.0"]);
    assert!(refused.status == 1 && refused.stderr.contains("HIL_TOKEN"), "{refused:?}");
    let server = Server::start(&sandbox, "open-sesame");
    let status = |given| {
        server.1.send("GET /api/v1/store", &[("Authorization", given), ("Host", "hil.example.org")], "").unwrap().0
    };
    assert_eq!(["", "Bearer open", "open-sesame", "Bearer open-sesame"].map(status), [401, 401, 401, 200]);
}

#[test]
fn records_come_as_csv_too_and_the_query_says_how_to_take_them() {
    let sandbox = with_store();
    let server = Server::start(&sandbox, "");
    let post = |route: &str, csv: &str| {
        server
            .1
            .send(&format!("POST /api/v1/sources/crm/{route}"), &[("Content-Type", "text/csv; charset=utf-8")], csv)
            .unwrap()
    };
    let csv = "\u{feff}id;name;email;phone\r\ne;Cy Lund;cy@example.org;\r\n";
    assert_eq!(post("records?snapshot=true", csv).0, 400);
    assert_eq!(post("records?snapshot=true&force=true&dry_run=true", csv).1["deleted"], 4);
    assert_eq!(post("records?by=loader", csv).1["events"][0]["by"], "loader");
    assert_eq!(post("search", "email\ncy@example.org\n").1["matches"][0]["entity_id"], 3);
    let (status, refusal) = post("records", "id,name\nf,\"open\n");
    assert!(status == 400 && refusal["errors"][0]["text"].as_str().unwrap().starts_with("the request"), "{refusal}");
    let stale = json!({"left": "crm:e", "right": "crm:a", "answer": "same"});
    assert_eq!(
        ["2", "3"].map(|cursor| server.1.ask(&format!("POST /api/v1/decisions?seen_at={cursor}"), stale.clone()).0),
        [409, 200]
    );
}

#[test]
fn a_named_token_has_a_role_and_signs_its_changes() {
    let sandbox = with_store();
    sandbox.write("tokens.csv", "Name,Role,Token\nRita,read-only,r-1\nInes,Steward,s-2\nOmar,admin,a-3\n");
    let server = Server::with_options(&sandbox, "", &["--tokens", "tokens.csv"]);
    let ask = |token: &str, request: &str, body: &Value| {
        server.1.send(request, &[("Authorization", &format!("Bearer {token}"))], &body.to_string()).unwrap()
    };
    for (request, body, expected) in [
        ("GET /health", json!({}), [200, 200, 200, 200]),
        ("GET /metrics", json!({}), [401, 200, 200, 200]),
        ("POST /api/v1/sources/crm/search", json!({"phone": "1"}), [401, 200, 200, 200]),
        (
            "POST /api/v1/decisions",
            json!({"left": "crm:a", "right": "crm:d", "answer": "same", "by": "Mallory"}),
            [401, 403, 200, 200],
        ),
        ("POST /api/v1/entities/1/corrections?by=Mallory", json!({"values": {"name": "Al"}}), [401, 403, 200, 200]),
        ("POST /review/undo", json!({"pairs": [], "same": true}), [401, 403, 200, 200]),
        ("POST /api/v1/sources/crm/records", json!({"id": "e"}), [401, 403, 403, 200]),
        ("POST /api/v1/entities/crm:e/erase", json!({}), [401, 403, 403, 200]),
        ("GET /api/v1/dump", json!({}), [401, 403, 403, 200]),
    ] {
        assert_eq!(["", "r-1", "s-2", "a-3"].map(|token| ask(token, request, &body).0), expected, "{request}");
    }
    let entity = sandbox.json("get s 1");
    assert_eq!([&entity["decisions"][0]["by"], &entity["corrections"][0]["by"]], ["Ines", "Omar"]);
    for (file, cause) in [
        ("name,role,token\nAl,boss,t\n", "row 1: a role is"),
        ("name,role,token\nAl,admin,t\nBo,admin,t\n", "another's too"),
        ("Al,admin,t\n", "not a file of tokens"),
    ] {
        sandbox.write("tokens.csv", file);
        sandbox.hil(&["serve", "s", "--tokens", "tokens.csv"]).failed_with(cause);
    }
}

#[test]
fn eight_clients_at_once_lose_nothing() {
    const EACH: usize = 15;
    let sandbox = with_store();
    let server = Server::start(&sandbox, "");
    std::thread::scope(|scope| {
        for (client, own) in std::iter::repeat_n(&server.1, 8).zip(0..) {
            scope.spawn(move || {
                for number in 0..EACH {
                    let record = json!({"id": format!("{own}-{number}"), "email": format!("{number}@example.org")});
                    assert_eq!(client.upsert(&record).unwrap().1["added"], 1);
                    let (_, found) = client.ask("POST /api/v1/sources/crm/search", record.clone());
                    assert!(
                        found["matches"][0]["reasons"]
                            .as_array()
                            .unwrap()
                            .iter()
                            .any(|reason| reason["key"] == record["id"])
                    );
                }
            });
        }
    });
    drop(server);
    sandbox.store("verify s").succeeded();
    let status = sandbox.json("status s");
    assert_eq!([&status["records"], &status["entities"], &status["cursor"]], [4 + 8 * EACH, 2 + EACH, 2 + 8 * EACH]);
}
