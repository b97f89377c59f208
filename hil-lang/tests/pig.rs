//! Pig Latin's parameters, parser and schemas.

use hil_lang::pig::{Field, Parameters, Schema, Setting, Type, parse, parse_schema};
use hil_lang::{Diagnostic, Span};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

fn mistakes(text: &str, mut parameters: Parameters) -> Vec<Diagnostic> {
    match parameters.expand(text, Span { end: text.len(), ..Span::default() }, &|line| Ok(line.to_owned())) {
        Ok(expanded) => parse(&expanded).1,
        Err(error) => vec![error],
    }
}

fn ty() -> impl Strategy<Value = Type> {
    select(Type::SIMPLE.to_vec()).prop_recursive(3, 12, 3, |inner| {
        let named = |types: Vec<Type>| {
            types.into_iter().enumerate().map(|(place, ty)| Field::named(format!("f{place}"), ty)).collect::<Vec<_>>()
        };
        let fields = prop::collection::vec(inner.clone(), 0..3).prop_map(named);
        prop_oneof![fields.clone().prop_map(Type::Tuple), fields.prop_map(Type::bag), inner.prop_map(Type::map)]
    })
}

const WORDS: [&str; 44] = [
    "a", "=", "LOAD", "FOREACH", "GENERATE", "FILTER", "JOIN", "BY", "AS", "DEFINE", "RETURNS", "DUMP", "rmf", "CASE",
    "FLATTEN", "%declare", "%default", "$a", "${a}", "$0", "$", "\\", "'", "`", "\"", "é", "(", ")", "{", "}", "[",
    "]", ",", ";", ":", "..", ".", "#", "--", "/*", "1e", "int", "\n", " ",
];

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_mistake_points_into_the_text(words in prop::collection::vec((select(&WORDS[..]), select(&["", " "][..])), 0..16)) {
        let (text, mut parameters) = (words.iter().flat_map(|&(word, gap)| [word, gap]).collect::<String>(), Parameters::default());
        parameters.set_given("a", "é (");
        for mistake in mistakes(&text, parameters) {
            prop_assert!(mistake.span.is_some_and(|span| text.get(span.range()).is_some()), "{text:?}: {mistake:?}");
        }
    }

    #[test]
    fn a_rule_files_param_stays_a_value(text in "[a';\\\\ $`\n-]{0,8}") {
        let mut parameters = Parameters::default();
        parameters.set("p", Setting::Value { text, is_text: true });
        prop_assert_eq!(mistakes("b = FILTER a BY x == $p OR x == 'in $p';", parameters), []);
    }

    #[test]
    fn a_schema_is_read_as_it_is_described(ty in ty()) {
        let fields = vec![Field::named("x", ty)];
        prop_assert_eq!(parse_schema(&Schema(&fields).to_string()), Ok(fields));
    }
}
