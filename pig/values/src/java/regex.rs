//! Java's regular expressions, rewritten for `fancy-regex`.

use std::fmt::Write;
use std::str::Chars;

use fancy_regex::Captures;

use crate::Result;

/// In Java these are ASCII only.
const CLASSES: [(&str, &str); 13] = [
    ("Lower", "a-z"),
    ("Upper", "A-Z"),
    ("ASCII", r"\x00-\x7F"),
    ("Alpha", "a-zA-Z"),
    ("Digit", "0-9"),
    ("Alnum", "a-zA-Z0-9"),
    ("Punct", r"\x21-\x2F\x3A-\x40\x5B-\x60\x7B-\x7E"),
    ("Graph", r"\x21-\x7E"),
    ("Print", r"\x20-\x7E"),
    ("Blank", r"\x20\t"),
    ("Cntrl", r"\x00-\x1F\x7F"),
    ("XDigit", "0-9a-fA-F"),
    ("Space", r"\x20\t-\r"),
];

const SHORT_CLASSES: [(char, &str); 5] =
    [('d', "0-9"), ('w', "a-zA-Z0-9_"), ('s', r"\x20\t-\r"), ('h', r"\t\p{Zs}"), ('v', r"\n-\r\x{85}\x{2028}\x{2029}")];

#[derive(Clone, Debug)]
pub struct Regex(fancy_regex::Regex);

fn too_costly(cause: fancy_regex::Error) -> String {
    format!("the regex takes too long on a text ({cause})")
}

impl Regex {
    /// If `whole`, it matches only a whole text.
    pub fn new(pattern: &str, whole: bool) -> Result<Self> {
        let own = translated(pattern);
        let compile = |source: &str| {
            fancy_regex::Regex::new(source).map_err(|cause| format!("'{pattern}' is not a valid regex: {cause}"))
        };
        // On its own first, so that a stray bracket cannot close ours.
        compile(&own).and_then(|part| if whole { compile(&format!(r"\A(?:{own})\z")) } else { Ok(part) }).map(Self)
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        self.0.is_match(text).map_err(too_costly)
    }

    /// The first match, and then what each group took of it.
    pub fn groups<'t>(&self, text: &'t str) -> Result<Option<Vec<Option<&'t str>>>> {
        Ok(self
            .0
            .captures(text)
            .map_err(too_costly)?
            .map(|found| found.iter().map(|group| Some(group?.as_str())).collect()))
    }

    /// Unlike Rust, Java also finds an empty match where the one before it ends.
    pub(crate) fn matches<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Captures<'t, str>>> {
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let found = self.0.captures_from_pos(text, next.take()?).map_err(too_costly).transpose()?;
            if let Some(whole) = found.as_ref().ok().and_then(|found| found.get(0)) {
                let step = if whole.start() == whole.end() {
                    text[whole.end()..].chars().next().map(char::len_utf8)
                } else {
                    Some(0)
                };
                next = step.map(|step| whole.end() + step);
            }
            Some(found)
        })
    }

    /// `None` if the replacement names a group that there is not, or ends in a backslash.
    pub(crate) fn replace(&self, text: &str, replacement: &str) -> Result<Option<String>> {
        let (mut out, mut done) = (String::new(), 0);
        for found in self.matches(text) {
            let found = found?;
            let whole = found.get(0).map_or(done..done, |whole| whole.range());
            out.push_str(&text[done..whole.start]);
            done = whole.end;
            if expand(&found, replacement, &mut out).is_none() {
                return Ok(None);
            }
        }
        Ok(Some(out + &text[done..]))
    }

    /// As `String.split`: at most `limit` parts if that is positive, and none that are empty at the end if it is zero.
    pub(crate) fn split<'t>(&self, text: &'t str, limit: i64) -> Result<Vec<&'t str>> {
        let (mut parts, mut done) = (Vec::new(), 0);
        for found in self.matches(text) {
            let Some(whole) = found?.get(0).filter(|whole| whole.end() > 0) else { continue };
            if parts.len() as i64 + 1 == limit {
                break;
            }
            parts.push(&text[done..whole.start()]);
            done = whole.end();
        }
        parts.push(&text[done..]);
        while limit == 0 && done > 0 && parts.last() == Some(&"") {
            parts.pop();
        }
        Ok(parts)
    }
}

