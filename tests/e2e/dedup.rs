//! `hil dedup` and `hil link`.

use std::collections::BTreeMap;

use crate::sandbox::{Sandbox, csv_rows, repository};

const TABLES: [&str; 7] = ["golden", "clusters", "links", "review", "lineage", "questions", "values"];

const FAMILY: &str = "id,first_name,last_name,born,street,city,phone,updated\n\
    1,Ada,Quill,1984-03-19,7 Mill Lane,Leeds,0113 496 0001,2020-01-05\n\
    2,Ada,Quil,1984-03-19,12 Dock Road,Hull,0113 496 0001,2024-06-01\n\
    3,Ida,Brandt,1990-07-22,3 Elm Street,York,01904 496002,2021-02-02\n\
    4,Otto,Brandt,1990-07-22,3 Elm Street,York,01904 496002,2021-02-02\n\
    5,Otto,Brandt,1961-11-30,3 Elm Street,York,01904 496002,2021-02-02\n\
    6,Ben,Ostrow,1975-01-14,9 Kiln Way,Bath,01225 496003,2022-03-03\n\
    7,BEN,OSTROW,1975-01-14,9 Kiln Way,Bath,N/A,2023-03-03\n";

pub fn customers() -> Sandbox {
    let read = |name: &str| std::fs::read_to_string(repository().join("rules/customers").join(name)).unwrap();
    Sandbox::with(&[
        ("crm.csv", &read("crm.csv")),
        ("billing.csv", &read("billing.csv")),
        ("truth.csv", &read("truth.csv")),
    ])
}

/// Rows of `id, name, email, phone, born, street, town, postcode, modified`.
fn different_people(count: usize) -> Vec<Vec<String>> {
    let sandbox = customers();
    let [crm, truth] = ["crm.csv", "truth.csv"].map(|name| csv_rows(&sandbox.read(name)).into_iter().skip(1));
    let people: BTreeMap<_, _> = truth.map(|row| row[1].clone()).zip(crm).collect();
    let step = people.len() / count;
    people.into_values().step_by(step).take(count).collect()
}

/// The keys of each entity that has several.
pub fn groups(sandbox: &Sandbox) -> Vec<String> {
    let mut members: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for row in csv_rows(&sandbox.read("hil-out/clusters.csv")).into_iter().skip(1) {
        members.entry(row[0].clone()).or_default().push(row[2].clone());
    }
    members.into_values().filter(|keys| keys.len() > 1).map(|keys| keys.join(" ")).collect()
}

pub fn dedup(text: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::with(&[("in.csv", text)]);
    let stderr = sandbox.hil(&["dedup", "in.csv"]).succeeded().stderr;
    (sandbox, stderr)
}

fn tables(sandbox: &Sandbox, folder: &str) -> [String; 7] {
    TABLES.map(|name| sandbox.read(&format!("{folder}/{name}.csv")))
}

#[test]
fn sources_with_different_columns_are_mapped_and_resolved() {
    let sandbox = customers();
    let summary = sandbox.hil(&["dedup", "crm.csv", "billing.csv"]).succeeded().stderr;
    assert!(
        summary.contains("578 records")
            && summary.contains("born (birth date)")
            && summary.contains("modified (timestamp)"),
        "{summary}"
    );
    let rules = sandbox.read("hil-out/rules.hil");
    assert!(
        rules.contains("join([r.Forename, r.Surname], ' ') as name") && rules.contains("r.Mobile as phone"),
        "{rules}"
    );
    let scores = sandbox.hil(&["eval", "--json", "hil-out/clusters.csv", "truth.csv"]).succeeded().stdout;
    let scores: serde_json::Value = serde_json::from_str(&scores).unwrap();
    assert!(scores["pairwise"]["f1"].as_f64().unwrap() > 0.95, "{scores}");
}

#[test]
fn the_rule_file_writes_the_same_tables_from_any_folder() {
    for command in ["dedup", "link"] {
        let sandbox = customers();
        sandbox.hil(&[command, "crm.csv", "billing.csv", "-o", "deep/out"]).succeeded();
        let first = tables(&sandbox, "deep/out");
        TABLES.iter().for_each(|name| std::fs::remove_file(sandbox.path(&format!("deep/out/{name}.csv"))).unwrap());
        Sandbox::with(&[]).hil(&["run", sandbox.path("deep/out/rules.hil").to_str().unwrap()]).succeeded();
        assert!(first == tables(&sandbox, "deep/out"), "{command}");
    }
}

