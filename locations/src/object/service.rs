//! The services that keep objects, and waiting for their answers.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, mpsc};

use object_store::ObjectStore;
use tokio::runtime::{Builder, Runtime};

use crate::{Error, Result};

pub(super) type Store = Arc<dyn ObjectStore>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Service {
    S3,
    Hdfs,
}

impl Service {
    pub fn name(self) -> &'static str {
        if self == Self::S3 { "S3" } else { "HDFS" }
    }

    pub fn store(self, bucket: &str) -> Result<Store> {
        static STORES: Connections<Store> = Connections::new();
        match self {
            #[cfg(feature = "s3")]
            Self::S3 => STORES.get(&format!("s3://{bucket}"), || super::s3::connect(bucket)),
            #[cfg(feature = "hadoop")]
            Self::Hdfs => STORES.get(&format!("hdfs://{bucket}"), || super::hdfs::store(bucket)),
            #[cfg(not(all(feature = "s3", feature = "hadoop")))]
            _ => STORES.get(bucket, || Err(self.missing())),
        }
    }

    #[cfg(not(all(feature = "s3", feature = "hadoop")))]
    pub fn missing(self) -> Error {
        let feature = if self == Self::S3 { "s3" } else { "hadoop" };
        Error::new(format!("this build of hil cannot reach {}", self.name()))
            .hint(format!("build it with Cargo's `--features {feature}`"))
    }

    pub fn wait<T: Send + 'static>(
        self,
        request: impl Future<Output = object_store::Result<T>> + Send + 'static,
    ) -> Result<T> {
        wait(request)?.map_err(|error| match self {
            #[cfg(feature = "s3")]
            Self::S3 => super::s3::explained(error),
            #[cfg(feature = "hadoop")]
            Self::Hdfs => super::hdfs::explained_object(error),
            #[cfg(not(all(feature = "s3", feature = "hadoop")))]
            _ => Error::new(error),
        })
    }
}

/// One for each address, made when it is first needed.
pub(super) struct Connections<T>(LazyLock<Mutex<HashMap<String, T>>>);

impl<T: Clone> Connections<T> {
    pub const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    pub fn get(&self, address: &str, connect: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(address) {
            known.insert(address.to_owned(), connect()?);
        }
        Ok(known[address].clone())
    }
}

/// Any thread may wait, even one of another runtime.
pub(super) fn wait<T: Send + 'static>(request: impl Future<Output = T> + Send + 'static) -> Result<T> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build());
    let (answer, answered) = mpsc::channel();
    RUNTIME.as_ref().map_err(Error::of_io)?.spawn(async move { answer.send(request.await) });
    answered.recv().map_err(|_| Error::new("the request was dropped"))
}
