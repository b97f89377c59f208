//! Totals count every row, integers are exact, opt-outs survive, and a date is the same in any spelling.

use crate::sandbox::{Sandbox, csv_rows};

#[test]
fn equal_rows_of_one_source_all_count() {
    let payments = |count: usize| format!("supplier,amount\n{}", "Acme,500\n".repeat(count));
    let sandbox = Sandbox::with(&[("a.csv", &payments(3)), ("b.csv", &payments(2))]);
    let total = |from: &str| {
        let loads = "load a from 'a.csv'; load b from 'b.csv';";
        let select = "select resolve(amount, sum) as total, resolve(amount, count) as n";
        sandbox.run(&format!("{loads} {select} fuse {from} fuse by (supplier);")).succeeded().stdout
    };
    assert_eq!(total("from a"), "total,n\n1500,3\n");
    assert_eq!(total("from b, a"), "total,n\n1500,3\n");
    assert_eq!(total("all from a, b"), "total,n\n2500,5\n");
    let fused = sandbox.command("fuse a.csv b.csv --by supplier --resolve amount=sum").succeeded();
    assert_eq!(fused.stdout, "supplier,amount\nAcme,2500\n");
}

#[test]
fn swapped_rows_lose_even_where_all_values_mean_the_same() {
    let sandbox =
        Sandbox::with(&[("t.csv", "g,first,last,city\n1,Quill,Ada,YORK\n1,Ada,Quill,York\n1,Ada,Quill,York\n")]);
    let city = "resolve(city, by_meaning(lower(city)), without_swaps(first, last))";
    let ran = sandbox.run(&format!("load t from 't.csv'; select {city} fuse all from t fuse by (g);"));
    assert_eq!(ran.succeeded().stdout, "city\nYork\n");
}

#[test]
fn an_integer_is_exact_or_an_error() {
    let sandbox = Sandbox::with(&[("t.csv", "n,most\n9007199254740993,9223372036854775807\n9007199254740994,1\n")]);
    let select = |rules: &str| sandbox.run(&format!("load t from 't.csv'; {rules};"));
    assert_eq!(select("select sum(int(n)) as total from t").succeeded().stdout, "total\n18014398509481987\n");
    assert_eq!(select("select (-int(most) - 1) % -1 as rest from t").succeeded().stdout, "rest\n0\n0\n");
    let ordered = "create link L from t a, t b match using r: int(a.n) + 0 < int(b.n) + 0; select count(*) as n from L";
    assert_eq!(select(ordered).succeeded().stdout, "n\n1\n");
    for value in [
        "int(most) + 1",
        "-int(most) - 2",
        "int(most) * 2",
        "sum(int(most))",
        "int(most || '0')",
        "int(number(most) * 4)",
    ] {
        select(&format!("select {value} as x from t")).failed_with("is too large for an integer");
    }
    for value in ["sum(n)", "abs(int(n))", "round(int(n))"] {
        select(&format!("select {value} as x from t")).failed_with("has more digits than a number holds");
    }
    select("select date('2020-01-01') + int(n) as x from t").failed_with("more days than the calendar has");
    let apart = "create link L from t a, t b match using r: int(a.n) - int(b.n) = 1; dump L";
    select(apart).failed_with("has more digits than a number holds");
}

#[test]
fn an_opt_out_in_any_record_survives() {
    let columns = "Do Not Call,marketing_ok,deceased,status,is_vip";
    let people = format!(
        "id,name,email,updated,{columns}
1,Ada Quill,ada@example.org,2020-01-01,TRUE,no,Y,Unsubscribed,true
2,Ada Quill,ada@example.org,2024-01-01,false,yes,N,Active,false
3,Ben Ostrow,ben@example.org,2024-01-01,false,yes,N,Active,true\n"
    );
    let sandbox = Sandbox::with(&[("people.csv", &people)]);
    let ran = sandbox.command("dedup people.csv --golden -").succeeded();
    assert_eq!(csv_rows(&ran.stdout)[1][5..], ["TRUE", "no", "Y", "Unsubscribed", "false"]);
    assert!(ran.stderr.contains("marketing_ok: an opt-out ('no') in any record survives"), "{}", ran.stderr);

    let fused = |more: &str| {
        let ran = sandbox.command(&format!("fuse people.csv --by email --resolve *=most_recent(updated) {more}"));
        csv_rows(&ran.succeeded().stdout)[1][4..].join(" ")
    };
    assert_eq!(fused(""), "TRUE no Y Unsubscribed false");
    assert_eq!(fused("--resolve deceased=most_recent(updated)"), "TRUE no N Unsubscribed false");
}