#[test]
fn neither_row_order_nor_threads_change_the_rules_or_the_tables() {
    let sandbox = customers();
    let run = |threads| {
        sandbox.hil(&["dedup", "crm.csv", "billing.csv", "--threads", threads]).succeeded();
        (sandbox.read("hil-out/rules.hil"), tables(&sandbox, "hil-out"))
    };
    let first = run("3");
    for name in ["crm.csv", "billing.csv"] {
        let text = sandbox.read(name);
        let mut lines: Vec<&str> = text.lines().collect();
        lines[1..].reverse();
        sandbox.write(name, lines.join("\n"));
    }
    assert!(first == run("1"));
}

#[test]
fn twins_and_namesakes_stay_apart_and_the_newest_address_survives_whole() {
    let (sandbox, stderr) = dedup(FAMILY);
    assert!(stderr.contains("placeholders are read as missing: 'n/a' in `phone`"), "{stderr}");
    assert_eq!(groups(&sandbox), ["1 2", "6 7"]);
    let golden = csv_rows(&sandbox.read("hil-out/golden.csv"));
    assert_eq!(golden[0].join(","), "entity_id,id,first_name,last_name,born,street,city,phone,updated");
    assert_eq!(golden[1][5..7], ["12 Dock Road", "Hull"]);
    assert_eq!(golden[5][7], "01225 496003");
    assert!(
        sandbox.read("hil-out/clusters.csv").contains("in,7,7,BEN,OSTROW,1975-01-14,9 Kiln Way,Bath,N/A,2023-03-03\n")
    );
}

#[test]
fn a_nickname_and_a_typo_of_the_same_name_do_not_part_an_entity() {
    let home = "Marrow,1969-05-08,4 Weir View,Ely,01353 496004";
    let rows = ["Sarah", "Sally", "Sraah", "Sarah"]
        .iter()
        .zip(8..)
        .map(|(name, id)| format!("{id},{name},{home},2020-01-0{}\n", id - 7));
    let (sandbox, _) = dedup(&format!("{FAMILY}{}", rows.collect::<String>()));
    assert_eq!(groups(&sandbox), ["1 2", "10 11 8 9", "6 7"]);
}

#[test]
fn a_mailbox_that_spells_the_name_counts_only_where_namesakes_are_rare() {
    let emails = [
        ["luis.taylor@example.org", "luis.taylor@mail.example"],
        ["luis.taylor2@example.org", "luis.taylor9@example.org"],
        ["luis.taylor@example.com", "luis.taylor@exmaple.com"],
        ["otter77@example.org", "otter77@mail.example"],
    ];
    let (given, family) = (["Ann", "Otto", "Ida", "Wei", "Priya"], ["Ostrow", "Quill", "Brandt", "Vane", "Marrow"]);
    for (others, first) in [(3, "same_mailbox"), (2_100, "else")] {
        let mut rows = "id,first_name,last_name,email\n".to_owned();
        for (id, email) in emails.as_flattened().iter().enumerate() {
            rows += &format!("{id},Luis,Taylor,{email}\n");
        }
        for id in 8..8 + others {
            rows += &format!("{id},{},{},user{}@example.net\n", given[id % 5], family[id / 5 % 5], id * 7_919);
        }
        let (sandbox, _) = dedup(&rows);
        for (pair, level) in [first, "else", "email_slip", "same_mailbox"].into_iter().enumerate() {
            let explained =
                sandbox.command(&format!("explain hil-out {} {}", 2 * pair, 2 * pair + 1)).succeeded().stdout;
            let weight = explained.lines().find(|line| line.starts_with("    email ")).unwrap();
            assert!(weight.contains(&format!("  {level}")), "{others}: {weight}");
        }
    }
}

#[test]
fn a_couple_stays_apart_though_one_name_is_like_what_the_other_is_short_for() {
    for names in [["Mike", "Michelle"], ["Bob", "Roberta"], ["Mark", "Molly"], ["Tony", "Antonia"]] {
        let rows = names.map(|name| format!("{name},Marrow,4 Weir View,Ely,01353 496004,marrows@example.org\n"));
        let (sandbox, _) = dedup(&format!("first_name,last_name,street,city,phone,email\n{}", rows.concat()));
        assert_eq!(groups(&sandbox), [""; 0], "{names:?}");
    }
}

