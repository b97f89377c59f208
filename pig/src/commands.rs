//! The commands that work on files, and those that a shell runs.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use hil_lang::ast::Name;
use hil_lang::{Diagnostic, Span};
use hil_storage::{housekeeping, joined, parts};
use hil_transform::failure::{Failure, Result, error, fail};
use itertools::Itertools;

#[derive(Clone, Debug)]
pub struct FileCommand {
    verb: Verb,
    words: Vec<String>,
    folder: PathBuf,
    span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verb {
    Remove { is_forced: bool, takes_folders: bool },
    MakeFolder,
    Touch,
    Copy { replaces: bool },
    Move,
    Merge,
    Print,
    List,
    Where,
    Shell,
}

const OF_FS: &str =
    "-cat, -copyFromLocal, -copyToLocal, -cp, -get, -getmerge, -ls, -mkdir, -mv, -put, -rm, -rmr and -touchz";

impl FileCommand {
    pub(crate) fn new(name: &Name, words: &[Name], folder: &Path, span: Span) -> Result<Self> {
        let is_fs = name.text == "fs" && !words.is_empty();
        let (name, words) = if is_fs { (&words[0], &words[1..]) } else { (name, words) };
        let count = words.iter().take_while(|word| is_fs && word.text.starts_with('-')).count();
        let (flags, words) = words.split_at(count);
        let has = |flag: &str| flags.iter().any(|given| given.text.eq_ignore_ascii_case(flag));
        let (verb, known_flags, least): (_, &[&str], _) =
            match (is_fs, name.text.to_lowercase().trim_start_matches('-')) {
                (_, verb @ ("rm" | "rmf" | "rmr")) => {
                    let takes_folders = !is_fs || verb == "rmr" || has("-r");
                    (
                        Verb::Remove { is_forced: verb == "rmf" || has("-f"), takes_folders },
                        &["-r", "-R", "-f", "-skipTrash"],
                        1,
                    )
                }
                (_, "mkdir") => (Verb::MakeFolder, &["-p"], 1),
                (true, "touchz") => (Verb::Touch, &[], 1),
                (_, "cp" | "copyfromlocal" | "copytolocal") | (true, "put" | "get") => {
                    (Verb::Copy { replaces: has("-f") }, &["-f"], 2)
                }
                (_, "mv") | (true, "movefromlocal") => (Verb::Move, &[], 2),
                (true, "getmerge") => (Verb::Merge, &[], 2),
                (_, "cat") | (true, "text") => (Verb::Print, &[], 1),
                (_, "ls") => (Verb::List, &[], 0),
                (false, "pwd") => (Verb::Where, &[], 0),
                (false, "sh") => (Verb::Shell, &[], 1),
                _ => {
                    let refusal = error(format!("the command `{}` is not supported", name.text), name.span);
                    return fail(if is_fs { refusal.hint(format!("`fs` has {OF_FS}")) } else { refusal });
                }
            };
        if let Some(flag) = flags.iter().find(|flag| !known_flags.contains(&flag.text.as_str())) {
            return fail(error(format!("the option `{}` of `{}` is not supported", flag.text, name.text), flag.span));
        } else if words.len() < least {
            let wanted = if least == 2 { "a source and a target" } else { "more words" };
            return fail(error(format!("`{}` needs {wanted}", name.text), span));
        }
        let word = |word: &Name| match verb {
            Verb::Shell => Ok(word.text.clone()),
            _ => parts::plain(&word.text).map(str::to_owned).map_err(|cause| Failure::from(cause).at(word.span)),
        };
        Ok(Self { verb, words: words.iter().map(word).try_collect()?, folder: folder.to_owned(), span })
    }

    pub(crate) fn can_write(&self) -> bool {
        !matches!(self.verb, Verb::Remove { .. } | Verb::Print | Verb::List | Verb::Where)
    }

