//! Removing, copying and moving files for a script. Nothing is replaced unless that is asked for.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::{Access, Error, Location, Object, Result, StagedFiles, open, open_raw, parts};

fn about<T>(path: &Path, outcome: io::Result<T>) -> Result<T> {
    outcome.map_err(|cause| Error::from(cause).in_file(path.display()))
}

fn refuse(path: &Path, why: &str) -> Result<()> {
    Err(Error::new(why).in_file(path.display()))
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// A parameter that was left empty must not cost the user all that they have.
pub fn check_removable(path: &Path) -> Result<()> {
    if let Some(object) = Object::at(path).filter(Object::is_bucket) {
        return refuse(path, &format!("this is a whole {}, and is never removed", object.top()));
    }
    let kept = [std::env::current_dir().ok(), std::env::home_dir()].into_iter().flatten();
    match path.canonicalize() {
        Ok(whole) if is_folder(path) && kept.into_iter().any(|kept| kept.starts_with(&whole)) => {
            refuse(path, "this holds the working directory or the home folder, and is never removed")
        }
        _ => Ok(()),
    }
}

/// A link goes, and not what it leads to.
pub fn remove(path: &Path, takes_folders: bool) -> Result<()> {
    let object = Object::at(path);
    let path = object.as_ref().map_or_else(|| path.components().collect(), Object::path);
    let is_folder = if object.is_some() { parts::is_folder(&path)? } else { is_folder(&path) };
    if is_folder && !takes_folders {
        return refuse(&path, "this is a folder; `-r` removes one");
    }
    check_removable(&path)?;
    match (object, is_folder) {
        (Some(object), true) => object.remove_folder(),
        (Some(object), false) => object.remove(),
        (None, true) => fs::remove_dir_all(&path).map_err(Error::from),
        (None, false) => fs::remove_file(&path).map_err(Error::from),
    }
    .map_err(|error| error.in_file(path.display()))
}

/// In S3 and HDFS, writing a file makes its folders.
pub fn make_folder(path: &Path) -> Result<()> {
    if Object::at(path).is_some() { Ok(()) } else { about(path, fs::create_dir_all(path)) }
}

fn check_local(path: &Path) -> Result<()> {
    Object::at(path).map_or(Ok(()), |object| {
        refuse(path, &format!("this command does not work in {}; `LOAD` and `STORE` do", object.service()))
    })
}

pub fn touch(path: &Path) -> Result<()> {
    check_local(path)?;
    about(path, File::options().append(true).create(true).open(path).map(drop))
}

/// Where each source goes: into `target` if that is a folder, and else to that name.
fn destinations(sources: &[PathBuf], target: &Path, replaces: bool) -> Result<Vec<PathBuf>> {
    sources.iter().map(PathBuf::as_path).chain([target]).try_for_each(check_local)?;
    if sources.len() > 1 && !target.is_dir() {
        refuse(target, "several files go here, so it must be a folder")?;
    }
    let destination = |source: &PathBuf| {
        let path =
            if target.is_dir() { target.join(source.file_name().unwrap_or_default()) } else { target.to_owned() };
        let (whole, source) = (about(&path, std::path::absolute(&path))?, about(source, source.canonicalize())?);
        if whole.ancestors().any(|outer| outer.canonicalize().is_ok_and(|outer| outer == source)) {
            refuse(&path, "this is the source itself, or inside it")?;
        } else if path.exists() && !replaces {
            refuse(&path, "this exists already")?;
        }
        make_folder(whole.parent().unwrap_or(&whole)).map(|()| path)
    };
    sources.iter().map(destination).collect()
}

pub fn copy(sources: &[PathBuf], target: &Path, replaces: bool) -> Result<()> {
    fn copy_all(source: &Path, target: &Path) -> Result<()> {
        if !is_folder(source) {
            return about(source, fs::copy(source, target).map(drop));
        }
        let mut access = Access::default();
        access.limit_to(source);
        make_folder(target).and_then(|()| about(target, access.restrict(target)))?;
        parts::entries(source)?
            .iter()
            .try_for_each(|entry| copy_all(entry, &target.join(entry.file_name().unwrap_or_default())))
    }
    sources
        .iter()
        .zip(destinations(sources, target, replaces)?)
        .try_for_each(|(source, target)| copy_all(source, &target))
}

pub fn rename(sources: &[PathBuf], target: &Path) -> Result<()> {
    sources
        .iter()
        .zip(destinations(sources, target, false)?)
        .try_for_each(|(source, target)| about(source, fs::rename(source, target)))
}

/// The files end to end, as they are stored.
pub fn merge(files: &[PathBuf], target: &Path) -> Result<()> {
    let mut staging = StagedFiles::new(Access::of_inputs(files.iter().cloned()));
    let mut out = staging.create(target).map_err(|error| error.in_file(target.display()))?;
    files.iter().try_for_each(|file| {
        about(file, io::copy(&mut open_raw(file).map_err(|error| error.in_file(file.display()))?, &mut out).map(drop))
    })?;
    out.finish()?;
    staging.commit()
}

/// The files end to end, unpacked.
pub fn contents(files: &[PathBuf]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for file in files {
        about(file, open(&Location::File(file.clone()))?.read_to_end(&mut bytes))?;
    }
    Ok(bytes)
}