#[test]
fn a_table_of_orders_gives_its_customers_and_not_its_similar_orders() {
    let people = different_people(20);
    let order = |n: usize| {
        let (person, mixed) = (&people[n % 20], n * n * 7919 + n * 31);
        let item = ["brass lamp", "oak desk", "wool rug", "steel shelf", "glass vase", "linen sheet", "pine stool"];
        let ordered = format!("2024-{:02}-{:02}", 1 + mixed % 12, 1 + mixed / 12 % 28);
        format!("{},{},{} {},{ordered},{}\n", person[1], person[5], item[mixed % 7], mixed % 89, mixed % 99_991)
    };
    let (sandbox, stderr) =
        dedup(&format!("name,street,item,ordered,parcel\n{}", (0..240).map(order).collect::<String>()));
    assert!(stderr.contains("item (varies for one person)"), "{stderr}");
    assert!(groups(&sandbox).iter().map(|group| group.split(' ').count()).eq([12; 20]), "{stderr}");
}

#[test]
fn a_regular_customer_is_one_entity_and_no_placeholder() {
    let others = different_people(120).into_iter().filter(|person| person[4] != "1900-01-01");
    let others = others.map(|person| format!("{},{},{}\n", person[1], person[3], person[4]));
    let names = ["Ada Quill", "Ada Quil", "ADA QUILL", "Ada Qiull"];
    let regular = (0..40).map(|n| format!("{},0113 496 0001,1984-03-19\n", names[n % 4]));
    let (sandbox, _) = dedup(&format!("name,phone,born\n{}", regular.chain(others).collect::<String>()));
    assert!(groups(&sandbox).iter().map(|group| group.split(' ').count()).eq([40]), "{:?}", groups(&sandbox));
    assert!(sandbox.read("hil-out/golden.csv").contains(",0113 496 0001,1984-03-19\n"));
}

#[test]
fn lookalikes_stay_apart() {
    let flats: String = (0..60).map(|n| format!("\"Flat {}, {} Ashford Road\"\n", 11 + n % 6, 1 + n / 6)).collect();
    for text in [
        &format!("address\n{flats}"),
        "name\nLinda Thornley\nKaren Thornley\nBen Ostrow\n",
        "first_name,last_name,email,phone,street\nAda,Quill,aq@firm.example,0113 496 0001,7 Mill Lane\n\
         Ada,Brandt,brandt@firm.example,0113 496 0001,7 Mill Lane\nBen,Ostrow,ben@example.org,01225 496003,9 Kiln Way\n",
        "first_name,last_name,born,street,phone\nIda,Brandt,,3 Elm Street,01904 496002\n\
         Brandt,Otto,1961-11-30,3 Elm Street,01904 496002\nBen,Ostrow,1975-01-14,9 Kiln Way,01225 496003\n",
    ] {
        assert_eq!(groups(&dedup(text).0), [""; 0], "{text}");
    }
}

#[test]
fn decisions_are_obeyed_and_never_replaced() {
    let (sandbox, _) = dedup(FAMILY);
    let decisions = sandbox.read("hil-out/decisions.csv") + "in,1,in,2,no\nin,4,in,5,yes\n";
    sandbox.write("hil-out/decisions.csv", &decisions);
    for command in [["run", "hil-out/rules.hil"], ["dedup", "in.csv"]] {
        sandbox.hil(&command).succeeded();
        assert_eq!(groups(&sandbox), ["4 5", "6 7"]);
    }
    assert_eq!(sandbox.read("hil-out/decisions.csv"), decisions);
}

#[test]
fn decisions_by_row_number_are_refused_once_the_input_changes() {
    let keyless: String = FAMILY.lines().map(|line| format!("{}\n", line.split_once(',').unwrap().1)).collect();
    let (sandbox, _) = dedup(&keyless);
    sandbox.write("in.csv", keyless.replace("Hull", "Ely"));
    sandbox.hil(&["dedup", "in.csv"]).succeeded();
    sandbox.write("hil-out/decisions.csv", sandbox.read("hil-out/decisions.csv") + "in,1,in,2,no\n");
    sandbox.hil(&["dedup", "in.csv"]).succeeded();
    sandbox.write("in.csv", &keyless);
    for command in [["run", "hil-out/rules.hil"], ["dedup", "in.csv"]] {
        let ran = sandbox.hil(&command);
        assert!(ran.status == 1 && ran.stderr.contains("`in` has changed since"), "{ran:?}");
    }
}

