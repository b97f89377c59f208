//! Questions, answers and audits.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::dedup::{customers, dedup};
use crate::invented::{Inventor, PERSON, table};
use crate::sandbox::{Sandbox, csv_rows};

const HEADER: &str = "left_source,left_key,right_source,right_key,same\n";

type Pair = [String; 2];

fn rows(sandbox: &Sandbox, name: &str) -> Vec<Vec<String>> {
    csv_rows(&sandbox.read(&format!("hil-out/{name}.csv"))).split_off(1)
}

fn pair(row: &[String]) -> Pair {
    let mut names = [0, 2].map(|end| format!("{}:{}", row[end], row[end + 1]));
    names.sort();
    names
}

/// By `source:key`.
fn entities(sandbox: &Sandbox) -> BTreeMap<String, String> {
    rows(sandbox, "clusters").into_iter().map(|row| (format!("{}:{}", row[1], row[2]), row[0].clone())).collect()
}

fn pairs_within(entities: &BTreeMap<String, String>) -> BTreeSet<Pair> {
    let all = entities.iter().flat_map(|a| entities.iter().map(move |b| (a, b)));
    all.filter(|(a, b)| a.0 < b.0 && a.1 == b.1).map(|(a, b)| [a.0.clone(), b.0.clone()]).collect()
}

fn true_pairs(sandbox: &Sandbox) -> BTreeSet<Pair> {
    let truth = csv_rows(&sandbox.read("truth.csv")).into_iter().skip(1);
    pairs_within(&truth.map(|row| (row[0].clone(), row[1].clone())).collect())
}

fn append(sandbox: &Sandbox, name: &str, lines: &str) {
    sandbox.write(name, sandbox.read(name) + lines);
}

fn answer_questions(sandbox: &Sandbox, count: usize, is_same: impl Fn(&Pair) -> bool) {
    let answers = rows(sandbox, "questions").into_iter().take(count);
    let lines: String = answers.map(|row| format!("{},{}\n", row[..4].join(","), is_same(&pair(&row)))).collect();
    append(sandbox, "hil-out/decisions.csv", &lines);
}

#[test]
fn questions_include_links_and_never_repeat_an_answer() {
    let sandbox = customers();
    sandbox.command("dedup crm.csv billing.csv").succeeded();
    let truth = true_pairs(&sandbox);
    let pairs = |name: &str| rows(&sandbox, name).iter().map(|row| pair(row)).collect::<BTreeSet<_>>();
    let header = |name: &str| sandbox.read(&format!("hil-out/{name}.csv")).lines().next().map(str::to_owned);
    assert_eq!(header("questions"), header("links"));
    assert!(!pairs("questions").is_disjoint(&pairs("links")) && !pairs("questions").is_subset(&pairs("links")));

    answer_questions(&sandbox, 30, |pair| truth.contains(pair));
    for command in ["run hil-out/rules.hil", "dedup crm.csv billing.csv"] {
        sandbox.command(command).succeeded();
        assert!(pairs("questions").len() >= 50 && pairs("questions").is_disjoint(&pairs("decisions")), "{command}");
    }
    let learned = ["questions.csv", "report.html"].map(|name| sandbox.read(&format!("hil-out/{name}")));
    sandbox.command("run hil-out/rules.hil --report hil-out/report.html").succeeded();
    assert_eq!(["questions.csv", "report.html"].map(|name| sandbox.read(&format!("hil-out/{name}"))), learned);
    assert!(sandbox.read("hil-out/rules.hil").contains("and 30 answers"));
}

#[test]
fn no_answers_to_the_first_questions_can_contradict_each_other() {
    for seed in 0..2 {
        let (sandbox, inventor) = (customers(), std::cell::RefCell::new(Inventor::new(seed)));
        for _ in 0..3 {
            sandbox.command("dedup crm.csv billing.csv").succeeded();
            answer_questions(&sandbox, 50, |_| inventor.borrow_mut().number(0..4) > 0);
        }
        sandbox.command("dedup crm.csv billing.csv").succeeded();
    }
}

