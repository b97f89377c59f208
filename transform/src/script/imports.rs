//! `import`, from files and packs or from the texts that a store has kept.

use std::path::{Path, PathBuf};

use hil_lang::ast::Name;
use hil_lang::{Diagnostic, masked_in_servers};
use serde::{Deserialize, Serialize};

use super::{Packs, Script};
use crate::failure::error;

/// A rule file and all that it imports, so that it means the same whatever becomes of those. Part of a store's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Texts {
    main: Text,
    /// For each `import`, in the order that they are met; `None` for one of a file that is there already.
    imports: Vec<Option<Text>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Text {
    name: String,
    text: String,
    is_pack: bool,
}

pub(super) enum Imports<'a> {
    /// With the files that have been read.
    Read(Vec<PathBuf>),
    Kept(std::slice::Iter<'a, Option<Text>>),
}

impl Script {
    /// Without passwords.
    pub fn texts(&self) -> Texts {
        let kept = |name: &str, text: &str, is_pack| {
            let name = Path::new(name).file_name().unwrap_or_default().to_string_lossy().into_owned();
            Text { name, text: masked_in_servers(text), is_pack }
        };
        let imports = self
            .imported
            .iter()
            .map(|added| added.as_ref().map(|import| kept(&import.name, &import.text, import.is_pack)));
        Texts {
            main: kept(self.sources.name(self.root), self.sources.text(self.root), false),
            imports: imports.collect(),
        }
    }

    pub fn of_texts(Texts { main, imports }: &Texts, packs: Packs) -> Self {
        let mut script = Self::empty(packs);
        script.add(&main.name, &main.text, Some(PathBuf::new()), &mut Imports::Kept(imports.iter()));
        script
    }

    pub(super) fn import(&mut self, target: &Name, imports: &mut Imports) -> Result<(), Diagnostic> {
        let (found, folder) = match imports {
            Imports::Kept(texts) => (texts.next().cloned().flatten(), PathBuf::new()),
            Imports::Read(seen) => {
                let (text, identity) = self.find(target)?;
                let folder = Path::new(&text.name).parent().map(Path::to_owned).unwrap_or_default();
                // Each file is read once, however many others import it.
                let is_new = !seen.contains(&identity);
                seen.push(identity);
                (is_new.then_some(text), folder)
            }
        };
        self.imported.push(found.clone());
        if let Some(Text { name, text, is_pack }) = found {
            self.add(&name, &text, (!is_pack).then_some(folder), imports);
        }
        Ok(())
    }

    /// With one spelling for where it is.
    fn find(&self, target: &Name) -> Result<(Text, PathBuf), Diagnostic> {
        if target.text.contains(['/', '\\', '.']) {
            let path = hil_storage::joined(
                self.folder(target.span.file),
                target.text.strip_prefix("./").unwrap_or(&target.text),
            );
            let text = Self::read_text(&path).map_err(|problem| problem.at(target.span))?;
            let text = Text { name: path.display().to_string(), text, is_pack: false };
            return Ok((text, hil_storage::identity(&path)));
        }
        let text = self.packed(&format!("{}.hil", target.text)).ok_or_else(|| {
            error(format!("there is no pack '{}'", target.text), target.span)
                .suggest(&target.text, self.pack_names())
                .hint("a file of your own is imported as './name.hil'")
        })?;
        Ok((
            Text { name: format!("pack '{}'", target.text), text: text.to_owned(), is_pack: true },
            PathBuf::from(&target.text),
        ))
    }
}
