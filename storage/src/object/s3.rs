//! The connection to S3, which the environment describes, and what its failures mean.

use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting};

use super::service::Store;
use crate::{Error, Result};

pub(super) fn connect(bucket: &str) -> Result<Store> {
    /// With none of these, the client would ask the network for an instance's role, and wait long for no answer.
    const CREDENTIALS: [Setting; 6] = [
        Setting::AccessKeyId,
        Setting::WebIdentityTokenFile,
        Setting::ContainerCredentialsRelativeUri,
        Setting::ContainerCredentialsFullUri,
        Setting::MetadataEndpoint,
        Setting::SkipSignature,
    ];
    let is_name = !bucket.is_empty() && bucket.bytes().all(|own| own.is_ascii_alphanumeric() || b"-._".contains(&own));
    if !is_name {
        return Err(Error::new("this names no bucket").hint("write `s3://BUCKET/KEY`, with no user, host or port"));
    }
    let builder = AmazonS3Builder::from_env().with_bucket_name(bucket);
    let given = |setting: &Setting| builder.get_config_value(setting).filter(|value| value != "false");
    if CREDENTIALS.iter().all(|setting| given(setting).is_none()) {
        return Err(Error::new("there are no credentials for S3")
            .hint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a public bucket"));
    }
    let in_headers = [Setting::AccessKeyId, Setting::SecretAccessKey, Setting::Token, Setting::Region];
    if let Some(setting) = in_headers.iter().find(|own| given(own).is_some_and(|value| !is_plain(&value))) {
        return Err(Error::new(format!(
            "{} has a space, a line end or the like in it",
            setting.as_ref().to_uppercase()
        )));
    }
    let endpoint = given(&Setting::S3Endpoint).or(given(&Setting::Endpoint));
    if let Some(endpoint) = endpoint.as_ref().filter(|own| !is_web_address(own)) {
        return Err(Error::new(format!("the endpoint of S3, '{endpoint}', is not a URL"))
            .hint("set AWS_ENDPOINT_URL to one such as https://HOST:PORT"));
    }
    let retry =
        object_store::RetryConfig { max_retries: 5, retry_timeout: Duration::from_secs(60), ..Default::default() };
    let builder = builder.with_allow_http(endpoint.is_some_and(|own| own.starts_with("http://"))).with_retry(retry);
    Ok(Arc::new(builder.build().map_err(explained)?))
}

/// The client panics on any other setting.
fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_graphic())
}

fn is_web_address(text: &str) -> bool {
    is_plain(text) && url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

pub(super) fn explained(error: object_store::Error) -> Error {
    let text = error.to_string();
    let code = text.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map(|(code, _)| code);
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    let plain = |cause: &(dyn std::error::Error + 'static)| {
        cause.downcast_ref().map_or(cause.to_string(), |io| Error::of_io(io).message)
    };
    match (&error, code) {
        (_, Some("NoSuchBucket")) => Error::new("there is no such bucket"),
        (object_store::Error::NotFound { .. }, _) => Error::new("no such object"),
        (object_store::Error::InvalidPath { source }, _) => Error::new(format!(
            "a key there has a control character or `//` in it: {}",
            source.to_string().escape_debug()
        )),
        (object_store::Error::Precondition { .. }, _) => Error::new("it was replaced while it was read"),
        (object_store::Error::PermissionDenied { .. } | object_store::Error::Unauthenticated { .. }, _)
        | (_, Some("AccessDenied" | "InvalidAccessKeyId" | "SignatureDoesNotMatch")) => {
            Error::new(format!("S3 refuses access{}", code.map(|code| format!(" ({code})")).unwrap_or_default()))
                .hint("check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and what those may do")
        }
        (_, Some(code)) => Error::new(format!("S3 answers {code}")),
        _ => Error::new(format!("the request to S3 failed: {}", causes.last().map_or(text, plain)))
            .hint("check AWS_ENDPOINT_URL and AWS_REGION"),
    }
}