#[test]
fn an_edited_rule_file_is_replaced_only_by_force() {
    let (sandbox, _) = dedup(FAMILY);
    let written = sandbox.read("hil-out/rules.hil");
    for edited in [written.replace("score >= 0.5", "score >= 0.9"), written.clone() + "dump Same;"] {
        sandbox.write("hil-out/rules.hil", &edited);
        let ran = sandbox.hil(&["dedup", "in.csv"]);
        assert!(ran.status == 1 && ran.stderr.contains("--force"), "{ran:?}");
        assert_eq!(sandbox.read("hil-out/rules.hil"), edited);
    }
    sandbox.hil(&["dedup", "in.csv", "--force"]).succeeded();
    assert_eq!(sandbox.read("hil-out/rules.hil"), written);
}

#[test]
fn files_with_little_in_them_give_a_sensible_result() {
    let wide = |row: usize| {
        (0..500).map(|column| format!("v{}", (row * 7919 + column * 104_729) % 99_991)).collect::<Vec<_>>().join(",")
    };
    let wide = format!(
        "{}\n{}\n",
        (0..500).map(|column| format!("c{column}")).collect::<Vec<_>>().join(","),
        [1, 2, 3, 2].map(wide).join("\n")
    );
    for (text, expected) in [
        ("name,city\n", vec![]),
        ("name,city\nAda Quill,Leeds\n", vec![]),
        ("name\nAda Quill\nBen Ostrow\nada quill\nIda Brandt\n", vec!["1 3"]),
        ("name,fax,note\nAda Quill,,\nBen Ostrow,,\nAda Quill,,\n", vec!["1 3"]),
        ("name,city\nAda Quill,Leeds\nAda Quill,Leeds\nAda Quill,Leeds\nAda Quill,Leeds\n", vec!["1 2 3 4"]),
        ("product,colour\nlamp,red\nlamp,red\nlamp,red\nlamp,red\n", vec!["1 2 3 4"]),
        (&format!("sex,size\n{}", "f,s\nm,s\nf,l\nm,l\n".repeat(10)), vec![]),
        (&wide, vec!["2 4"]),
        (
            "姓名,电话,城市\n王伟,13800000001,北京\n李娜,13900000752,上海\n王伟,138 0000 0001,北京市\n王芳,13712340003,北京\n",
            vec!["1 3"],
        ),
        (
            "имя,фамилия,город\nИван,Петров,Тверь\nОльга,Смирнова,Омск\nИВАН,Петров,Тверь\nПётр,Иванов,Сочи\n",
            vec!["1 3"],
        ),
        ("الاسم,المدينة\nمحمد علي حسن,عمان\nليلى خالد سعيد,تونس\nمُحَمَّد علي حسن,عمان\n", vec!["1 3"]),
    ] {
        let (sandbox, stderr) = dedup(text);
        assert_eq!(groups(&sandbox), expected, "{text}{stderr}");
        assert_eq!(sandbox.read("hil-out/clusters.csv").lines().count(), text.lines().count(), "{text}");
    }
}

#[test]
fn a_fault_is_named_and_leaves_no_folder() {
    let sandbox = Sandbox::with(&[("empty.csv", ""), ("in.csv", FAMILY), ("twice.csv", "a,a\n1,2\n")]);
    sandbox.write("latin.csv", b"name\nJos\xe9\n");
    for (arguments, message) in [
        (&["dedup", "empty.csv"][..], "empty.csv"),
        (&["dedup", "missing.csv"], "missing.csv"),
        (&["dedup", "twice.csv"], "has `a` twice"),
        (&["dedup", "latin.csv"], "`--encoding 'windows-1252'`"),
        (&["fuse", "latin.csv", "--by", "name"], "`--encoding 'windows-1252'`"),
        (&["dedup", "in.csv", "--golden", "./in.csv"], "is an input, and would be replaced"),
        (&["dedup", "in.csv", "--key", "idd"], "did you mean `id`?"),
        (&["dedup", "in.csv", "--key", "city"], "the same key, 'York'"),
    ] {
        let ran = sandbox.hil(arguments);
        assert!(ran.status == 1 && ran.stderr.contains(message), "{ran:?}");
        assert!(!sandbox.path("hil-out").exists(), "{arguments:?}");
    }
}