    /// Gives what it prints.
    pub fn run(&self) -> Result<Vec<u8>> {
        self.output().map_err(|failure| failure.at(self.span))
    }

    fn output(&self) -> Result<Vec<u8>> {
        let (folder, words) = (&self.folder, &self.words[..]);
        let (sources, target) =
            words.split_last().map_or((words, PathBuf::new()), |(last, rest)| (rest, joined(folder, last)));
        let each = |words: &[String], find: fn(&Path, &str) -> hil_storage::Result<Vec<PathBuf>>| {
            words.iter().map(|pattern| find(folder, pattern)).flatten_ok().collect::<hil_storage::Result<Vec<_>>>()
        };
        let lines =
            |paths: Vec<PathBuf>| paths.iter().map(|path| format!("{}\n", path.display())).join("").into_bytes();
        match self.verb {
            Verb::Remove { is_forced, takes_folders } => {
                let paths = each(words, if is_forced { parts::matching } else { parts::existing })?;
                paths.iter().try_for_each(|path| housekeeping::remove(path, takes_folders))?;
            }
            Verb::MakeFolder => words.iter().try_for_each(|path| housekeeping::make_folder(&joined(folder, path)))?,
            Verb::Touch => words.iter().try_for_each(|path| housekeeping::touch(&joined(folder, path)))?,
            Verb::Copy { replaces } => housekeeping::copy(&each(sources, parts::existing)?, &target, replaces)?,
            Verb::Move => housekeeping::rename(&each(sources, parts::existing)?, &target)?,
            Verb::Merge => housekeeping::merge(&each(sources, parts::files)?, &target)?,
            Verb::Print => return Ok(housekeeping::contents(&each(words, parts::files)?)?),
            Verb::List => {
                let paths = if words.is_empty() { vec![folder.join(".")] } else { each(words, parts::existing)? };
                let inside =
                    |path: PathBuf| if parts::is_folder(&path)? { parts::entries(&path) } else { Ok(vec![path]) };
                return Ok(lines(paths.into_iter().map(inside).flatten_ok().try_collect()?));
            }
            Verb::Where => return Ok(lines(vec![hil_storage::identity(&folder.join("."))])),
            Verb::Shell => {
                // Quotes around a word are gone by now, so one with spaces gets them back.
                let word = |word: &String| {
                    if word.contains(' ') { format!("'{}'", word.replace('\'', r"'\''")) } else { word.clone() }
                };
                let line = words.iter().map(word).join(" ");
                return Ok(succeeded(&line, shell(&line, folder).output())?);
            }
        }
        Ok(Vec::new())
    }
}

/// As in Pig, bash runs it, and also finds programs in `folder`.
pub(crate) fn shell(line: &str, folder: &Path) -> Command {
    let mut command = Command::new("bash");
    command.arg("-c").arg(format!("PATH=\"$PATH:$PWD\"; {line}")).current_dir(folder.join("."));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// The output of a command, or else an error with the last of its complaints.
pub(crate) fn succeeded(line: &str, ended: std::io::Result<Output>) -> std::result::Result<Vec<u8>, Diagnostic> {
    const SHOWN_LINES: usize = 5;
    let ended = ended.map_err(|cause| Diagnostic::error(format!("bash cannot run `{line}`: {cause}")))?;
    if ended.status.success() {
        return Ok(ended.stdout);
    }
    let (said, failure) =
        (String::from_utf8_lossy(&ended.stderr), Diagnostic::error(format!("`{line}` failed ({})", ended.status)));
    Err(said.lines().tail(SHOWN_LINES).fold(failure, |failure, said| failure.hint(format!("it said: {said}"))))
}

/// For a parameter in backticks.
pub(crate) fn shell_output(line: &str, folder: &Path) -> std::result::Result<String, Diagnostic> {
    Ok(String::from_utf8_lossy(&succeeded(line, shell(line, folder).output())?).trim().to_owned())
}
