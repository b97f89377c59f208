//! Passwords in the URLs that scripts hold.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// `text` with a `*` for each byte of a password, so that places in it stay the same.
pub fn masked(text: &str) -> String {
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(://?[^\s:/'"]*:)((?:[^'"\n]|'')*)(@)|([?& ]\w*[pP]assword=)([^\s&'"]*)()"#).expect("it is valid")
    });
    let hide = |groups: &Captures| {
        let (_, [before, password, after]) = groups.extract();
        format!("{before}{}{after}", "*".repeat(password.len()))
    };
    PASSWORD.replace_all(text, hide).into_owned()
}

/// As [`masked`], but only in the URLs of database servers, for a text that is still to be run.
pub fn masked_in_servers(text: &str) -> String {
    static SERVER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?i)(?:postgres|mongodb)[\w+]*:/(?:[^'"\n]|'')*"#).expect("it is valid"));
    SERVER.replace_all(text, |url: &Captures| masked(&url[0])).into_owned()
}
