//! Files in S3 and HDFS, whose paths start with `s3://` and `hdfs://`.
//!
//! In S3, a folder is only the objects whose keys go on after a `/`.

#[cfg(feature = "hadoop")]
mod hdfs;
#[cfg(feature = "hadoop")]
mod hdfs_file;
mod reader;
#[cfg(feature = "s3")]
mod s3;
mod service;
#[cfg(feature = "hadoop")]
mod umask;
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
use service::{Service, Store};
pub use upload::Upload;

use crate::{Error, Result};

const SCHEMES: [(&str, Service); 4] =
    [("s3", Service::S3), ("s3a", Service::S3), ("s3n", Service::S3), ("hdfs", Service::Hdfs)];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    service: Service,
    /// Or the name node.
    bucket: String,
    key: String,
}

/// What HDFS can do with a folder, and an object store cannot.
#[cfg_attr(not(feature = "hadoop"), expect(dead_code))]
enum FolderRequest {
    Find,
    Remove { with_files: bool },
    Rename(Object),
}

/// `path` from `folder`, where either may be an [`Object`].
pub fn joined(folder: &Path, path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    if Object::at(path).is_some() { path.to_owned() } else { folder.join(path) }
}

impl Object {
    /// `None` for any other path. As on a disk, `..` leads up. With a slash missing, it is still no local path.
    pub fn at(path: &Path) -> Option<Self> {
        let (scheme, rest) = path.to_str()?.split_once(":/")?;
        let &(_, service) = SCHEMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(scheme))?;
        let (bucket, key) = match rest.strip_prefix('/').or((service == Service::S3).then_some(rest)) {
            Some(rest) => rest.split_once(std::path::is_separator).unwrap_or((rest, "")),
            None => ("", rest),
        };
        Some(Self { service, bucket: bucket.to_owned(), key: String::new() }.join(key))
    }

    fn with_key(&self, key: impl Into<String>) -> Self {
        Self { service: self.service, bucket: self.bucket.clone(), key: key.into() }
    }

    /// `S3` or `HDFS`.
    pub fn service(&self) -> &'static str {
        self.service.name()
    }

    /// What [`Self::is_bucket`] finds, in its service's words.
    pub fn top(&self) -> &'static str {
        if self.service == Service::S3 { "bucket" } else { "file system" }
    }

    /// Whether a folder can be empty, and can be renamed.
    pub fn has_real_folders(&self) -> bool {
        self.service == Service::Hdfs
    }

    #[cfg(feature = "hadoop")]
    fn ask_folder(&self, request: FolderRequest) -> Result<bool> {
        hdfs::ask(self, request)
    }

    #[cfg(not(feature = "hadoop"))]
    fn ask_folder(&self, _: FolderRequest) -> Result<bool> {
        Err(self.service.missing())
    }

    /// Where nothing is at `target`, and folders are real.
    pub fn rename_folder(&self, target: &Self) -> Result<()> {
        let is_found = self.ask_folder(FolderRequest::Rename(target.clone()))?;
        if is_found { Ok(()) } else { Err(Error::new("the folder that was written is gone")) }
    }

    pub fn join(&self, path: &str) -> Self {
        let mut names = Vec::new();
        for name in self.key.split('/').chain(path.split(std::path::is_separator)) {
            match name {
                "" | "." => {}
                ".." => drop(names.pop()),
                _ => names.push(name),
            }
        }
        self.with_key(names.join("/"))
    }

    pub fn path(&self) -> PathBuf {
        self.to_string().into()
    }

    pub fn name(&self) -> &str {
        self.key.rsplit('/').next().unwrap_or_default()
    }

    pub fn is_bucket(&self) -> bool {
        self.key.is_empty()
    }

    /// Makes a request about this object, and waits for its answer.
    fn ask<T: Send + 'static, F>(&self, request: impl FnOnce(Store, Key) -> F) -> Result<T>
    where
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let key = Key::parse(&self.key).map_err(Error::new)?;
        self.service.wait(request(self.service.store(&self.bucket)?, key))
    }

    pub fn put(&self, bytes: Bytes) -> Result<()> {
        #[cfg(feature = "hadoop")]
        if self.service == Service::Hdfs {
            return hdfs_file::HiddenFile::put(self, bytes);
        }
        self.ask(|store, key| async move { store.put(&key, bytes.into()).await.map(drop) })
    }

    /// All of it, or a part.
    pub fn get(&self, part: Option<Range<u64>>) -> Result<Vec<u8>> {
        let options = object_store::GetOptions::new().with_range(part);
        self.ask(|store, key| async move { Ok(store.get_opts(&key, options).await?.bytes().await?.into()) })
    }

    pub fn open(&self) -> Result<impl Read + use<>> {
        reader::Reader::new(self.clone())
    }

    pub fn is_file(&self) -> Result<bool> {
        let head = |store: Store, key| async move {
            match store.head(&key).await {
                Err(object_store::Error::NotFound { .. }) => Ok(false),
                found => found.map(|_| true),
            }
        };
        if self.is_bucket() { Ok(false) } else { self.ask(head) }
    }

    /// At most so many of the files in it, at any depth, in name order.
    pub fn files(&self, most: usize) -> Result<Vec<Self>> {
        let found: Vec<_> = self.ask(|store, key| store.list(Some(&key)).take(most).try_collect())?;
        let own = |found: object_store::ObjectMeta| self.with_key(found.location);
        Ok(found.into_iter().map(own).filter(|file| file != self).sorted_by_cached_key(Self::path).collect())
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.is_file()? || self.is_folder()?)
    }

    pub fn is_folder(&self) -> Result<bool> {
        if self.has_real_folders() {
            return self.ask_folder(FolderRequest::Find);
        }
        // The first may be the folder's own marker.
        Ok(!self.files(2)?.is_empty())
    }

    /// The files and folders directly in it, in name order.
    pub fn entries(&self) -> Result<Vec<Self>> {
        let found = self.ask(|store, key| async move { store.list_with_delimiter(Some(&key)).await })?;
        let keys = found.objects.into_iter().map(|file| file.location).chain(found.common_prefixes);
        let entries = keys.map(|key| self.with_key(key));
        Ok(entries.filter(|entry| entry != self).sorted_by_cached_key(Self::path).dedup().collect())
    }

    /// The files and folders that it names as a pattern, in name order.
    pub fn matching(&self, options: glob::MatchOptions) -> Result<Vec<Self>> {
        let mut found = vec![self.with_key("")];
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
        let existing = found
            .into_iter()
            .sorted_by_cached_key(Self::path)
            .dedup()
            .map(|object| Ok(object.exists()?.then_some(object)));
        existing.filter_map(Result::transpose).collect()
    }

    /// Itself, and every folder below it that has a file.
    fn folders(&self) -> Result<Vec<Self>> {
        let above = |file: Self| {
            let parents =
                std::iter::successors(Some(file.join("..")), |folder| (folder != self).then(|| folder.join("..")));
            parents.collect_vec()
        };
        Ok(self.files(usize::MAX)?.into_iter().flat_map(above).sorted_by_cached_key(Self::path).dedup().collect())
    }

    pub fn remove(&self) -> Result<()> {
        self.ask(|store, key| async move { store.delete(&key).await })
    }

    /// Does not wait, and so does not know if it worked.
    pub fn remove_later(&self) {
        let _ = self.ask(|store, key| async move {
            tokio::spawn(async move { store.delete(&key).await });
            Ok(())
        });
    }

    pub fn remove_folder(&self) -> Result<()> {
        if self.has_real_folders() {
            return self.ask_folder(FolderRequest::Remove { with_files: true }).map(drop);
        }
        self.ask(|store, key| {
            let files = store.list(Some(&key)).map_ok(|file| file.location).boxed();
            store.delete_stream(files).try_for_each(|_| async { Ok(()) })
        })
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}://{}/{}", self.service().to_lowercase(), self.bucket, self.key)
    }
}
