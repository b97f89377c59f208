//! `hil lsp`, as an editor talks to it.

use std::io::{BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use super::with_people;
use crate::sandbox::Sandbox;

struct Editor {
    server: Child,
    answers: BufReader<ChildStdout>,
    document: Value,
    _sandbox: Sandbox,
}

impl Editor {
    fn open(sandbox: Sandbox, text: &str) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hil"));
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let uri = format!("file://{}", sandbox.path("my%20rules.hil").display());
        let answers = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Self { server, answers, document: json!({"uri": uri}), _sandbox: sandbox };
        editor.ask("initialize", json!({"capabilities": {}}));
        editor.tell("initialized", json!({}));
        editor.tell(
            "textDocument/didOpen",
            json!({"textDocument": {"uri": uri, "languageId": "hil", "version": 1, "text": text}}),
        );
        editor
    }

    fn send(&mut self, message: Message) {
        let input = self.server.stdin.as_mut().unwrap();
        message.write(input).and_then(|()| input.flush()).unwrap();
    }

    fn tell(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.to_owned(), params).into());
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(Request::new(1.into(), method.to_owned(), params).into());
        loop {
            if let Message::Response(response) = Message::read(&mut self.answers).unwrap().unwrap() {
                return response.result.unwrap_or_default();
            }
        }
    }

    fn at(&mut self, method: &str, line: u32, character: u32) -> Value {
        let params = json!({"textDocument": self.document, "position": {"line": line, "character": character}});
        self.ask(&format!("textDocument/{method}"), params)
    }

    fn diagnostics(&mut self) -> Value {
        match Message::read(&mut self.answers).unwrap().unwrap() {
            Message::Notification(told) => told.params["diagnostics"].clone(),
            other => panic!("{other:?}"),
        }
    }

    fn change(&mut self, text: &str) {
        let document = json!({"uri": self.document["uri"], "version": 2});
        self.tell("textDocument/didChange", json!({"textDocument": document, "contentChanges": [{"text": text}]}));
    }

    fn close(mut self) {
        self.ask("shutdown", Value::Null);
        self.tell("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

const LOAD: &str = "load crm from 'crm.csv' key id; define tidy(x) = lower(x);\n";

#[test]
fn it_marks_mistakes_by_utf16_positions_and_clears_them() {
    let mut editor = Editor::open(with_people(), &format!("{LOAD}select '𝄞' as a, c.emial from crm c"));
    let found = editor.diagnostics();
    assert_eq!(found[0]["range"], json!({"start": {"line": 1, "character": 20}, "end": {"line": 1, "character": 25}}));
    assert_eq!(found[0]["message"], "`crm` has no column `emial`\ndid you mean `email`?");
    editor.change(&format!("{LOAD}select c.email from crm c"));
    assert_eq!(editor.diagnostics(), json!([]));
    editor.close();
}

#[test]
fn it_counts_lines_with_any_line_end() {
    for end in ["\n", "\r\n", "\r"] {
        let mut editor =
            Editor::open(with_people(), &format!("{LOAD}\nselect c.emial, c.name from crm c").replace('\n', end));
        assert_eq!(editor.diagnostics()[0]["range"]["start"], json!({"line": 2, "character": 9}), "{end:?}");
        assert!(editor.at("hover", 2, 19).to_string().contains("crm.name: text"), "{end:?}");
        editor.close();
    }
}

#[test]
fn it_completes_explains_and_formats() {
    let mut editor = Editor::open(with_people(), &format!("{LOAD}select soundex(tidy(c.name)), c. from crm c"));
    let labels = |items: Value| {
        items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(labels(editor.at("completion", 1, 32)), ["id", "name", "email", "phone", "born", "_source", "_key"]);
    let anywhere = editor.at("completion", 1, 9);
    assert!(
        ["email", "tidy", "jaro_winkler", "crm", "where"]
            .iter()
            .all(|label| labels(anywhere.clone()).contains(&label.to_string()))
    );
    let functions = anywhere.as_array().unwrap().iter().filter(|item| item["kind"] == 3);
    assert_eq!(labels(functions.filter(|item| item["documentation"].is_null()).cloned().collect()), [""; 0]);
    for (character, text) in
        [(9, "`soundex(x)`"), (16, "tidy(x) = lower(x)"), (23, "crm.name: text"), (39, "phone: text")]
    {
        let hover = editor.at("hover", 1, character);
        assert!(hover["contents"]["value"].as_str().unwrap().contains(text), "{hover}");
    }
    assert_eq!(editor.at("hover", 99, 99), Value::Null);

    editor.change("DUMP   crm");
    let edits = editor.ask(
        "textDocument/formatting",
        json!({"textDocument": editor.document, "options": {"tabSize": 2, "insertSpaces": true}}),
    );
    assert_eq!(edits[0]["newText"], "dump crm\n");
    editor.close();
}

#[test]
fn it_reads_no_standard_input_asks_no_server_and_runs_no_command() {
    let sandbox = with_people();
    let witness = sandbox.path("ran");
    let mut editor = Editor::open(sandbox, "load t from '-'; select t.anything from t;");
    assert_eq!(editor.diagnostics(), json!([]));
    // Asking the metastore would fail, since none is named.
    editor.change("store (select 1 as n) into 'hive://t';");
    assert_eq!(editor.diagnostics(), json!([]));
    editor.change(&format!("@pig{{\n%declare x `touch {}`\n}}", witness.display()));
    assert_eq!((editor.diagnostics(), witness.exists()), (json!([]), false));
    editor.close();
}
