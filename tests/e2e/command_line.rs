//! Flags, streams, exit status and files.

use crate::sandbox::Sandbox;

const PEOPLE: &str = "id,name,city\np1,Ada,Leeds\np2,Ben,York\n";

#[test]
fn a_failed_run_leaves_earlier_output_and_no_litter() {
    let rules = "load p from 'people.csv' key id; store p into 'out/a.csv'; store p into 'new/b.csv'; store p into 'people.csv/c.csv';";
    let sandbox = Sandbox::with(&[("people.csv", PEOPLE), ("out/a.csv", "earlier")]);
    assert_eq!(sandbox.run(rules).status, 1);
    assert_eq!(sandbox.read("out/a.csv"), "earlier");
    assert_eq!(sandbox.path("out").read_dir().unwrap().count(), 1);
    assert!(!sandbox.path("new").exists());
}

#[test]
fn paths_in_rules_start_at_the_rule_file_and_those_in_flags_at_the_working_directory() {
    let rules = "load p from 'people.csv' key id; insert into Keys select p._key from p; store Keys into 'keys.csv';";
    let sandbox = Sandbox::with(&[("job/rules.hil", rules), ("job/people.csv", PEOPLE), ("other.csv", "id\nq7\n")]);
    sandbox.hil(&["run", "job/rules.hil"]).succeeded();
    assert_eq!(sandbox.read("job/keys.csv"), "_key\np1\np2\n");
    sandbox.hil(&["run", "job/rules.hil", "--input", "p=other.csv", "--output", "Keys=here.json"]).succeeded();
    assert_eq!(sandbox.read("here.json"), "[\n{\"_key\":\"q7\"}\n]\n");
    assert_eq!(sandbox.read("job/keys.csv"), "_key\np1\np2\n");
}

#[test]
fn standard_input_is_read_once_for_all_its_readers() {
    let sandbox =
        Sandbox::with(&[("r.hil", "insert into Pairs select a.id, b.id as other from t a, t b where a.id < b.id")]);
    let ran = sandbox.hil_with_input(&["run", "r.hil", "--input", "t=-", "--output", "Pairs=-"], PEOPLE).succeeded();
    assert_eq!(ran.stdout, "id,other\np1,p2\n");
}

#[test]
fn a_param_is_a_value_and_never_rules() {
    let sandbox = Sandbox::with(&[("r.hil", "param who = 'x'; select $who as who")]);
    assert_eq!(sandbox.hil(&["run", "r.hil", "-p", "who=' || 1; --"]).succeeded().stdout, "who\n' || 1; --\n");
}

#[test]
fn a_wrong_call_is_status_2_and_a_wrong_name_status_1() {
    let sandbox = Sandbox::with(&[("r.hil", "param who = 'x'; select $who as who")]);
    assert_eq!(sandbox.hil(&["run"]).status, 2);
    assert_eq!(sandbox.hil(&["run", "r.hil", "-p", "who"]).status, 2);
    for flag in ["--param", "--input", "--output"] {
        assert_eq!(sandbox.hil(&["run", "r.hil", flag, "whom=y"]).status, 1, "{flag}");
    }
}

#[test]
fn the_json_summary_has_steps_and_warnings() {
    let sandbox = Sandbox::with(&[
        ("people.csv", PEOPLE),
        ("r.hil", "load p from 'people.csv'; select number(city) as n from p"),
    ]);
    let summary: serde_json::Value =
        serde_json::from_str(&sandbox.hil(&["run", "r.hil", "--json"]).succeeded().stderr).unwrap();
    assert_eq!(summary["steps"][0]["rows"], 2);
    assert_eq!(
        summary["warnings"][0]["text"],
        "2 values in `p.city` cannot be read as a number (first in row 1: 'Leeds')"
    );
}

#[test]
fn fuse_takes_sources_from_a_column_and_any_column_name() {
    let claims = "who,id,it`s; odd,n\ncrm,1,a,9\nweb,1,b,10\nweb,2,c,\n";
    let sandbox = Sandbox::with(&[("claims.csv", claims)]);
    let ran = sandbox.hil(&[
        "fuse",
        "claims.csv",
        "--by",
        "id",
        "--source",
        "who",
        "--resolve",
        "*=choose(web)",
        "--resolve",
        "n=min -- least",
    ]);
    assert_eq!(ran.succeeded().stdout, "id,it`s; odd,n\n1,b,9\n2,c,\n");
    assert_eq!(sandbox.hil(&["fuse", "claims.csv", "--by", "id", "--resolve", "n=min); dump claims; (x"]).status, 2);
}

#[test]
fn eval_scores_pairs_and_records() {
    let sandbox = Sandbox::with(&[
        ("found.csv", "entity_id,id\n1,a\n1,b\n1,c\n2,d\n"),
        ("truth.csv", "id,entity\na,x\nb,x\nc,y\nd,y\n"),
    ]);
    let expected = "          precision  recall      F1\npairwise     0.3333  0.5000  0.4000\nB-cubed      0.6667  0.7500  0.7059\n";
    assert_eq!(sandbox.hil(&["eval", "found.csv", "truth.csv"]).succeeded().stdout, expected);
}

#[test]
fn each_command_has_a_man_page() {
    let sandbox = Sandbox::with(&[]);
    sandbox.hil(&["man", "share/man1"]).succeeded();
    for (page, text) in [("hil", "dedup"), ("hil-dedup", r"\-\-ids\-from"), ("hil-store-upsert", r"\-\-snapshot")] {
        assert!(sandbox.read(&format!("share/man1/{page}.1")).contains(text), "{page}");
    }
}

#[test]
fn each_shell_is_told_of_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Sandbox::with(&[]).hil(&["completions", shell]).succeeded().stdout;
        assert!(script.contains("upsert") && script.contains("output-format"), "{shell}");
    }
}