/// Each article is listed twice in one colour, and once in another. Only a steward can say whether that is one product.
#[test]
fn a_few_answers_say_what_the_same_means() {
    let mut inventor = Inventor::new(7);
    let mut listed = Vec::new();
    for article in 0..150 {
        let (name, model) = (format!("{} {}", inventor.name(), inventor.name()), format!("kd{}", 1000 + 37 * article));
        let [title, mistyped] = [name.clone(), inventor.mistyped(&name)].map(|name| format!("{name} {model}"));
        let (one, other) = (inventor.one_of("red green blue"), inventor.one_of("black white grey"));
        let offers = [(title.clone(), one), (mistyped, one), (title, other)];
        listed.extend(
            offers.iter().zip(["a", "b", "c"]).map(|((title, colour), key)| format!("{article}{key},{title},{colour}")),
        );
    }
    let article = |name: &str| name[..name.len() - 1].to_owned();
    for minds_colour in [true, false] {
        let is_same =
            |[a, b]: &Pair| article(a) == article(b) && !(minds_colour && (a.ends_with('c') || b.ends_with('c')));
        let (sandbox, _) = dedup(&table("id,title,colour", &listed));
        for _ in 0..2 {
            answer_questions(&sandbox, 20, is_same);
            sandbox.command("dedup in.csv").succeeded();
        }
        let (found, wanted) = (pairs_within(&entities(&sandbox)), if minds_colour { 150.0 } else { 450.0 });
        let f1 = 2.0 * found.iter().filter(|pair| is_same(pair)).count() as f64 / (found.len() as f64 + wanted);
        assert!(f1 > 0.95, "{minds_colour}: {f1}");
    }
}

#[test]
fn answers_overrule_a_check() {
    let mut inventor = Inventor::new(3);
    let mut listed = Vec::new();
    for article in 0..80 {
        let title = format!("{} {} {} coffee", inventor.name(), inventor.name(), inventor.name());
        listed.extend(
            [("a", "500 g"), ("b", "500g"), ("c", "1 kg")].map(|(key, size)| format!("{article}{key},{title} {size}")),
        );
    }
    let (sandbox, _) = dedup(&table("id,product", &listed));
    assert!(rows(&sandbox, "golden").len() >= 160);
    for _ in 0..2 {
        answer_questions(&sandbox, 20, |[a, b]| a[..a.len() - 1] == b[..b.len() - 1]);
        sandbox.command("dedup in.csv").succeeded();
    }
    assert!(sandbox.read("hil-out/rules.hil").contains("overrule"));
    assert_eq!(rows(&sandbox, "golden").len(), 80);
}

#[test]
fn same_unites_two_whole_entities_and_different_cuts_one_in_two() {
    let sandbox = customers();
    sandbox.command("dedup crm.csv billing.csv").succeeded();
    let (before, mut inventor) = (entities(&sandbox), Inventor::new(1));
    let (names, merged) = (before.keys().collect::<Vec<_>>(), pairs_within(&before));
    let decide = |[a, b]: &Pair, same: bool| {
        sandbox.write(
            "hil-out/decisions.csv",
            format!("{HEADER}{},{},{same}\n", a.replace(':', ","), b.replace(':', ",")),
        );
        sandbox.command("run hil-out/rules.hil").succeeded();
        entities(&sandbox)
    };
    for _ in 0..4 {
        let pair = [0, 1].map(|_| names[inventor.number(0..names.len())].clone());
        let unite = |id: &String| if *id == before[&pair[0]] { before[&pair[1]].clone() } else { id.clone() };
        let united = before.iter().map(|(name, id)| (name.clone(), unite(id))).collect();
        assert_eq!(pairs_within(&decide(&pair, true)), pairs_within(&united), "{pair:?}");

        let pair = merged.iter().nth(inventor.number(0..merged.len())).unwrap();
        let after = decide(pair, false);
        let count = |entities: &BTreeMap<String, String>| entities.values().collect::<BTreeSet<_>>().len();
        assert!(after[&pair[0]] != after[&pair[1]] && pairs_within(&after).is_subset(&merged), "{pair:?}");
        assert_eq!(count(&after), count(&before) + 1, "{pair:?}");
    }
}

