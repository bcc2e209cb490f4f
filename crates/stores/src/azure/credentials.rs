//! Gets a Microsoft Entra token, trying sources in the order of `DefaultAzureCredential`.
//!
//! The azure_identity crate is not used: it takes its settings from the process environment and
//! brings an HTTP stack of its own, for what comes to two requests.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use aws_lc_rs::digest;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use reqwest::Method;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::Settings;
use crate::address::{Address, is_name};
use crate::cache::{Fingerprint, Lease};
use crate::error::{Fault, Result};
use crate::net::{Http, Reply};
use crate::session::{Login, Token, token};
use crate::settings::read_credential;
use crate::signing::rs256;

const JWT_ASSERTION: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const SET_UP: &str = "give the pod a workload identity, or set AZURE_TENANT_ID, AZURE_CLIENT_ID \
                      and AZURE_CLIENT_SECRET";

/// What an application proves itself with.
enum Proof<'a> {
    Secret(&'a str),
    CertificateFile(&'a str),
    FederatedTokenFile(&'a str),
}

pub(super) struct Identity<'a> {
    pub settings: &'a Settings,
    pub http: &'a Http,
    pub audience: &'static str,
}

impl Login for Identity<'_> {
    type Credential = Token;

    fn fingerprint(&self) -> Fingerprint {
        let settings =
            self.settings.starting_with("AZURE_").flat_map(|(name, value)| [name, value]);
        Fingerprint::of(["azure", self.audience].into_iter().chain(settings))
    }

    async fn log_in(&self) -> Result<Lease<Token>> {
        let get = |name| self.settings.get(name).map(str::trim);
        let proof = (get("AZURE_CLIENT_SECRET").map(Proof::Secret))
            .or(get("AZURE_CLIENT_CERTIFICATE_PATH").map(Proof::CertificateFile))
            .or(get("AZURE_FEDERATED_TOKEN_FILE").map(Proof::FederatedTokenFile));
        match proof {
            Some(proof) => self.application(proof).await,
            None => self.managed().await.map_err(|error| error.of_last_resort("Azure", SET_UP)),
        }
    }
}

impl Identity<'_> {
    async fn application(&self, proof: Proof<'_>) -> Result<Lease<Token>> {
        let need = |name| self.settings.require(name, "the Azure login").map(str::trim);
        let (tenant, client) = (need("AZURE_TENANT_ID")?, need("AZURE_CLIENT_ID")?);
        self.settings.parse("AZURE_TENANT_ID", "a tenant's id or domain", |id| {
            is_name(id, "-.").then_some(())
        })?;
        let authority = Address::from_setting_or(
            self.settings,
            "AZURE_AUTHORITY_HOST",
            "https://login.microsoftonline.com",
        )?;
        let url = authority.join([tenant, "oauth2", "v2.0", "token"]);
        let scope = format!("https://{}/.default", self.audience);
        let mut form =
            vec![("grant_type", "client_credentials"), ("client_id", client), ("scope", &scope)];
        let assertion = match proof {
            Proof::Secret(secret) => {
                form.push(("client_secret", secret));
                None
            }
            Proof::CertificateFile(file) => Some(signed_assertion(file, client, &url)?.into()),
            Proof::FederatedTokenFile(file) => Some(read_credential(file, "the federated token")?),
        };
        if let Some(assertion) = &assertion {
            form.extend([
                ("client_assertion_type", JWT_ASSERTION),
                ("client_assertion", assertion),
            ]);
        }
        let http = self.http.for_service("Microsoft Entra");
        lease(&http.send(http.request(Method::POST, url).form(&form)).await?)
    }

    async fn managed(&self) -> Result<Lease<Token>> {
        let service = Address::from_setting_or(
            self.settings,
            "AZURE_POD_IDENTITY_AUTHORITY_HOST",
            "http://169.254.169.254",
        )?;
        let mut url = service.join(["metadata", "identity", "oauth2", "token"]);
        url.query_pairs_mut()
            .append_pair("api-version", "2018-02-01")
            .append_pair("resource", &format!("https://{}", self.audience))
            .extend_pairs(self.settings.get("AZURE_CLIENT_ID").map(|id| ("client_id", id.trim())));
        let http = self.http.for_metadata("Azure's metadata service");
        lease(&http.send(http.request(Method::GET, url).header("metadata", "true")).await?)
    }
}

fn lease(reply: &Reply) -> Result<Lease<Token>> {
    #[derive(Deserialize)]
    struct Body {
        access_token: String,
        /// A number from Entra, and a string from the metadata service.
        expires_in: Value,
    }

    if !reply.status.is_success() {
        let fault =
            if matches!(reply.status.as_u16(), 400 | 404) { Fault::Denied } else { reply.fault() };
        // The number that Microsoft's documentation explains.
        let number =
            reply.json::<Value>().ok().and_then(|body| body.pointer("/error_codes/0")?.as_u64());
        let code = number.map(|number| format!("AADSTS{number}")).or_else(|| reply.code());
        let check = "check AZURE_TENANT_ID, AZURE_CLIENT_ID, and the application's secret or federated credential";
        return Err(reply.failure(fault, code.as_deref(), "the login", check));
    }
    let Body { access_token, expires_in } = reply.json()?;
    let seconds = expires_in.as_u64().or_else(|| expires_in.as_str()?.parse().ok());
    Ok(Lease {
        value: token(access_token),
        lifetime: Duration::from_secs(seconds.ok_or_else(|| reply.nonsense())?),
    })
}

/// A JWT that proves we hold the key of the certificate in `file`.
fn signed_assertion(file: &str, client: &str, token_url: &Url) -> Result<String> {
    let pem = read_credential(file, "the Azure client certificate")?;
    let sign = || {
        let certificate = CertificateDer::from_pem_slice(pem.as_bytes()).ok()?;
        let thumbprint = digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, &certificate);
        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_secs();
        let header =
            json!({"alg": "RS256", "typ": "JWT", "x5t": BASE64_URL_SAFE_NO_PAD.encode(thumbprint)});
        let claims = json!({
            "aud": token_url.as_str(), "iss": client, "sub": client, "nbf": now, "exp": now + 600,
            "jti": format!("{:032x}", fastrand::u128(..)),
        });
        let signed =
            [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature = BASE64_URL_SAFE_NO_PAD.encode(rs256(pem.as_bytes(), signed.as_bytes())?);
        Some(format!("{signed}.{signature}"))
    };
    sign().ok_or_else(|| {
        Fault::Misconfigured.error(
            format!("{file} does not hold a certificate and its RSA key"),
            "AZURE_CLIENT_CERTIFICATE_PATH must name a PEM file with both, and no passphrase",
        )
    })
}
