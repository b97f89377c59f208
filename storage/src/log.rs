//! The access logs of web servers.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// Host, identity, user and time.
const START: &str = r"(?-u)^(\S+)\s+(\S+)\s+(\S+)\s+\[(\S+\s+\S+)\]\s+";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Log {
    /// Then method, path, protocol, status and size.
    Common,
    /// Then also referrer and agent. Its path may have spaces.
    Combined,
}

impl Log {
    /// `None` for a line of another form.
    pub fn cells(self, line: &[u8]) -> Option<Vec<&[u8]>> {
        static FORMS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [
                r#""(\S+)\s+(\S+)\s+(\S+\s?\S+)"\s+(\S+)\s+(\S+)$"#,
                r#""(\S+)\s+(.+?)\s+(HTTP[^"]+)"\s+(\S+)\s+(\S+)\s+"([^"]*)"\s+"(.*)"$"#,
            ]
            .map(|rest| Regex::new(&format!("{START}{rest}")).expect("it is valid"))
        });
        Some(FORMS[self as usize].captures(line)?.iter().skip(1).flatten().map(|cell| cell.as_bytes()).collect())
    }
}
