//! The formatter on rules that are laid out at random.

use hil_lang::{FileId, format};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A `~` stands for a space inside a token.
const RULES: &str = "load crm from 'a~~b.csv' key id with ( nulls : [ '-' , 'n/a' ] ) ; load billing from 'b.csv' ; \
    define f ( x , y ) = case when x is not null then - x * - 2 else y - - 1 end ; \
    insert into I ! [ id : c . id ] select [ a : f ( c . a , 1 ) , `b~c` : [ 1 , 2 ] [ 0 ] ] from crm c left join \
    ( select * from billing where a in ( 1 , 2 ) ) b on c . a = b . a order by a desc limit 3 ; \
    create link L from crm a , crm b block by ( x , y ) max 5 , z compare x : exact by frequency => 1 | else => - 1 , \
    long_name : jaro >= 0.9 prior 0.1 match using r : score >= 0.5 and not a . x like 'y' cardinality 1 : 1 ; \
    g = fn ( xs ) xs -> filter $ > 1 -> transform ( if ( $ == 2 ) 3 else 4 ) ; \
    store L into 'l.csv' ; store review ( L ) into $out || 'r.csv' ; expect not same ( 'a:1' , 'a:2' ) ;";

const GAPS: &str = " | | | | | |   |\t|\n|\n\n\n| -- note\n| /\\* note( long){0,20} \\*/ |\n/\\* two\nlines \\*/\n";

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(9), ..ProptestConfig::default() })]

    #[test]
    fn formatting_twice_is_formatting_once(gaps in prop::collection::vec(prop_oneof![3 => " ", 1 => GAPS], 300)) {
        let text: String = RULES.split(' ').zip(gaps.iter().cycle()).map(|(token, gap)| token.replace('~', " ") + gap).collect();
        let once = format(FileId::default(), &text).unwrap();
        prop_assert_eq!(once.matches("note").count(), text.matches("note").count());
        prop_assert_eq!(format(FileId::default(), &once).unwrap(), once);
    }
}

#[test]
fn line_ends_and_an_empty_file_are_kept() {
    assert_eq!(format(FileId::default(), "dump  A;\r\n-- end\r\n").unwrap(), "dump A;\r\n-- end\r\n");
    assert_eq!(format(FileId::default(), " \n").unwrap(), "");
}
