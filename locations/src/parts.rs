//! Paths as Hadoop takes them: lists, patterns with braces, and folders of part files.

use std::path::{Path, PathBuf};

use crate::location::globbed;
use crate::{Error, Object, Result, Url, exists, joined};

/// How many patterns one may stand for, and how deep folders may go.
const MAX_PATTERNS: usize = 10_000;
const MAX_DEPTH: usize = 64;

/// What starts the name of a file that has no rows, such as `_SUCCESS` or `.pig_schema`.
pub const HIDDEN: [char; 2] = ['_', '.'];

/// A path in S3, in HDFS or on this machine, which may be written as a `file:` URL.
pub fn plain(path: &str) -> Result<&str> {
    let path = path.strip_prefix("file://").or(path.strip_prefix("file:")).unwrap_or(path);
    if let Some(url) = Url::parse(path, Path::new("")).filter(|_| Object::at(Path::new(path)).is_none()) {
        let error = if url.is_database() {
            Error::new("this is a database, and not a file").hint("leave out `USING`, or use `HilStorage`")
        } else {
            Error::new("such URLs are not supported")
                .hint("copy the data to this machine, S3 or HDFS, and name that path")
        };
        return Err(error.in_file(url));
    }
    if path.is_empty() { Err(Error::new("the path is empty")) } else { Ok(path) }
}

/// Divides at the commas that are outside braces, up to a brace that closes none; then the rest.
fn choices(text: &str) -> (Vec<&str>, Option<&str>) {
    let (mut choices, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (place, byte) in text.bytes().enumerate() {
        match byte {
            b',' | b'}' if depth == 0 => {
                choices.push(&text[start..place]);
                start = place + 1;
                if byte == b'}' {
                    return (choices, Some(&text[start..]));
                }
            }
            b'{' => depth += 1,
            b'}' => depth -= 1,
            _ => {}
        }
    }
    choices.push(&text[start..]);
    (choices, None)
}

/// The paths or patterns in a list with commas.
pub fn listed(list: &str) -> Vec<&str> {
    if let (paths, None) = choices(list) { paths } else { vec![list] }
}

/// The files and folders that a pattern names from `folder`, in name order. A path that exists is never a pattern.
pub fn matching(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let pattern = plain(pattern)?;
    if exists(&joined(folder, pattern))? {
        return Ok(vec![joined(folder, pattern)]);
    }
    let failed = |cause: &dyn std::fmt::Display| Error::new(cause).in_file(pattern);
    let (mut pending, mut paths) = (vec![pattern.replace("[^", "[!").replace("**", "*")], Vec::new());
    for _ in 0..MAX_PATTERNS {
        let Some(pattern) = pending.pop() else {
            paths.sort();
            paths.dedup();
            return Ok(paths);
        };
        if let Some((before, (inner, Some(after)))) =
            pattern.split_once('{').map(|(before, rest)| (before, choices(rest)))
        {
            pending.extend(inner.into_iter().map(|choice| format!("{before}{choice}{after}")));
            continue;
        }
        let found = globbed(folder, Path::new(&pattern), glob::MatchOptions::new());
        paths.extend(found.map_err(|error| error.in_file(&pattern))?);
    }
    Err(failed(&format!("its braces stand for more than {MAX_PATTERNS} patterns")))
}

/// As [`matching`], where the pattern must match something.
pub fn existing(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let paths = matching(folder, pattern)?;
    if paths.is_empty() {
        return Err(Error::new("no such file or folder").in_file(joined(folder, plain(pattern)?).display()));
    }
    Ok(paths)
}

/// Whether `pattern` could name `path`, something in it, or a folder that holds it. Both are absolute.
pub fn overlaps(pattern: &Path, path: &Path) -> bool {
    pattern.iter().zip(path).all(|(pattern, name)| {
        let (pattern, name) = (pattern.to_string_lossy(), name.to_string_lossy());
        pattern == name
            || pattern.contains('{')
            || glob::Pattern::new(&pattern).is_ok_and(|pattern| pattern.matches(&name))
    })
}

fn is_hidden(path: &Path, marks: &[char]) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(marks))
}

/// Of a path that exists.
pub fn is_folder(path: &Path) -> Result<bool> {
    let found = Object::at(path).map_or_else(|| Ok(path.is_dir()), |object| Ok(!object.is_file()?));
    found.map_err(|error: Error| error.in_file(path.display()))
}

/// What a folder holds, in name order.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if let Some(object) = Object::at(folder) {
        return Ok(object.entries().map_err(|error| error.in_file(&object))?.iter().map(Object::path).collect());
    }
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(|cause| Error::from(cause).in_file(folder.display()))?;
    entries.sort();
    Ok(entries)
}

fn add_files(path: PathBuf, depth: usize, hidden: &[char], files: &mut Vec<PathBuf>) -> Result<()> {
    if !is_folder(&path)? {
        files.push(path);
        return Ok(());
    } else if depth == MAX_DEPTH {
        return Err(Error::new(format!("folders are nested more than {MAX_DEPTH} levels deep")).in_file(path.display()));
    }
    entries(&path)?
        .into_iter()
        .filter(|path| !is_hidden(path, hidden))
        .try_for_each(|path| add_files(path, depth + 1, hidden, files))
}

/// The files in a folder at any depth, in name order, but for what starts with one of `hidden`.
pub fn within(folder: &Path, hidden: &[char]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    add_files(folder.to_owned(), 0, hidden, &mut files).map(|()| files)
}

/// The data files that a list of patterns names, with all those in its folders. Each pattern must match something.
pub fn files(folder: &Path, list: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for pattern in if exists(&joined(folder, list))? { vec![list] } else { listed(list) } {
        let (paths, named) = (existing(folder, pattern)?, joined(folder, plain(pattern)?));
        paths
            .into_iter()
            .filter(|path| *path == named || !is_hidden(path, &HIDDEN))
            .try_for_each(|path| add_files(path, 0, &HIDDEN, &mut files))?;
    }
    Ok(files)
}
