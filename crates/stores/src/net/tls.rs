//! Whom a client trusts, and how it proves itself.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use rustls_native_certs::load_certs_from_paths;

use crate::Settings;
use crate::error::{Fault, Result, StoreError};
use crate::settings::read_credential;

/// Where Debian and Alpine, Red Hat and SUSE keep their bundles.
const SYSTEM_BUNDLES: [&str; 3] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
];
const SYSTEM_FOLDERS: &str = "/etc/ssl/certs:/etc/pki/tls/certs";

/// Where the trusted certificates come from. As in Go, a private source replaces the system's.
#[derive(Debug)]
pub(crate) enum Authorities<'a> {
    System { bundle: Option<&'a str>, folders: &'a str },
    File(PathBuf),
    Folder(&'a str),
    Pem(&'a str),
}

#[derive(Debug)]
pub(crate) struct Tls<'a> {
    pub authorities: Authorities<'a>,
    /// The files of a client certificate and of its key.
    pub identity: Option<(&'a str, &'a str)>,
    /// The name that the server's certificate must have, in place of the URL's host.
    pub server_name: Option<ServerName<'static>>,
    pub skip_verify: bool,
}

impl<'a> Tls<'a> {
    pub(super) fn new(settings: &'a Settings) -> Self {
        let authorities = Authorities::System {
            bundle: settings.get("SSL_CERT_FILE"),
            folders: settings.get("SSL_CERT_DIR").unwrap_or(SYSTEM_FOLDERS),
        };
        Self { authorities, identity: None, server_name: None, skip_verify: false }
    }

    pub(super) fn config(&self) -> Result<ClientConfig> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let (trusted, mut roots) = self.authorities.load()?;
        roots.add_parsable_certificates(trusted.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
        let verifier = Verifier {
            chains: chains.build().map_err(|_| self.authorities.unusable())?,
            trusted,
            server_name: self.server_name.clone(),
            skip: self.skip_verify,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|_| self.authorities.unusable())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some((certificate, key)) = self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let chain = certificates(&read_credential(certificate, "the client certificate")?);
        PrivateKeyDer::from_pem_slice(read_credential(key, "the client key")?.as_bytes())
            .ok()
            .and_then(|key| builder.with_client_auth_cert(chain, key).ok())
            .ok_or_else(|| {
                Fault::Misconfigured.error(
                    format!("{certificate} and {key} are not a client certificate and its key"),
                    "both must be PEM, and the key must have no passphrase",
                )
            })
    }
}

impl Authorities<'_> {
    /// The certificates found, and the embedded roots when they stand in for a missing bundle.
    fn load(&self) -> Result<(Vec<CertificateDer<'static>>, RootCertStore)> {
        let in_file = |path: &Path| Ok(certificates(&read_credential(path, "the CA certificate")?));
        let in_folder = |path: &str| load_certs_from_paths(None, Some(Path::new(path))).certs;
        let mut roots = RootCertStore::empty();
        let found = match self {
            Self::File(path) => in_file(path)?,
            Self::Folder(path) => in_folder(path),
            Self::Pem(text) => certificates(text),
            Self::System { bundle, folders } => {
                let mut found: Vec<_> = folders.split(':').flat_map(in_folder).collect();
                match bundle.or(SYSTEM_BUNDLES.into_iter().find(|path| Path::new(path).exists())) {
                    Some(path) => found.extend(in_file(Path::new(path))?),
                    None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
                }
                found.sort_unstable_by(|a, b| a.cmp(b));
                found.dedup();
                found
            }
        };
        Ok((found, roots))
    }

    fn unusable(&self) -> StoreError {
        let source = match self {
            Self::System { bundle, .. } => bundle.unwrap_or("the system's bundle").to_owned(),
            Self::File(path) => path.display().to_string(),
            Self::Folder(path) => (*path).to_owned(),
            Self::Pem(_) => "the CA setting".to_owned(),
        };
        Fault::Misconfigured.error(
            format!("{source} holds no usable CA certificate"),
            "it must hold PEM, starting -----BEGIN CERTIFICATE-----",
        )
    }
}

fn certificates(pem: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect()
}

/// The standard checks, with the options of Go's `tls.Config`.
#[derive(Debug)]
struct Verifier {
    chains: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
    server_name: Option<ServerName<'static>>,
    skip: bool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.skip {
            return Ok(ServerCertVerified::assertion());
        }
        let name = self.server_name.as_ref().unwrap_or(host);
        match self.chains.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // `openssl req -x509` marks a self-signed certificate as a CA. Go accepts it from a
            // server when it is itself trusted. webpki objects, after it has checked the dates.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(reason)))
                if format!("{reason:?}").contains("CaUsedAsEndEntity")
                    && self.trusted.iter().any(|trusted| trusted == leaf) =>
            {
                rustls::client::verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
