//! Pig's operators against naive versions, and scripts that no one would write.

use std::collections::BTreeMap;

use hil::Script;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::sandbox::Sandbox;

type Row = (Option<i32>, Option<i32>);

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() }
}

fn rows() -> impl Strategy<Value = Vec<Row>> {
    prop::collection::vec((prop::option::weighted(0.8, 0..4), prop::option::weighted(0.8, -5..5)), 0..20)
}

fn cell(value: Option<i32>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// The sorted lines that `script` prints, with the tables `a` and `b`.
fn printed(tables: [&[Row]; 2], script: &str) -> Result<Vec<String>, hil::Error> {
    let [a, b] =
        tables.map(|rows| rows.iter().map(|&(k, n)| format!("{}\t{}\n", cell(k), cell(n))).collect::<String>());
    let (sandbox, mut out) = (Sandbox::with(&[("a", &a), ("b", &b)]), Vec::new());
    let loads = "a = LOAD 'a' AS (k:int, n:int); b = LOAD 'b' AS (k:int, n:int); u = LOAD 'a';";
    let outcome = Script::pig(&format!("cd '{}'\n{loads}\n{script}", sandbox.path("").display())).job().run()?;
    outcome.dumps().iter().for_each(|table| drop(table.write(&mut out).unwrap()));
    Ok(sorted(String::from_utf8(out).unwrap().lines().map(str::to_owned)))
}

fn sorted(lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<_> = lines.collect();
    lines.sort();
    lines
}

fn expression() -> impl Strategy<Value = String> {
    let leaves = [
        "k",
        "$0",
        "$1",
        "$2",
        "a",
        "a.n",
        "group",
        "null",
        "0",
        "-1",
        "2.5",
        "1BD",
        "''",
        "'x'",
        "(1, 'y')",
        "{(1), (2)}",
        "['x'#1]",
        "{}",
        "*",
        "$1 ..",
    ];
    select(leaves.to_vec()).prop_map(str::to_owned).prop_recursive(3, 12, 3, |inner| {
        let forms = [
            "@ + @",
            "@ % @",
            "(@ == @ ? @ : @)",
            "(@ < @)",
            "(@ IS NULL)",
            "(@).$0",
            "(@).($1, $0)",
            "(@)#'x'",
            "(int)(@)",
            "(chararray)(@)",
            "(tuple(int))(@)",
            "(bag{})(@)",
            "(map[])(@)",
            "(bytearray)(@)",
            "(@, @)",
            "{@, @}",
            "[@, @]",
            "(@ IN (@, @))",
            "jaccard(@, @)",
            "vote(@)",
        ];
        let calls = (select(hil_pig::function_names()), 0..4_usize)
            .prop_map(|(name, count)| format!("{name}({})", vec!["@"; count].join(", ")));
        let form = prop_oneof![select(forms.to_vec()).prop_map(str::to_owned), calls];
        (form, prop::collection::vec(inner, 4))
            .prop_map(|(form, parts)| parts.iter().fold(form, |form, part| form.replacen('@', part, 1)))
    })
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn summaries_are_the_same_with_bags_and_without(a in rows()) {
        let mut groups = BTreeMap::<_, Vec<i32>>::new();
        a.iter().for_each(|&(k, n)| groups.entry(k).or_default().extend(n));
        let line = |(k, values): (&Option<i32>, &Vec<i32>)| {
            let positive = values.iter().copied().filter(|&n| n > 0);
            let total = (!values.is_empty()).then(|| values.iter().sum());
            format!("({},{},{},{},{})", cell(*k), values.len(), cell(total), positive.clone().count(), cell(positive.min()))
        };
        for groups_by in ["GROUP a BY k", "FILTER (GROUP a BY k) BY true"] {
            let script = format!("DUMP (FOREACH ({groups_by}) {{ p = FILTER a BY n > 0; GENERATE group, COUNT(a.n), SUM(a.n), COUNT_STAR(p), MIN(p.n); }});");
            prop_assert_eq!(printed([&a, &[]], &script).unwrap(), sorted(groups.iter().map(line)));
        }
    }

    #[test]
    fn a_full_join_is_every_pair_and_every_loner(a in rows(), b in rows()) {
        let meet = |x: &Row, y: &Row| x.0.is_some() && x.0 == y.0;
        let pairs = a.iter().flat_map(|x| b.iter().filter(|y| meet(x, y)).map(|y| (*x, *y)));
        let left = a.iter().filter(|x| !b.iter().any(|y| meet(x, y))).map(|x| (*x, (None, None)));
        let right = b.iter().filter(|y| !a.iter().any(|x| meet(x, y))).map(|y| ((None, None), *y));
        let expected = sorted(pairs.chain(left).chain(right).map(|(x, y)| format!("({})", [x.0, x.1, y.0, y.1].map(cell).join(","))));
        let padded = "DUMP (FOREACH (COGROUP a BY k, b BY k) GENERATE FLATTEN(IsEmpty(a) ? null : a) AS (ak, an), FLATTEN(IsEmpty(b) ? null : b));";
        for script in ["DUMP (JOIN a BY k FULL, b BY k);", padded] {
            prop_assert_eq!(&printed([&a, &b], script).unwrap(), &expected);
        }
    }
}

proptest! {
    #![proptest_config(config(std::env::var("PROPTEST_CASES").map_or(400, |cases| cases.parse().unwrap())))]

    #[test]
    fn any_script_runs_or_is_refused(
        input in select(vec!["a", "u", "(GROUP a BY k)", "(GROUP u ALL)", "(COGROUP a BY k, u BY $0)"]),
        form in select(vec![
            "FOREACH ~ GENERATE @, @", "FOREACH ~ GENERATE FLATTEN(@), @", "FOREACH ~ GENERATE FLATTEN(@) AS (x, y:int), FLATTEN(@)", "FILTER ~ BY @",
            "GROUP ~ BY @", "ORDER ~ BY @", "RANK ~ BY @", "CUBE ~ BY ROLLUP(@)", "JOIN ~ BY @, b BY k", "DISTINCT (FOREACH ~ GENERATE @)",
            "UNION (FOREACH ~ GENERATE @), (FOREACH ~ GENERATE @)", "FOREACH ~ { x = FILTER $1 BY @ IS NULL; y = DISTINCT x; GENERATE y, SIZE(x); }",
            "FOREACH ~ { x = FOREACH $1 GENERATE FLATTEN(@); y = ORDER x BY *; GENERATE FLATTEN(y), COUNT(x); }",
            "FOREACH ~ { v = @; x = LIMIT v 1; y = CROSS x, v; GENERATE y; }",
        ]),
        parts in prop::collection::vec(expression(), 2),
    ) {
        let script = format!("DUMP ({});", parts.iter().fold(form.replace('~', input), |form, part| form.replacen('@', part, 1)));
        if let Err(error) = printed([&[(Some(1), Some(2)), (Some(1), None), (None, Some(0))], &[(Some(1), Some(3))]], &script) {
            prop_assert!(!error.messages().is_empty() && !error.to_string().contains("internal error"), "{script}\n{error}");
        }
    }
}
