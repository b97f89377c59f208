//! TLS to PostgreSQL, as `sslmode` and its kin ask for it.

use std::sync::Arc;

use postgres::config::SslMode;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Url;
use crate::{Error, Result};

/// Takes its parameters out of the URL. As in `psql`, the server's certificate is checked only if that is asked for.
pub(super) fn connector(url: &mut Url) -> Result<(SslMode, MakeRustlsConnect)> {
    let [mode, roots, certificate, key] = ["sslmode", "sslrootcert", "sslcert", "sslkey"].map(|name| url.take(name));
    let mode = mode.or_else(|| std::env::var("PGSSLMODE").ok());
    let (mode, verifies) = match mode.as_deref() {
        Some("disable") => (SslMode::Disable, false),
        None | Some("allow" | "prefer" | "require") if roots.is_some() => (SslMode::Require, true),
        None | Some("allow" | "prefer") => (SslMode::Prefer, false),
        Some("require") => (SslMode::Require, false),
        Some("verify-ca" | "verify-full") => (SslMode::Require, true),
        Some(other) => {
            return Err(Error::new(format!("there is no sslmode '{other}'"))
                .hint("the modes are 'disable', 'prefer', 'require' and 'verify-full'"));
        }
    };
    let unreadable = |file: &str, cause: &dyn std::fmt::Display| Error::new(format!("cannot read {file}: {cause}"));
    let certificates = |file: &str| {
        let found =
            CertificateDer::pem_file_iter(url.path(file)).and_then(Iterator::collect::<std::result::Result<Vec<_>, _>>);
        found.map_err(|cause| unreadable(file, &cause))
    };
    let provider = Arc::new(aws_lc_rs::default_provider());
    let anyone = Arc::new(Anyone(provider.signature_verification_algorithms));
    let config =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().map_err(Error::new)?;
    let config = if verifies {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(match roots.filter(|roots| roots != "system") {
            Some(file) => certificates(&file)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        config.with_root_certificates(store)
    } else {
        config.dangerous().with_custom_certificate_verifier(anyone)
    };
    let config = match (certificate, key) {
        (None, None) => config.with_no_client_auth(),
        (Some(certificate), Some(key)) => {
            let key = PrivateKeyDer::from_pem_file(url.path(&key)).map_err(|cause| unreadable(&key, &cause))?;
            config.with_client_auth_cert(certificates(&certificate)?, key).map_err(Error::new)?
        }
        _ => return Err(Error::new("`sslcert` and `sslkey` go together")),
    };
    Ok((mode, MakeRustlsConnect::new(config)))
}

/// Takes any certificate whose key the server holds.
#[derive(Debug)]
struct Anyone(WebPkiSupportedAlgorithms);

type Checked<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Anyone {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Checked<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        verify_tls12_signature(message, certificate, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        verify_tls13_signature(message, certificate, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