fn expand(found: &Captures<str>, replacement: &str, out: &mut String) -> Option<()> {
    let mut chars = replacement.chars();
    while let Some(next) = chars.next() {
        if next != '$' {
            out.push(if next == '\\' { chars.next()? } else { next });
            continue;
        }
        let group = if let Some((name, rest)) = chars.as_str().strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            chars = rest.chars();
            found.name(name)
        } else {
            let mut number = Some(chars.next()?.to_digit(10)? as usize).filter(|&number| number < found.len())?;
            while let Some(digit) = chars.clone().next().and_then(|digit| digit.to_digit(10))
                && 10 * number + (digit as usize) < found.len()
            {
                number = 10 * number + digit as usize;
                chars.next();
            }
            found.get(number)
        };
        out.push_str(group.map_or("", |group| group.as_str()));
    }
    Some(())
}

fn literal(character: char, out: &mut String) {
    // Writing to a string cannot fail.
    let _ = write!(out, r"\x{{{:X}}}", u32::from(character));
}

fn translated(pattern: &str) -> String {
    let has_flag = |flag: char| {
        let mut flags = pattern.split("(?").skip(1).map(|rest| rest.split(|c: char| !c.is_ascii_alphabetic()).next());
        flags.any(|flags| flags.is_some_and(|flags| flags.contains(flag)))
    };
    let (dot_is_all, is_unicode) = (has_flag('s'), has_flag('U'));
    let (mut out, mut chars, mut depth) = (String::new(), pattern.chars(), 0_usize);
    while let Some(next) = chars.next() {
        let opens_class = depth > 0 && (out.ends_with('[') || out.ends_with("[^"));
        match next {
            '\\' => escape(&mut chars, is_unicode, &mut out),
            '.' if depth == 0 && !dot_is_all => out.push_str(r"[^\n\r\x{85}\x{2028}\x{2029}]"),
            // Rust would take these for the end of the class, a range, an operator on sets or a POSIX class.
            ']' if opens_class => literal(next, &mut out),
            ':' if opens_class => out.push_str("::"),
            '-' if depth > 0
                && (opens_class || out.ends_with([']', '-']) || chars.as_str().starts_with([']', '['])) =>
            {
                literal(next, &mut out)
            }
            '~' if depth > 0 => literal(next, &mut out),
            '?' if depth == 0 && out.ends_with('(') => {
                let flags = chars.as_str().bytes().take_while(u8::is_ascii_alphabetic).count();
                let (flags, rest) = chars.as_str().split_at(flags);
                // Rust always folds case by Unicode, and its `U` means something else.
                let known = flags.replace(['u', 'U', 'd'], "");
                let is_emptied = known.is_empty() && !flags.is_empty() && rest.starts_with(')');
                out.extend(["?", &known, if is_emptied { ":" } else { "" }]);
                chars = rest.chars();
            }
            _ => {
                depth = (depth + usize::from(next == '[')).saturating_sub(usize::from(next == ']'));
                out.push(next);
            }
        }
    }
    out
}

/// Rewrites what follows a backslash.
fn escape(chars: &mut Chars, is_unicode: bool, out: &mut String) {
    let Some(letter) = chars.next() else { return out.push('\\') };
    let rest = chars.as_str();
    let mut class = |members: &str| out.extend([if letter.is_uppercase() { "[^" } else { "[" }, members, "]"]);
    let braced = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
    match letter {
        'd' | 'D' | 'w' | 'W' | 's' | 'S' if is_unicode => out.extend(['\\', letter]),
        _ if let Some((_, members)) = SHORT_CLASSES.iter().find(|(known, _)| known.eq_ignore_ascii_case(&letter)) => {
            class(members)
        }
        'p' | 'P' if let Some((name, after)) = braced => {
            *chars = after.chars();
            match CLASSES.iter().find(|(known, _)| *known == name) {
                Some((_, members)) => class(members),
                None if name == "InCombiningDiacriticalMarks" => class(r"\x{300}-\x{36F}"),
                None => class(&format!(r"\p{{{}}}", name.trim_start_matches("Is").trim_start_matches("java"))),
            }
        }
        'Q' => {
            let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            quoted.chars().for_each(|character| literal(character, out));
            *chars = after.chars();
        }
        '0' => {
            let (digits, after) =
                rest.split_at(rest.bytes().take(3).take_while(|byte| (b'0'..b'8').contains(byte)).count());
            literal(u8::from_str_radix(digits, 8).unwrap_or(0).into(), out);
            *chars = after.chars();
        }
        'c' => literal((chars.next().unwrap_or('@') as u8 ^ 64).into(), out),
        _ if letter.is_ascii_alphanumeric() => out.extend(['\\', letter]),
        _ => literal(letter, out),
    }
}
