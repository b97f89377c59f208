//! Functions that take a regular expression or a `like` pattern.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use arrow::array::{Array, AsArray, StringViewArray};
use foldhash::HashMap;
use hil_lang::Diagnostic;
use regex::Regex;

use super::Arity::Optional;
use super::Shape::{Bool, Int, Text, Texts};
use super::{Arguments, Builtin, builtin};
use crate::failure::Result;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin(
        &["regex_match", "regexp_match", "regex_matches", "regexp_matches", "regexp_like", "matches"],
        &[Text, Text],
        Bool,
        |args| {
            let patterns = Patterns::new(args, str::to_owned)?;
            Ok(args.truths(|row| patterns.get(row).map(|(regex, text)| regex.is_match(text))))
        },
    ),
    builtin(&["like"], &[Text, Text], Bool, |args| {
        let patterns =
            Patterns::new(args, |like| format!("(?s)^{}$", regex::escape(like).replace('%', ".*").replace('_', ".")))?;
        Ok(args.truths(|row| patterns.get(row).map(|(regex, text)| regex.is_match(text))))
    }),
    builtin(&["regex_replace", "regexp_replace"], &[Text, Text, Text], Text, |args| {
        let (patterns, replacement) = (Patterns::new(args, str::to_owned)?, args.text(2));
        let (mut written, mut braced) = ("", String::new());
        Ok(args.texts(|row, out| {
            let ((regex, text), replacement) = (patterns.get(row)?, replacement(row)?);
            // Most texts have no match, and finding that out needs no room for groups.
            if !regex.is_match(text) {
                out.push_str(text);
                return Some(());
            }
            if replacement != written {
                (written, braced) = (replacement, braced_groups(replacement));
            }
            out.push_str(&regex.replace_all(text, &braced));
            Some(())
        }))
    }),
    builtin(&["regex_extract", "regexp_extract"], &[Text, Text, Int], Text, |args| {
        let (patterns, group) = (Patterns::new(args, str::to_owned)?, args.int(2));
        Ok(args.slices(|row| {
            let (regex, text) = patterns.get(row)?;
            let group = if args.has(2) { usize::try_from(group(row)?).ok()? } else { first_group(regex) };
            regex.is_match(text).then(|| Some(regex.captures(text)?.get(group)?.as_str()))?
        }))
    })
    .with(Optional(1)),
    builtin(&["regex_extract_all", "regexp_extract_all"], &[Text, Text], Texts, |args| {
        let patterns = Patterns::new(args, str::to_owned)?;
        Ok(args.text_lists(|row, push| {
            let (regex, text) = patterns.get(row)?;
            if first_group(regex) == 0 {
                regex.find_iter(text).for_each(|found| push(found.as_str()));
            } else {
                regex.captures_iter(text).filter_map(|groups| groups.get(1)).for_each(|found| push(found.as_str()));
            }
            Some(())
        }))
    }),
    builtin(&["regex_split", "regexp_split"], &[Text, Text], Texts, |args| {
        let patterns = Patterns::new(args, str::to_owned)?;
        Ok(args.text_lists(|row, push| patterns.get(row).map(|(regex, text)| regex.split(text).for_each(push))))
    }),
];

/// The first group in brackets, or the whole match if there is none.
fn first_group(regex: &Regex) -> usize {
    usize::from(regex.captures_len() > 1)
}

/// `$1` and `\1` as `${1}`, so that a letter after them is not taken for part of a name. Any other `$` is itself.
fn braced_groups(replacement: &str) -> String {
    let (mut braced, mut characters) = (String::new(), replacement.chars().peekable());
    while let Some(character) = characters.next() {
        match characters.next_if(|next| matches!(character, '$' | '\\') && next.is_ascii_digit()) {
            Some(digit) => braced.extend(['$', '{', digit, '}']),
            None if character == '$' && characters.peek() != Some(&'{') => braced.push_str("$$"),
            None => braced.push(character),
        }
    }
    braced
}

/// Every batch asks for the same few patterns, and compiling one costs more than running it on a batch.
fn compile(written: &str, source: String) -> Result<Arc<Regex>> {
    const KEPT: usize = 256;
    static COMPILED: LazyLock<Mutex<HashMap<String, Arc<Regex>>>> = LazyLock::new(Mutex::default);
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(regex) = compiled.get(&source) {
        return Ok(regex.clone());
    }
    let regex = Regex::new(&source).map_err(|error| {
        let error = error.to_string();
        let cause = error.rsplit("error: ").next().unwrap_or_default();
        Diagnostic::error(format!("'{written}' is not a regular expression: {cause}"))
    })?;
    if compiled.len() == KEPT {
        compiled.clear();
    }
    Ok(compiled.entry(source).or_insert(Arc::new(regex)).clone())
}

/// The second argument's distinct patterns, compiled.
struct Patterns<'a> {
    texts: &'a StringViewArray,
    patterns: &'a StringViewArray,
    compiled: HashMap<&'a str, Arc<Regex>>,
    /// The pattern of every row, if there is only one.
    constant: Option<Arc<Regex>>,
}

impl<'a> Patterns<'a> {
    fn new(args: &'a Arguments, source: impl Fn(&str) -> String) -> Result<Self> {
        let (mut compiled, is_constant) = (HashMap::default(), args.arrays[1].len() == 1);
        for pattern in (0..args.arrays[1].len()).filter_map(args.text(1)) {
            if !compiled.contains_key(pattern) {
                let shared = compile(pattern, source(pattern))?;
                // Threads that share one take turns at its scratch space.
                let is_busy = is_constant && args.rows >= 1024;
                compiled.insert(pattern, if is_busy { Arc::new(Regex::clone(&shared)) } else { shared });
            }
        }
        let [texts, patterns] = [0, 1].map(|place| args.arrays[place].as_string_view());
        Ok(Self { texts, patterns, constant: compiled.values().next().filter(|_| is_constant).cloned(), compiled })
    }

    /// A row's pattern and text.
    fn get(&self, row: usize) -> Option<(&Regex, &'a str)> {
        let cell = |texts: &'a StringViewArray| {
            let row = row.min(texts.len() - 1);
            texts.is_valid(row).then(|| texts.value(row))
        };
        Some((self.constant.as_ref().or_else(|| self.compiled.get(cell(self.patterns)?))?, cell(self.texts)?))
    }
}
