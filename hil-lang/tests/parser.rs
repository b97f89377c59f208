//! Recovery, comments, and the parser's behaviour on arbitrary text.

use hil_lang::{Sources, parse};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn good_statements_survive_between_bad_ones() {
    let text = "dump A; select 1 +; @jaql{ f = fn(x) ); g = fn(y) y; } dump B -- last\n/* end */";
    let (script, errors) = parse(Sources::default().add("", text), text);
    assert_eq!(
        script.statements.iter().map(|statement| &text[statement.span.range()]).collect::<Vec<_>>(),
        ["dump A", "dump B"]
    );
    assert_eq!(errors.iter().map(|error| &text[error.span.unwrap().range()]).collect::<Vec<_>>(), [";", ")"]);
}

const PIECES: &str = "select|from|create link|create entity|insert into|fuse|by|match using|compare|case|when|for|if|fn|in|not|\
    @jaql|->|=>|[\\[\\](){},;:.=*!$|'`-]|a|é|1|1e|1\\.|/\\*|\n";

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

    #[test]
    fn every_error_points_into_the_text(pieces in prop::collection::vec(PIECES, 0..25)) {
        let (text, mut sources) = (pieces.join(" "), Sources::default());
        let (_, errors) = parse(sources.add("any.hil", &text), &text);
        for error in errors {
            prop_assert!(error.render(&sources).contains("any.hil:"), "{:?}", error);
        }
    }
}