#[test]
fn an_opt_out_survives_in_any_spelling_and_beside_odd_values() {
    let people = "id,name,email,updated,opt_out,do_not_call,consent,sms_optout,deceased
1,Ada Quill,ada@example.org,2020-01-01,yes,Yes (2021),Not given,All,1999
2,Ada Quill,ada@example.org,2024-01-01,no,No,Given,None,N
3,Ben Ostrow,ben@example.org,2024-01-01,2021-03-04,No,Given,None,N\n";
    let sandbox = Sandbox::with(&[("people.csv", people)]);
    for command in ["dedup people.csv --golden -", "fuse people.csv --by email --resolve *=most_recent(updated)"] {
        let golden = csv_rows(&sandbox.command(command).succeeded().stdout).remove(1);
        assert_eq!(golden[golden.len() - 5..], ["yes", "Yes (2021)", "Not given", "All", "1999"], "{command}");
    }
}

#[test]
fn consent_from_two_systems_is_spelt_as_the_first_spells_it() {
    let file = |answers: [&str; 3]| {
        let people = ["1,Ada Quill,ada@example.org", "2,Ben Ostrow,ben@example.org", "3,Ida Brandt,ida@example.org"];
        let rows = people.iter().zip(answers).map(|(person, answer)| format!("{person},{answer}\n"));
        format!("id,name,email,consent\n{}", rows.collect::<String>())
    };
    for (first, second, expected) in [
        (["yes", "yes", "yes"], ["N", "Y", "withdrawn"], ["no", "yes", "withdrawn"]),
        (["True", "", "False"], ["0", "1", "1"], ["False", "True", "False"]),
        (["Y", "", "Y"], ["no", "Yes", "No (2021)"], ["N", "Y", "No (2021)"]),
    ] {
        let sandbox = Sandbox::with(&[("a.csv", &file(first)), ("b.csv", &file(second))]);
        let golden = csv_rows(&sandbox.command("dedup a.csv b.csv --golden -").succeeded().stdout);
        assert_eq!(golden[1..].iter().map(|row| row[4].as_str()).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn amounts_in_different_currencies_have_no_total() {
    let sandbox = Sandbox::with(&[("spend.csv", "firm,spend\na,£10\na,€5\nb,£1\nb,2\nb,£3\nc,€4\n")]);
    let grouped = "load t from 'spend.csv'; select firm, sum(spend) as spend from t group by firm;";
    for ran in [sandbox.command("fuse spend.csv --by firm --resolve spend=sum"), sandbox.run(grouped)] {
        assert_eq!(ran.stdout, "firm,spend\na,\nb,6\nc,4\n");
        assert!(ran.stderr.contains("different currencies cannot be combined, and give null (such as '£10 and €5')"));
    }
    sandbox.write("a.csv", "id,firm,spend\n1,a,£10\n");
    sandbox.write("b.csv", "id,firm,spend\n2,a,€5\n");
    let rules = "load t from 'a.csv' key id;
        create link Same from t a, t b block by firm match using named: a.firm = b.firm;
        create entity Firm from Same;
        insert into Golden select entity_id, resolve(spend, sum) fuse from Firm fuse by (entity_id);
        store Golden into 'Golden.csv';";
    sandbox.write("firms.hil", rules);
    sandbox.command("store init firms firms.hil").succeeded();
    assert!(sandbox.command("store upsert firms t b.csv").succeeded().stderr.contains("different currencies"));
    let exported = sandbox.command("store export firms").succeeded().stderr;
    assert_eq!(sandbox.read("hil-out/golden.csv"), "entity_id,spend\n1,\n");
    assert!(!exported.contains("Golden.csv"), "{exported}");
    assert_eq!(sandbox.run("select avg(['$1', '€3']) as mixed, avg(['$1', '$3']) as same").stdout, "mixed,same\n,2\n");
}

#[test]
fn a_file_that_is_named_like_a_column_does_not_hide_it() {
    let sandbox = Sandbox::with(&[("name.csv", "id,name\n1,Ada\n"), ("id.csv", "id,name\n1,Adeline\n")]);
    for (options, name) in
        [("", "Ada"), ("--resolve name=longest", "Adeline"), ("--resolve name=choose(id)", "Adeline")]
    {
        let ran = sandbox.command(&format!("fuse name.csv id.csv --by id {options}")).succeeded();
        assert_eq!(ran.stdout, format!("id,name\n1,{name}\n"));
    }
}

#[test]
fn flags_that_are_phrased_in_opposite_ways_stay_apart() {
    let rows = |first: &str| {
        format!(
            "1,Ada Quill,ada@example.org,{first}\n2,Ben Ostrow,ben@example.org,true\n3,Ida Brandt,ida@example.org,false\n"
        )
    };
    let (a, b) = (
        format!("id,name,email,email_opt_out\n{}", rows("true")),
        format!("id,name,email,email_opt_in\n{}", rows("false")),
    );
    let golden =
        Sandbox::with(&[("a.csv", &a), ("b.csv", &b)]).command("dedup a.csv b.csv --golden -").succeeded().stdout;
    assert!(
        golden.starts_with(
            "entity_id,id,name,email,email_opt_out,email_opt_in\n1,1,Ada Quill,ada@example.org,true,false"
        ),
        "{golden}"
    );
}

#[test]
fn flags_that_may_mean_the_same_and_stay_apart_are_named() {
    let file = |flag: &str| {
        format!("id,name,email,{flag}\n1,Ada Quill,ada@example.org,yes\n2,Ben Ostrow,ben@example.org,no\n")
    };
    for (first, second, is_named) in [
        ("marketing_ok", "opted_out", true),
        ("email_opt_in", "do_not_email", true),
        ("is_alive", "deceased", true),
        ("consent", "consent", false),
        ("do_not_call", "do_not_email", false),
        ("consent", "deceased", false),
    ] {
        let sandbox = Sandbox::with(&[("a.csv", &file(first)), ("b.csv", &file(second))]);
        let told = sandbox.command("dedup a.csv b.csv").succeeded().stderr;
        assert_eq!(told.contains("does not reach the other"), is_named, "{told}");
        assert_eq!(told.contains(&format!("`{first}` and `{second}`")), is_named, "{told}");
    }
}

#[test]
fn dates_in_any_spelling_give_the_same_entities() {
    let spellings = [
        ["1984-03-19", "1993-10-05", "1900-01-01"],
        ["3/19/1984", "10/5/1993", "1/1/1900"],
        ["19 Mar 1984", "5 Oct 1993", "1 Jan 1900"],
        ["30760", "34247", "1"],
        ["30760.0", "1993-10-05", "2"],
    ];
    for [first, second, dummy] in spellings {
        let people = format!(
            "id,first_name,last_name,born,street
a,Ada,Quill,{first},7 Mill Lane\nb,Ada,Quill,{dummy},7 Mill Lane
c,Ben,Ostrow,{first},9 Kiln Way\nd,Ben,Ostrow,{second},9 Kiln Way\ne,Ben,Ostro,{second},9 Kiln Way\n"
        );
        let golden = Sandbox::with(&[("p.csv", &people)]).command("dedup p.csv --golden -").succeeded().stdout;
        let born: Vec<String> = csv_rows(&golden)[1..].iter().map(|row| format!("{} {}", row[1], row[4])).collect();
        let [first, second] =
            if first.starts_with("30760") { [spellings[0][0], spellings[0][1]] } else { [first, second] };
        assert_eq!(born, [format!("a {first}"), format!("c {first}"), format!("d {second}")]);
    }
}
