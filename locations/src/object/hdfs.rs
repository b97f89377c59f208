//! The connection to HDFS, which Hadoop's configuration describes, and what its failures mean.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use hdfs_native::{Client, ClientBuilder, HdfsError};
use hdfs_native_object_store::HdfsObjectStore;

use super::service::{Connections, Store, wait};
use super::{FolderRequest, Object};
use crate::{Error, Result};

const DEFAULT_PORT: u16 = 8020;

/// Enough to fail over to a standby name node.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

const CONFIGURATION: &str = "HADOOP_CONF_DIR names the folder of core-site.xml and hdfs-site.xml";

/// `authority` is a name node, a name service, or empty for `fs.defaultFS`.
pub(super) fn client(authority: &str) -> Result<Client> {
    static CLIENTS: Connections<Client> = Connections::new();
    CLIENTS.get(authority, || wait(connect(authority.to_owned()))?)
}

async fn connect(authority: String) -> Result<Client> {
    let build = |authority: &str| {
        let builder = ClientBuilder::new().with_io_runtime(tokio::runtime::Handle::current());
        if authority.is_empty() { builder } else { builder.with_url(format!("hdfs://{authority}")) }.build()
    };
    let client = match build(&authority) {
        // With no port, it is taken for a name service first.
        Err(HdfsError::InvalidArgument(_)) if !authority.is_empty() && !authority.contains(':') => {
            build(&format!("{authority}:{DEFAULT_PORT}"))
        }
        built => built,
    };
    let client = client.map_err(|cause| {
        Error::new(format!("cannot tell which name node is meant: {cause}"))
            .hint(format!("write `hdfs://HOST:PORT/PATH`, or see that {CONFIGURATION}"))
    })?;
    match tokio::time::timeout(CONNECT_TIMEOUT, client.get_file_info("/")).await {
        Ok(Ok(_)) => Ok(client),
        // The client does not pass on what a name node says as it hangs up.
        Ok(Err(HdfsError::IOError(cause))) if cause.kind() == ErrorKind::ConnectionAborted => {
            Err(Error::new("the server hung up at once, as HDFS does if it wants a Kerberos login")
                .hint(format!("check the port; for Kerberos, run `kinit` and see that {CONFIGURATION}")))
        }
        Ok(Err(cause)) => Err(explained(&cause)),
        Err(_) => Err(unreachable(&format!("no answer in {} seconds", CONNECT_TIMEOUT.as_secs()))),
    }
}

pub(super) fn store(authority: &str) -> Result<Store> {
    Ok(Arc::new(HdfsObjectStore::new(client(authority)?)))
}

pub(super) fn absolute(object: &Object) -> String {
    format!("/{}", object.key)
}

/// Waits for the answer to a call of the [`Client`].
pub(super) fn request<T: Send + 'static>(
    call: impl Future<Output = hdfs_native::Result<T>> + Send + 'static,
) -> Result<T> {
    wait(call)?.map_err(|cause| explained(&cause))
}

/// Whether the folder was there.
pub(super) fn ask(folder: &Object, request: FolderRequest) -> Result<bool> {
    let (client, path) = (client(&folder.bucket)?, absolute(folder));
    let answer = wait(async move {
        match request {
            FolderRequest::Find => client.get_file_info(&path).await.map(|found| found.isdir),
            FolderRequest::Remove { with_files } => client.delete(&path, with_files).await,
            FolderRequest::Rename(to) => client.rename(&path, &absolute(&to), false).await.map(|()| true),
        }
    });
    match answer? {
        Err(HdfsError::FileNotFound(_)) => Ok(false),
        answer => answer.map_err(|cause| explained(&cause)),
    }
}

fn unreachable(cause: &str) -> Error {
    Error::new(format!("cannot reach HDFS: {cause}")).hint(format!("check the host and the port; {CONFIGURATION}"))
}

fn explained(error: &HdfsError) -> Error {
    let kerberos = |cause: &dyn std::fmt::Display| {
        Error::new(format!("HDFS wants a Kerberos login, and there is none that it takes ({cause})"))
            .hint(format!("run `kinit`, with libgssapi_krb5 installed, and see that {CONFIGURATION}"))
    };
    match error {
        HdfsError::IOError(cause) => unreachable(&Error::of_io(cause).message),
        HdfsError::SASLError(_) | HdfsError::GSSAPIError(..) | HdfsError::NoSASLMechanism => kerberos(error),
        HdfsError::RPCError(_, text) | HdfsError::FatalRPCError(_, text) => {
            match text.lines().next().unwrap_or_default() {
                line if line.contains("KERBEROS") => kerberos(&line),
                line => Error::new(format!("HDFS says: {line}")),
            }
        }
        other => Error::new(format!("the request to HDFS failed: {other}")),
    }
}

pub(super) fn explained_object(error: object_store::Error) -> Error {
    match &error {
        object_store::Error::NotFound { .. } => Error::new("no such file or directory"),
        object_store::Error::Precondition { .. } => Error::new("it was replaced while it was read"),
        object_store::Error::Generic { source, .. } if let Some(cause) = source.downcast_ref() => explained(cause),
        other => Error::new(format!("the request to HDFS failed: {other}")),
    }
}
