//! The connection to S3, which the environment describes, and what its failures mean.

use std::sync::Arc;
use std::time::Duration;

use object_store::StaticCredentialProvider;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Setting, AwsCredential};

use super::service::Store;
use crate::{Error, Result};

pub(super) fn connect(bucket: &str) -> Result<Store> {
    Ok(Arc::new(build(AmazonS3Builder::from_env(), bucket)?))
}

/// With no complete set of credentials, the client would ask the network for an instance's role.
fn with_credentials(builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
    const NEEDS: [(Setting, &str, Setting, &str); 2] = [
        (Setting::WebIdentityTokenFile, "AWS_WEB_IDENTITY_TOKEN_FILE", Setting::RoleArn, "AWS_ROLE_ARN"),
        (
            Setting::ContainerCredentialsFullUri,
            "AWS_CONTAINER_CREDENTIALS_FULL_URI",
            Setting::ContainerAuthorizationTokenFile,
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
        ),
    ];
    const ENOUGH: [Setting; 3] =
        [Setting::AccessKeyId, Setting::ContainerCredentialsRelativeUri, Setting::MetadataEndpoint];
    let has = |setting: &Setting| builder.get_config_value(setting).is_some();
    let skips = builder.get_config_value(&Setting::SkipSignature).unwrap_or_default().to_lowercase();
    if ["1", "true", "on", "yes", "y"].contains(&skips.as_str()) {
        let nobody = AwsCredential { key_id: String::new(), secret_key: String::new(), token: None };
        return Ok(builder.with_credentials(Arc::new(StaticCredentialProvider::new(nobody))));
    } else if ENOUGH.iter().any(has) || NEEDS.iter().any(|(first, _, second, _)| has(first) && has(second)) {
        return Ok(builder);
    }
    Err(match NEEDS.iter().find(|(first, ..)| has(first)) {
        Some((_, given, _, lacking)) => Error::new(format!("{given} is set, and needs {lacking} too"))
            .hint("set that, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        None => Error::new("there are no credentials for S3")
            .hint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a public bucket"),
    })
}

fn build(builder: AmazonS3Builder, bucket: &str) -> Result<AmazonS3> {
    let is_name =
        !bucket.is_empty() && bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    if !is_name {
        return Err(Error::new("this names no bucket").hint("write `s3://BUCKET/KEY`, with no user, host or port"));
    }
    let builder = with_credentials(builder.with_bucket_name(bucket))?;
    let given = |setting: &Setting| builder.get_config_value(setting);
    let in_headers = [Setting::AccessKeyId, Setting::SecretAccessKey, Setting::Token, Setting::Region];
    if let Some(setting) = in_headers.iter().find(|variable| given(variable).is_some_and(|value| !is_plain(&value))) {
        return Err(Error::new(format!(
            "{} has a space, a line end or the like in it",
            setting.as_ref().to_uppercase()
        )));
    }
    let endpoint = given(&Setting::S3Endpoint).or(given(&Setting::Endpoint));
    if let Some(endpoint) = endpoint.as_ref().filter(|address| !is_web_address(address)) {
        return Err(Error::new(format!("the endpoint of S3, '{endpoint}', is not a URL"))
            .hint("set AWS_ENDPOINT_URL to one such as https://HOST:PORT"));
    }
    let retry =
        object_store::RetryConfig { max_retries: 5, retry_timeout: Duration::from_secs(60), ..Default::default() };
    let builder =
        builder.with_allow_http(endpoint.is_some_and(|address| address.starts_with("http://"))).with_retry(retry);
    builder.build().map_err(explained)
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

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    /// Building a client sends no request.
    #[test]
    fn no_settings_lead_to_the_instance_metadata_service_unless_they_name_it() {
        let asks_instance =
            |client: &AmazonS3| format!("{:?}", client.credentials()).contains("InstanceCredentialProvider");
        let settings = [
            (Setting::AccessKeyId, "key"),
            (Setting::SecretAccessKey, "secret"),
            (Setting::WebIdentityTokenFile, "token"),
            (Setting::RoleArn, "role"),
            (Setting::ContainerCredentialsFullUri, "http://127.0.0.1:1/"),
            (Setting::ContainerAuthorizationTokenFile, "token"),
            (Setting::SkipSignature, "No"),
            (Setting::SkipSignature, "1"),
        ];
        let mut built = 0;
        for chosen in (0..=2).flat_map(|count| settings.iter().combinations(count)) {
            let builder =
                chosen.iter().fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(*key, *value));
            if let Ok(client) = build(builder, "bucket") {
                assert!(!asks_instance(&client), "{chosen:?}");
                built += 1;
            }
        }
        assert_eq!(built, 11);
        let named = AmazonS3Builder::new().with_metadata_endpoint("http://127.0.0.1:1");
        assert!(asks_instance(&build(named, "bucket").unwrap()));
    }
}