#[test]
fn answers_on_a_file_without_a_key_outlast_new_rows_but_not_changed_ones() {
    let mut inventor = Inventor::new(2);
    let (sandbox, _) = dedup(&table(PERSON, &inventor.rows(30, 5, Inventor::person)));
    append(&sandbox, "hil-out/decisions.csv", "in,7,in,8,yes\n");
    for command in ["run hil-out/rules.hil", "dedup in.csv", "dedup in.csv"] {
        append(&sandbox, "in.csv", &format!("{}\n", inventor.person()));
        sandbox.command(command).succeeded();
        assert_eq!(entities(&sandbox)["in:7"], entities(&sandbox)["in:8"], "{command}");
    }
    let text = sandbox.read("in.csv");
    sandbox.write("in.csv", text.replacen('\n', &format!("\n{}\n", inventor.person()), 1));
    sandbox.command("dedup in.csv").failed_with("has changed since these");
}

#[test]
fn the_terminal_the_table_and_the_report_have_one_count_of_doubtful_pairs() {
    let sandbox = customers();
    let learned = sandbox.command("dedup crm.csv billing.csv").succeeded().stderr;
    let (count, run) = (rows(&sandbox, "review").len(), sandbox.command("run hil-out/rules.hil").succeeded().stderr);
    let (words, report) = (format!("{count} doubtful pairs"), sandbox.read("hil-out/report.html"));
    assert!(learned.contains(&words) && report.contains(&words) && run.contains(&format!("{count} pairs to review")));
    let compared = learned.lines().find(|line| line.trim().starts_with("compared")).unwrap();
    assert!(compared.contains("Surname (part of name)"), "{compared}");
    assert!(report.contains(r#"Surname</th><td class="quiet">compared: part of name"#));
}

fn audit(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.command("audit hil-out --json").succeeded().stdout).unwrap()
}

fn answer_audit(sandbox: &Sandbox, answer: impl Fn(&[String]) -> &'static str) {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for (place, mut row) in csv_rows(&sandbox.read("hil-out/audit.csv")).into_iter().enumerate() {
        row[4] = if place == 0 { row[4].clone() } else { answer(&row).to_owned() };
        writer.write_record(row).unwrap();
    }
    sandbox.write("hil-out/audit.csv", writer.into_inner().unwrap());
}

#[test]
fn an_audit_brackets_the_true_precision_and_recall() {
    for (command, is_across) in
        [("dedup crm.csv billing.csv --threshold 0.99", false), ("link crm.csv billing.csv", true)]
    {
        let sandbox = customers();
        sandbox.command(command).succeeded();
        assert!(sandbox.read("hil-out/report.html").contains("This result is unchecked"));
        sandbox.command("audit hil-out --size 150").succeeded();
        let sample = rows(&sandbox, "audit");
        assert_eq!(sample.iter().map(|row| pair(row)).collect::<BTreeSet<_>>().len(), 150);
        assert!(sample.iter().all(|row| row[4].is_empty() && (row[0] != row[2] || !is_across)));
        assert_eq!(audit(&sandbox)["recall"], serde_json::json!({"estimate": null, "low": 0.0, "high": 1.0}));

        let counts = |pair: &Pair| !is_across || pair[0][..3] != pair[1][..3];
        let [truth, found] = [true_pairs(&sandbox), pairs_within(&entities(&sandbox))]
            .map(|pairs| pairs.into_iter().filter(counts).collect::<BTreeSet<_>>());
        // An interval misses on one sample in twenty, so several are drawn.
        let (right, mut misses) = (found.intersection(&truth).count() as f64, Vec::new());
        for _ in 0..4 {
            sandbox.command("audit hil-out --size 150").succeeded();
            answer_audit(&sandbox, |row| if truth.contains(&pair(row)) { "Yes" } else { "no" });
            let said = audit(&sandbox);
            for (name, all) in [("precision", &found), ("recall", &truth)] {
                let [low, high] = ["low", "high"].map(|end| said[name][end].as_f64().unwrap());
                assert!(high - low < 0.3, "{command}: {name}: {said}");
                misses.extend((!(low..=high).contains(&(right / all.len() as f64))).then(|| format!("{name}: {said}")));
            }
        }
        assert!(misses.len() <= 1, "{command}: {misses:?}");
        sandbox.command(command).succeeded();
        assert!(sandbox.read("hil-out/report.html").contains("of the merged pairs are right"));
    }
}

