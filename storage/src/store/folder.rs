//! A store's folder: `store.json` names the format and the current generation, which is a folder `data-N`.
//!
//! Whatever rewrites the whole store fills the next generation, and then replaces `store.json`.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::database::LOG;
use super::snapshot::{Fill, ModelFile};
use super::tree::Tree;
use super::{damaged, sync_folder, unwritable};
use crate::{Access, Error, Result};

/// Format 1 has no journal, and no checksum of its model. Formats 2 and 3 differ from this one only within
/// their models and entries.
pub(super) const FORMAT: u64 = 4;

pub const IN_USE: &str = "the store is in use by another process";

const MANIFEST: &str = "store.json";
const NEXT_MANIFEST: &str = "store.json.new";
const LOCK: &str = "lock";
/// Where the process that has the lock takes guests, if it does.
pub(super) const HOST: &str = "server.json";
/// It is there until the first generation is complete, and tells what is left of that from a store that lost its manifest.
const UNFINISHED: &str = "unfinished";
const GENERATION: &str = "data-";

const MODEL: &str = "model.json";
/// Left by an interrupted move to format 3. It counts if the manifest has its checksum.
const NEXT_MODEL: &str = "model.json.new";

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u64,
    #[serde(default)]
    generation: u64,
    #[serde(default)]
    model_checksum: String,
    /// What the generation took on disk when it was new.
    #[serde(default)]
    bytes: u64,
}

/// No other handle, in any process, has the folder while this lives.
pub(super) struct Folder {
    path: PathBuf,
    /// 0 until the first is complete.
    generation: u64,
    pub fresh_bytes: u64,
    cache_bytes: u64,
    is_own: bool,
    lock: File,
}

/// A generation that is being filled. Dropping it removes it.
struct Unfinished(Option<PathBuf>);

fn is_leftover(name: &str) -> bool {
    name.strip_prefix(GENERATION).is_some_and(|number| number.parse::<u64>().is_ok()) || name == NEXT_MANIFEST
}

/// Of a folder with no manifest.
fn refuse_lost_manifest(path: &Path) -> Result<()> {
    let has_model =
        |entry: fs::DirEntry| entry.file_name().to_str().is_some_and(is_leftover) && entry.path().join(MODEL).exists();
    let has_data = fs::read_dir(path).is_ok_and(|entries| entries.flatten().any(has_model));
    if has_data && !path.join(UNFINISHED).exists() { Err(damaged(format!("{MANIFEST} is missing"))) } else { Ok(()) }
}

pub(super) fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = Access::private().create(path, File::options().create(true).truncate(true))?;
    file.write_all(bytes).and_then(|()| file.sync_all())
}

fn checksum(model: &ModelFile) -> String {
    format!("{:016x}", model.checksum)
}

pub fn holds_store(path: &Path) -> bool {
    path.join(MANIFEST).is_file()
}

/// For a file that is about to be written.
pub fn refuse_own(folder: &Path, file: &Path) -> Result<()> {
    let (file, folder) = (crate::identity(file), crate::identity(folder));
    let first = file.strip_prefix(folder).ok().and_then(|within| within.iter().next()?.to_str());
    match first.filter(|&name| [MANIFEST, LOCK, HOST].contains(&name) || is_leftover(name)) {
        Some(name) => Err(Error::new(format!("`{name}` is part of the store itself")).hint("name a file elsewhere")),
        None => Ok(()),
    }
}

impl Folder {
    /// For a new store. The folder must be missing, or hold only what an unfinished store has left.
    pub fn create(path: &Path, cache_bytes: u64) -> Result<Self> {
        if let Some(object) = crate::Object::at(path) {
            return Err(Error::new(format!("a store cannot be kept in {}", object.service()))
                .hint("name a folder on this machine"));
        }
        let is_own = !path.exists();
        fs::create_dir_all(path)?;
        if !holds_store(path) {
            refuse_lost_manifest(path)?;
        }
        let is_unfinished = path.join(LOCK).exists();
        for entry in fs::read_dir(path)? {
            let name = entry?.file_name();
            if !(is_unfinished
                && name.to_str().is_some_and(|name| [LOCK, UNFINISHED].contains(&name) || is_leftover(name)))
            {
                let what = if holds_store(path) { "this is a store already" } else { "this folder is not empty" };
                return Err(Error::new(what).hint("a new store needs a folder of its own"));
            }
        }
        Access::private().restrict(path)?;
        let folder =
            Self { path: path.to_owned(), generation: 0, fresh_bytes: 0, cache_bytes, is_own, lock: lock(path)? };
        write_durably(&path.join(UNFINISHED), &[]).map_err(unwritable)?;
        // The right to write in a folder is not the right to open it.
        let _ = sync_folder(&path.join(".."));
        folder.tidy().map(|()| folder)
    }

