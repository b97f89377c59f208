//! Paths as Hadoop takes them: lists, patterns with braces, and folders of part files.

use std::path::{Path, PathBuf};

use crate::{Error, Result, Url};

/// How many patterns one may stand for, and how deep folders may go.
const MAX_PATTERNS: usize = 10_000;
const MAX_DEPTH: usize = 64;

/// A path on this machine, which may be written as a `file:` URL.
pub fn local(path: &str) -> Result<&str> {
    let path = path.strip_prefix("file://").or(path.strip_prefix("file:")).unwrap_or(path);
    if let Some(url) = Url::parse(path, Path::new("")) {
        let error = if url.is_database() {
            Error::new("this is a database, and not a file").hint("leave out `USING`, or use `HilStorage`")
        } else {
            Error::new("URLs are not supported").hint("copy the data to this machine, and name that path")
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
    let pattern = local(pattern)?;
    if folder.join(pattern).symlink_metadata().is_ok() {
        return Ok(vec![folder.join(pattern)]);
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
        let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
        for path in glob::glob(&whole.to_string_lossy()).map_err(|cause| failed(&cause))? {
            paths.push(path.map_err(|cause| failed(&cause))?);
        }
    }
    Err(failed(&format!("its braces stand for more than {MAX_PATTERNS} patterns")))
}

/// As [`matching`], where the pattern must match something.
pub fn existing(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let paths = matching(folder, pattern)?;
    if paths.is_empty() {
        return Err(Error::new("no such file or folder").in_file(folder.join(local(pattern)?).display()));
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

/// Such as `_SUCCESS` and `.pig_schema`.
fn is_hidden(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"_") || name.as_encoded_bytes().starts_with(b"."))
}

/// What a folder holds, in name order.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(|cause| Error::from(cause).in_file(folder.display()))?;
    entries.sort();
    Ok(entries)
}

fn add_files(path: PathBuf, depth: usize, files: &mut Vec<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        files.push(path);
        return Ok(());
    } else if depth == MAX_DEPTH {
        return Err(Error::new(format!("folders are nested more than {MAX_DEPTH} levels deep")).in_file(path.display()));
    }
    entries(&path)?.into_iter().filter(|path| !is_hidden(path)).try_for_each(|path| add_files(path, depth + 1, files))
}

/// The data files that a list of patterns names, with all those in its folders. Each pattern must match something.
pub fn files(folder: &Path, list: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for pattern in if folder.join(list).exists() { vec![list] } else { listed(list) } {
        let (paths, named) = (existing(folder, pattern)?, folder.join(local(pattern)?));
        paths
            .into_iter()
            .filter(|path| *path == named || !is_hidden(path))
            .try_for_each(|path| add_files(path, 0, &mut files))?;
    }
    Ok(files)
}