#[test]
fn an_open_day_order_gets_a_stated_guess() {
    let (sandbox, stderr) = dedup("name,born\nAda Quill,03/04/1984\nAda Quill,03/04/1984\nBen Ostrow,01/02/1975\n");
    assert!(stderr.contains("the rules guess `dates: 'dmy'`"), "{stderr}");
    assert!(sandbox.read("hil-out/rules.hil").contains("dates: 'dmy'"));
    assert_eq!(groups(&sandbox), ["1 2"]);
}

#[test]
fn any_names_of_files_and_columns_stay_names() {
    let header = "entity_id,_key,from,a,m,mapped,written,whole,\"x`y'; dump z; --\",score";
    let row = |n: usize| format!("e{n}x,k{n}x,Ada{n} Quill,alpha{n},mu{n},map{n},pen{n},all{n},why{n},high{n}");
    let sandbox = Sandbox::with(&[
        ("Golden's.csv", &format!("{header}\n{}\n", [111, 555, 111].map(row).join("\n"))),
        ("Clean.csv", "from\nBen Ostrow\n"),
    ]);
    sandbox.hil(&["dedup", "Golden's.csv", "Clean.csv"]).succeeded();
    assert_eq!(groups(&sandbox), ["1 3"]);
    let clusters = csv_rows(&sandbox.read("hil-out/clusters.csv"));
    assert_eq!(
        clusters[0].join(","),
        "entity_id,_source,_key,entity_id_2,_key_2,from,a,m,mapped,written,whole,x`y'; dump z; --,score"
    );
    assert_eq!(clusters[2][3..].join(","), row(111));
}

#[test]
fn standard_input_is_kept_for_the_rules() {
    let sandbox = Sandbox::with(&[]);
    sandbox.hil_with_input(&["dedup", "-"], FAMILY).succeeded();
    sandbox.hil(&["run", "hil-out/rules.hil"]).succeeded();
    assert_eq!(groups(&sandbox), ["1 2", "6 7"]);
}

#[test]
fn the_tables_can_be_workbooks_or_parquet() {
    let (sandbox, _) = dedup(&FAMILY.replace("Hull", "=1+1"));
    for format in ["xlsx", "parquet"] {
        sandbox.hil(&["dedup", "in.csv", "-o", format, "--output-format", format]).succeeded();
        let bytes = || TABLES.map(|name| std::fs::read(sandbox.path(&format!("{format}/{name}.{format}"))).unwrap());
        let first = bytes();
        sandbox.hil(&["run", &format!("{format}/rules.hil"), "--threads", "1"]).succeeded();
        assert!(first == bytes(), "{format}");
    }
    assert_eq!(
        sandbox.run("load g from 'xlsx/golden.xlsx'; dump g;").succeeded().stdout,
        sandbox.read("hil-out/golden.csv")
    );
    let parquet = std::fs::read(sandbox.path("parquet/golden.parquet")).unwrap();
    assert!(parquet.starts_with(b"PAR1") && parquet.ends_with(b"PAR1"));
}

#[test]
fn a_placeholder_is_missing_in_a_typed_column_too() {
    let rows = "id,name,born,phone\n1,Ada Quill,1900-01-01,9999999999\n2,Ben Ostrow,1975-01-14,7700900123\n";
    let sandbox = Sandbox::with(&[("text.csv", rows)]);
    let typed = "select id, name, date(born) as born, int(phone) as phone from p";
    sandbox.run(&format!("load p from 'text.csv'; store ({typed}) into 'typed.parquet'")).succeeded();
    let golden = sandbox.command("dedup typed.parquet --golden -").succeeded().stdout;
    assert_eq!(golden, "entity_id,id,name,born,phone\n1,1,Ada Quill,,\n2,2,Ben Ostrow,1975-01-14,7700900123\n");
}

#[test]
fn a_vendor_number_is_the_key_and_a_contact_detail_is_not() {
    let sandbox = Sandbox::with(&[(
        "t.csv",
        "Email ID,Contact Number,Vendor No,Name\nada@example.org,0113 496 0177,1001,Ada Quill\n\
         ADA@example.org,01134960177,1407,Ada Quil\nben@example.org,0113 496 0111,2950,Ben Ostrow\n",
    )]);
    let told = sandbox.command("dedup t.csv").succeeded().stderr;
    for column in ["Email ID (e-mail)", "Contact Number (phone)", "Vendor No (key)"] {
        assert!(told.contains(column), "{told}");
    }
}