    /// With the model and the tree of its current generation.
    pub fn open(path: &Path, cache_bytes: u64) -> Result<(Self, ModelFile, Tree)> {
        if !holds_store(path) {
            refuse_lost_manifest(path)?;
            return Err(Error::new("there is no store here").hint("`hil store init` makes one"));
        }
        let lock = lock(path)?;
        let _ = fs::remove_file(path.join(HOST));
        let Manifest { format, generation, model_checksum, bytes } =
            serde_json::from_slice(&fs::read(path.join(MANIFEST))?)
                .map_err(|_| damaged(format!("{MANIFEST} cannot be read")))?;
        if format > FORMAT {
            return Err(Error::new(format!("this store has format {format}, and this hil reads up to {FORMAT}"))
                .hint("use a later version of hil"));
        }
        let current = path.join(format!("{GENERATION}{generation}"));
        if generation == 0 || !current.join(LOG).is_file() {
            return Err(damaged(format!("{} has no data", current.display())));
        }
        let folder = Self { path: path.to_owned(), generation, fresh_bytes: bytes, cache_bytes, is_own: false, lock };
        if fs::read(current.join(NEXT_MODEL)).is_ok_and(|next| checksum(&ModelFile::new(next)) == model_checksum) {
            folder.take_next_model()?;
        }
        let model =
            fs::read(current.join(MODEL)).map_err(|cause| damaged(format!("{MODEL}: {}", Error::from(cause))))?;
        let model = ModelFile { is_outdated: format < FORMAT, ..ModelFile::new(model) };
        let tree = if format == 1 {
            folder.migrate(&model)?
        } else if checksum(&model) == model_checksum {
            Tree::open(&current, cache_bytes)?
        } else {
            return Err(damaged(format!("{MODEL} does not fit its checksum")));
        };
        folder.tidy()?;
        let _ = fs::remove_file(path.join(UNFINISHED));
        Ok((folder, model, tree))
    }

    fn take_next_model(&self) -> Result<()> {
        let current = self.path_of(self.generation);
        fs::rename(current.join(NEXT_MODEL), current.join(MODEL))
            .and_then(|()| sync_folder(&current))
            .map_err(unwritable)
    }

    /// From format 1 to format 2. If it is interrupted, the next opening starts it again.
    fn migrate(&self, model: &ModelFile) -> Result<Tree> {
        let current = self.path_of(self.generation);
        [&self.path, &current].into_iter().try_for_each(|folder| Access::private().restrict(folder))?;
        let tree = Tree::migrate(&current, self.cache_bytes)?;
        self.make_current(&Manifest {
            format: 2,
            generation: self.generation,
            model_checksum: checksum(model),
            bytes: 0,
        })?;
        sync_folder(&self.path)?;
        Ok(tree)
    }

    fn make_current(&self, manifest: &Manifest) -> Result<()> {
        let (staged, generation) = (self.path.join(NEXT_MANIFEST), manifest.generation);
        let manifest = serde_json::to_string(manifest).map_err(Error::new)? + "\n";
        sync_folder(&self.path_of(generation))
            .and_then(|()| write_durably(&staged, manifest.as_bytes()))
            .and_then(|()| fs::rename(&staged, self.path.join(MANIFEST)))
            .map_err(unwritable)
    }

    fn path_of(&self, generation: u64) -> PathBuf {
        self.path.join(format!("{GENERATION}{generation}"))
    }

    /// Every generation but the current one.
    fn leftovers(&self) -> io::Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            paths.extend(entry.file_name().to_str().is_some_and(is_leftover).then(|| entry.path()));
        }
        paths.retain(|path| *path != self.path_of(self.generation));
        Ok(paths)
    }

    fn tidy(&self) -> Result<()> {
        for path in self.leftovers()? {
            // What cannot go now goes at the next opening.
            let _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
        }
        Ok(())
    }

    /// Even those generations that readers still have.
    pub fn remove_earlier(&self) -> Result<()> {
        self.tidy()?;
        match self.leftovers()?.first() {
            Some(path) => Err(Error::new(format!("the change is made, but {} cannot be removed", path.display()))
                .hint("it holds the store as it was; close the store, and remove that folder")),
            None => Ok(sync_folder(&self.path)?),
        }
    }

    /// Fills the next generation, and makes it the current one.
    pub fn advance(&mut self, model: &ModelFile, fill: &mut Fill) -> Result<Tree> {
        let (generation, path) = (self.generation + 1, self.path_of(self.generation + 1));
        fs::create_dir(&path)?;
        let mut unfinished = Unfinished(Some(path.clone()));
        Access::private().restrict(&path)?;
        write_durably(&path.join(MODEL), &model.bytes).map_err(unwritable)?;
        Tree::create(&path, self.cache_bytes)?.fill(fill)?;
        // sled reads all that was written since it was last opened, so that is done now, and not by the next command.
        let tree = Tree::open(&path, self.cache_bytes)?;
        let bytes = tree.size()?;
        self.make_current(&Manifest { format: FORMAT, generation, model_checksum: checksum(model), bytes })?;
        (unfinished.0, self.generation, self.fresh_bytes) = (None, generation, bytes);
        // The rename has happened, so the caller must go on with the new tree.
        let _ = sync_folder(&self.path);
        let _ = fs::remove_file(self.path.join(UNFINISHED));
        Ok(tree)
    }
}

fn lock(folder: &Path) -> Result<File> {
    let file = Access::private().create(&folder.join(LOCK), File::options().create(true).truncate(false))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            Err(Error::new(IN_USE).hint("one process at a time has a store open; `hil serve` shares one among many"))
        }
        Err(TryLockError::Error(cause)) => Err(cause.into()),
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // A child process that is being started may hold a copy of the handle.
        let _ = self.lock.unlock();
        if self.generation == 0 {
            let _ = self.tidy();
            let _ = fs::remove_file(self.path.join(UNFINISHED));
            let _ = fs::remove_file(self.path.join(LOCK));
            let _ = self.is_own.then(|| fs::remove_dir(&self.path));
        }
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        let _ = self.0.as_ref().map(fs::remove_dir_all);
    }
}
