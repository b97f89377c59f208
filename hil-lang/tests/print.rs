//! The printer, on the rule files of this repository.

use std::fs::{read_dir, read_to_string};
use std::path::{Path, PathBuf};

use hil_lang::ast::{Script, StatementKind};
use hil_lang::{Comments, FileId, parse, print};

fn rule_files(folder: &Path) -> Vec<PathBuf> {
    let entries = read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = entries.flat_map(|path| if path.is_dir() { rule_files(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|extension| extension == "hil")).collect()
}

/// The tree without the places of its nodes.
fn shape(script: &Script) -> String {
    let written = format!("{script:?}");
    let mut parts = written.split("Span {");
    parts.next().into_iter().chain(parts.map(|part| part.split_once('}').unwrap().1)).collect()
}

#[test]
fn a_printed_tree_parses_to_the_same_tree() {
    let repository = Path::new("..");
    let mut checked = 0;
    for path in ["rules", "tests/cases"].into_iter().flat_map(|folder| rule_files(&repository.join(folder))) {
        let text = read_to_string(&path).unwrap();
        let (script, errors) = parse(FileId::default(), &text);
        let has_pig = script.statements.iter().any(|statement| matches!(statement.kind, StatementKind::Pig(_)));
        // The tree does not say which syntax a function had, and the printer has only the usual one.
        if errors.is_empty() && !has_pig && !text.contains("@jaql") {
            let printed = print(&script, &Comments::default());
            assert_eq!(shape(&parse(FileId::default(), &printed).0), shape(&script), "{}\n{printed}", path.display());
            checked += 1;
        }
    }
    assert!(checked > 100, "{checked}");
}

#[test]
fn a_comment_cannot_end_its_line_and_become_code() {
    let (mut script, _) = parse(FileId::default(), "dump A;");
    let mut comments = Comments::default();
    script.statements[0].span = comments.add("a column\ndump B;\r*/ dump C;");
    let printed = print(&script, &comments);
    assert!(printed.starts_with("-- a column"), "{printed}");
    assert_eq!(shape(&parse(FileId::default(), &printed).0), shape(&script), "{printed}");
}
