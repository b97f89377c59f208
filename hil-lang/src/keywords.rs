//! The words of the rule language.

pub(crate) const STATEMENT_WORDS: [&str; 9] =
    ["param", "import", "define", "load", "store", "dump", "select", "insert", "create"];

/// With [`STATEMENT_WORDS`], the words that are never an alias.
pub(crate) const CLAUSE_WORDS: [&str; 22] = [
    "from",
    "fuse",
    "where",
    "group",
    "having",
    "order",
    "limit",
    "join",
    "left",
    "right",
    "full",
    "inner",
    "cross",
    "on",
    "block",
    "score",
    "compare",
    "prior",
    "match",
    "check",
    "review",
    "cardinality",
];

/// The words that an expression gives a meaning of their own.
const EXPRESSION_WORDS: [&str; 25] = [
    "all", "and", "as", "asc", "between", "by", "case", "desc", "distinct", "else", "end", "false", "fn", "for", "if",
    "in", "is", "like", "not", "null", "or", "then", "true", "when", "with",
];

/// The words of the language, for editors.
pub fn keywords() -> impl Iterator<Item = &'static str> {
    const IN_PLACE: [&str; 21] = [
        "about",
        "abstain",
        "average",
        "best",
        "cluster",
        "connected",
        "consensus",
        "decisions",
        "degree",
        "entity",
        "except",
        "expect",
        "frequency",
        "into",
        "key",
        "labels",
        "lead",
        "link",
        "max",
        "rivals",
        "using",
    ];
    STATEMENT_WORDS.into_iter().chain(CLAUSE_WORDS).chain(EXPRESSION_WORDS).chain(IN_PLACE)
}

/// Whether a name of this spelling may need backticks somewhere.
pub fn is_keyword(word: &str) -> bool {
    STATEMENT_WORDS.iter().chain(&CLAUSE_WORDS).chain(&EXPRESSION_WORDS).any(|known| known.eq_ignore_ascii_case(word))
}
