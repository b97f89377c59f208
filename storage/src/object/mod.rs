//! Files in S3, whose paths start with `s3://`. A folder is the objects whose keys go on after a `/`.

mod reader;
mod service;
mod upload;

use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt};

use crate::{Error, Result};
use service::Store;
pub(crate) use upload::Upload;

/// The last two are Hadoop's.
const SCHEMES: [&str; 3] = ["s3", "s3a", "s3n"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    bucket: String,
    key: String,
}

/// `path` from `folder`, where either may be in S3.
pub fn joined(folder: &Path, path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    if Object::at(path).is_some() { path.to_owned() } else { folder.join(path) }
}

impl Object {
    /// `None` for any other path. As on a disk, `..` leads up. With a slash missing, it is still no local path.
    pub fn at(path: &Path) -> Option<Self> {
        let (scheme, rest) = path.to_str()?.split_once(":/")?;
        let rest = rest.strip_prefix('/').unwrap_or(rest);
        SCHEMES.iter().find(|own| own.eq_ignore_ascii_case(scheme))?;
        let (bucket, key) = rest.split_once(std::path::is_separator).unwrap_or((rest, ""));
        Some(Self { bucket: bucket.to_owned(), key: String::new() }.join(key))
    }

    pub(crate) fn join(&self, path: &str) -> Self {
        let mut names = Vec::new();
        for name in self.key.split('/').chain(path.split(std::path::is_separator)) {
            match name {
                "" | "." => {}
                ".." => drop(names.pop()),
                _ => names.push(name),
            }
        }
        Self { bucket: self.bucket.clone(), key: names.join("/") }
    }

    pub fn path(&self) -> PathBuf {
        self.to_string().into()
    }

    pub(crate) fn name(&self) -> &str {
        self.key.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn is_bucket(&self) -> bool {
        self.key.is_empty()
    }

    /// Makes a request about this object, and waits for its answer.
    fn ask<T: Send + 'static, F>(&self, request: impl FnOnce(Store, Key) -> F) -> Result<T>
    where
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let key = Key::parse(&self.key).map_err(Error::new)?;
        service::wait(request(service::store(&self.bucket)?, key))
    }

    pub(crate) fn put(&self, bytes: Bytes) -> Result<()> {
        self.ask(|store, key| async move { store.put(&key, bytes.into()).await.map(drop) })
    }

    /// All of it, or a part.
    pub(crate) fn get(&self, part: Option<Range<u64>>) -> Result<Vec<u8>> {
        let options = object_store::GetOptions::new().with_range(part);
        self.ask(|store, key| async move { Ok(store.get_opts(&key, options).await?.bytes().await?.into()) })
    }

    pub(crate) fn open(&self) -> Result<impl Read + use<>> {
        reader::Reader::new(self.clone())
    }

    pub(crate) fn is_file(&self) -> Result<bool> {
        let head = |store: Store, key| async move {
            match store.head(&key).await {
                Err(object_store::Error::NotFound { .. }) => Ok(false),
                found => found.map(|_| true),
            }
        };
        if self.is_bucket() { Ok(false) } else { self.ask(head) }
    }

    /// At most so many of the files in it, at any depth, in name order.
    pub(crate) fn files(&self, most: usize) -> Result<Vec<Self>> {
        let found: Vec<_> = self.ask(|store, key| store.list(Some(&key)).take(most).try_collect())?;
        let own = |found: object_store::ObjectMeta| Self { bucket: self.bucket.clone(), key: found.location.into() };
        Ok(found.into_iter().map(own).filter(|file| file != self).sorted_by_cached_key(Self::path).collect())
    }

    pub(crate) fn exists(&self) -> Result<bool> {
        Ok(self.is_file()? || self.is_folder()?)
    }

    pub(crate) fn is_folder(&self) -> Result<bool> {
        // The first may be the folder's own marker.
        Ok(!self.files(2)?.is_empty())
    }

    /// The files and folders directly in it, in name order.
    pub(crate) fn entries(&self) -> Result<Vec<Self>> {
        let found = self.ask(|store, key| async move { store.list_with_delimiter(Some(&key)).await })?;
        let keys = found.objects.into_iter().map(|file| file.location).chain(found.common_prefixes);
        let entries = keys.map(|key| Self { bucket: self.bucket.clone(), key: key.into() });
        Ok(entries.filter(|entry| entry != self).sorted_by_cached_key(Self::path).dedup().collect())
    }

    /// The files and folders that it names as a pattern, in name order.
    pub(crate) fn matching(&self, options: glob::MatchOptions) -> Result<Vec<Self>> {
        let mut found = vec![Self { bucket: self.bucket.clone(), key: String::new() }];
        for name in self.key.split('/') {
            let pattern = glob::Pattern::new(name).map_err(Error::new)?;
            let fits = |entry: &Self| pattern.matches_with(entry.name(), options);
            let within = |folder: &Self| match name {
                "**" => folder.folders(),
                _ if name.contains(['*', '?', '[']) => Ok(folder.entries()?.into_iter().filter(fits).collect()),
                _ => Ok(vec![folder.join(name)]),
            };
            found = found.iter().map(within).flatten_ok().try_collect()?;
        }
        let existing =
            found.into_iter().sorted_by_cached_key(Self::path).dedup().map(|own| Ok(own.exists()?.then_some(own)));
        existing.filter_map(Result::transpose).collect()
    }

    /// Itself, and every folder below it that has a file.
    fn folders(&self) -> Result<Vec<Self>> {
        let above = |file: Self| {
            let parents = std::iter::successors(Some(file.join("..")), |own| (own != self).then(|| own.join("..")));
            parents.collect_vec()
        };
        Ok(self.files(usize::MAX)?.into_iter().flat_map(above).sorted_by_cached_key(Self::path).dedup().collect())
    }

    pub(crate) fn remove(&self) -> Result<()> {
        self.ask(|store, key| async move { store.delete(&key).await })
    }

    /// Does not wait, and so does not know if it worked.
    pub(crate) fn remove_later(&self) {
        let _ = self.ask(|store, key| async move {
            tokio::spawn(async move { store.delete(&key).await });
            Ok(())
        });
    }

    pub(crate) fn remove_folder(&self) -> Result<()> {
        self.ask(|store, key| {
            let files = store.list(Some(&key)).map_ok(|file| file.location).boxed();
            store.delete_stream(files).try_for_each(|_| async { Ok(()) })
        })
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "s3://{}/{}", self.bucket, self.key)
    }
}
