//! The access logs of web servers.

use std::borrow::Cow;
use std::sync::LazyLock;

use chrono::DateTime;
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

/// The columns of [`entry`]. The last has no name, so that it is dropped from a log that has nothing for it.
pub(crate) const COLUMNS: [&str; 12] =
    ["host", "identity", "user", "time", "method", "path", "protocol", "status", "size", "referrer", "agent", ""];

/// The cells of a line of either form, with `-` as blank. Unlike Pig's loaders, it takes any request.
pub(crate) fn entry(line: &str) -> Option<Vec<Cow<'_, str>>> {
    static FORM: LazyLock<regex::Regex> = LazyLock::new(|| {
        let quoted = r#""((?:[^"\\]|\\.)*)""#;
        let request = r#""(?:([A-Z_-]+) )?(.*?)(?: (HTTP/[0-9.]+))?""#;
        let start = r"([^ ]+) ([^ ]+) (.+?) \[([^\]]+)\]";
        regex::Regex::new(&format!("^{start} {request} ([0-9]{{3}}|-) ([0-9]+|-)(?: {quoted} {quoted})?(?: (.*))?$"))
            .expect("it is valid")
    });
    let groups = FORM.captures(line.trim_end())?;
    // An entry that was cut off, with the next one straight after it.
    let mut before_status = groups.iter().take(8).skip(1).flatten();
    if before_status.any(|cell| cell.as_str().contains("] \"")) || groups.get(3)?.as_str().contains(" - ") {
        return None;
    }
    let cell = |place: usize| match groups.get(place).map_or("", |cell| cell.as_str()) {
        "-" => Some("".into()),
        time if place == 4 => Some(DateTime::parse_from_str(time, "%d/%b/%Y:%H:%M:%S %z").ok()?.to_rfc3339().into()),
        text => Some(text.into()),
    };
    (1..groups.len()).map(cell).collect()
}