#[test]
fn an_audit_keeps_its_answers_and_knows_its_limits() {
    let sandbox = customers();
    sandbox.command("dedup crm.csv billing.csv").succeeded();
    sandbox.command("audit hil-out").failed_with("hil-out has no audit.csv");
    for size in [1, 2, 29, 30] {
        sandbox.command(&format!("audit hil-out --size {size}")).succeeded();
        assert_eq!(rows(&sandbox, "audit").len(), size);
        assert!(rows(&sandbox, "audit").iter().filter(|row| row[7] == "1").count() >= size / 2 || size == 30);
    }
    assert!(!sandbox.path("hil-out/audit-1.csv").exists());
    answer_audit(&sandbox, |row| if row[7].as_str() <= row[9].split('/').nth(1).unwrap() { "yes" } else { "" });
    let said = audit(&sandbox);
    assert_eq!((&said["precision"]["estimate"], &said["recall"]["low"]), (&1.0.into(), &0.0.into()));

    let answered = sandbox.read("hil-out/audit.csv");
    for (text, cause) in [
        (answered.replacen(",yes,", ",maybe,", 1), "has 'maybe' under `same`"),
        (
            answered.lines().filter(|line| csv_rows(line)[0][7] != "1").map(|line| format!("{line}\n")).collect(),
            "are missing",
        ),
        (answered.replacen("stratum,", "group,", 1), "there is no column `stratum`"),
    ] {
        sandbox.write("hil-out/audit.csv", text);
        sandbox.command("audit hil-out").failed_with(cause);
    }
    sandbox.write("hil-out/audit.csv", &answered);

    sandbox.command("dedup crm.csv billing.csv --threshold 0.999").succeeded();
    assert!(sandbox.read("hil-out/report.html").contains("This result is unchecked"));
    let said = audit(&sandbox);
    assert_eq!((&said["precision"]["low"], &said["earlier"]["precision"]["estimate"]), (&0.0.into(), &1.0.into()));
    sandbox.command("audit hil-out --size 30").succeeded();
    assert_eq!(sandbox.read("hil-out/audit-1.csv"), answered);
}

#[test]
fn eval_takes_labelled_pairs_and_does_not_flatter_a_partial_truth() {
    let sandbox = Sandbox::with(&[
        ("clusters.csv", "entity_id,_source,_key\n1,s,a\n1,s,b\n1,s,c\n2,s,d\n3,s,e\n"),
        ("pairs.csv", &format!("{HEADER}s,a,s,b,yes\ns,c,s,a,no\ns,d,s,e,yes\ns,a,s,d,no\ns,b,s,c,\n")),
        ("matches.csv", "left_key,right_key\na,b\n"),
        ("partial.csv", "id,entity\na,1\nb,1\n"),
        ("both.csv", &format!("{HEADER}s,a,s,b,yes\ns,b,s,a,no\n")),
    ]);
    for (truth, precision, recall) in [("pairs", 0.5, 0.5), ("matches", 1.0 / 3.0, 1.0), ("partial", 1.0 / 3.0, 1.0)] {
        let said = sandbox.command(&format!("eval clusters.csv {truth}.csv --json")).succeeded().stdout;
        let said: Value = serde_json::from_str(&said).unwrap();
        assert_eq!(
            (&said["pairwise"]["precision"], &said["pairwise"]["recall"]),
            (&precision.into(), &recall.into()),
            "{truth}"
        );
    }
    sandbox.command("eval clusters.csv both.csv").failed_with("row 2 contradicts an earlier one");
}

#[test]
fn explain_shows_where_long_values_differ() {
    let title = |size: &str| {
        format!(
            "Stainless steel kettle with a cordless base and a filter that holds {size} litres and comes in a gift box with two cups"
        )
    };
    let (sandbox, _) = dedup(&format!("id,title\n1,{}\n2,{}\n", title("seventeen"), title("twelve")));
    let text = sandbox.command("explain hil-out/rules.hil 1 2").succeeded().stdout;
    let line = text.lines().find(|line| line.trim().starts_with("title")).unwrap();
    assert!(
        line.contains("holds seventeen litres") && line.contains("holds twelve litres") && line.len() < 120,
        "{text}"
    );
}
