//! What mistakes look like. `INSTA_UPDATE=always cargo test --workspace` rewrites the snapshots.

use crate::sandbox::Sandbox;

const FILES: &[(&str, &str)] = &[
    ("p.csv", "id,name,born,amount\np1,Ada,03/04/2021,12\np2,Ben,04/03/2021,n/a\n"),
    ("loop.csv", "child,parent\na,b\nb,c\nc,a\n"),
    ("long.csv", "id,name\n1,Ada\n\n2,Ben,Ostrow\n"),
    ("deny.csv", "left_source,left_key,right_source,right_key,same\np,p1,p,p2,true\np,p2,p,p1,false\n"),
];

const LOAD: &str = "load p from 'p.csv' key id;\n";

#[test]
fn mistakes_are_marked_and_explained() {
    let sandbox = Sandbox::with(FILES);
    for (name, rules) in [
        ("syntax", "selct * from p;\ncreate link L from p a, p b match using a.id = b.id;\nselect 'open from p"),
        ("names", "select r.nmae, lowr(r.name) from p r;\ndump q;\ncreate entity E from p;"),
        ("types", "select * from p where name;\nselect date(born) < 5 as x from p;\nselect name.first from p;"),
        ("cycle", "insert into A select * from B;\ninsert into B select * from A;"),
        ("recursion", "define f(x) = g(x);\ndefine g(x) = f(x);\nselect f(1)"),
        ("ungrouped", "select name, count(*) from p group by born"),
        ("regex", "select regex_extract(name, '(a') from p"),
        ("options", "load q from 'p.csv' with (delimeter: ';', dates: 'day first');"),
        ("missing_file", "load q from 'nowhere.csv';"),
        ("long_row", "load q from 'long.csv';"),
        ("ambiguous_dates", "select date(born) as born from p"),
        ("taxonomy", "load T from 'loop.csv';\nselect resolve(name, most_specific(T)) fuse from p fuse by (id)"),
        (
            "resolvers",
            "select resolve(name, choose(q)), resolve(amount, sum, max), resolve(born, newest) fuse from p fuse by (id)",
        ),
        (
            "decisions",
            "load D from 'deny.csv';\ncreate link L from p a, p b match using r: a.id = b.id;\ncreate entity E from L decisions D;\ndump E",
        ),
    ] {
        let ran = sandbox.run(&format!("{LOAD}{rules}"));
        assert_eq!((ran.status, ran.stdout.as_str()), (1, ""), "{name}");
        insta::assert_snapshot!(name, ran.stderr);
    }
}

#[test]
fn an_open_reading_matters_only_if_the_result_depends_on_it() {
    let ran = Sandbox::with(FILES).run(&format!("{LOAD}select year(born) as year from p")).succeeded();
    assert_eq!(ran.stdout, "year\n2021\n2021\n");
}

#[test]
fn a_column_gets_one_warning_however_often_it_is_read() {
    let ran = Sandbox::with(FILES)
        .run(&format!("{LOAD}select amount + 1 as a, number(amount) as b from p order by amount * 2"))
        .succeeded();
    assert_eq!(ran.stderr.matches("warning").count(), 1);
    assert!(
        ran.stderr.contains("1 value in `p.amount` cannot be read as a number (first in row 2: 'n/a')"),
        "{}",
        ran.stderr
    );
}

#[test]
fn what_is_too_deep_or_too_large_is_refused() {
    let sandbox =
        Sandbox::with(&[("deep.json", &format!("[{{\"a\": {}1{}}}]", "[".repeat(50_000), "]".repeat(50_000)))]);
    let doubling: String = (1..30).map(|n| format!("define f{n}(x) = f{}(x || x);", n - 1)).collect();
    let chain: String = (1..2000).map(|n| format!("insert into R{} select * from R{n};", n - 1)).collect();
    for (rules, cause) in [
        (format!("select {}1{}", "(".repeat(50_000), ")".repeat(50_000)), "nested more than"),
        (format!("select {}1", "1 + ".repeat(50_000)), "nested more than"),
        (format!("define f0(x) = x; {doubling} select f29(a) from ['b'] a"), "too large"),
        (format!("{chain} insert into R1999 select 1 as x;"), "in one chain"),
        ("load t from 'deep.json';".to_owned(), "nested more than"),
    ] {
        let ran = sandbox.run(&rules);
        assert!(ran.status == 1 && ran.stderr.contains(cause), "{cause}: {:.500}", ran.stderr);
    }
}

#[test]
fn too_many_pairs_are_refused_before_any_is_scored() {
    let numbers: String = (0..50_000).map(|n| format!("{n}\n")).collect();
    let sandbox = Sandbox::with(&[("n.csv", &format!("n\n{numbers}"))]);
    let ran = sandbox.run("load t from 'n.csv'; create link L from t a, t b match using r: a.n * b.n = 7; dump L");
    assert!(
        ran.status == 1 && ran.stderr.contains("1249975000 pairs") && ran.stderr.contains("block by"),
        "{}",
        ran.stderr
    );
}
