//! A fake of Google's token services, Secret Manager and Cloud KMS, after their REST references.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::{Mock, Request, Response, Variables};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

/// Serves them all on one port. Everything in the project `forbidden` is denied.
pub struct FakeGoogle {
    /// The server.
    pub mock: Mock,
}

impl FakeGoogle {
    /// The one token that the APIs accept.
    pub const ACCESS_TOKEN: &str = "google-access-token";
    /// The one workload token, and refresh token, that can be exchanged for it.
    pub const SUBJECT_TOKEN: &str = "google-subject-token";
    /// The one service account whose assertions are accepted. Their signature is not checked.
    pub const ACCOUNT: &str = "sidecar@team.iam.gserviceaccount.com";

    /// `secrets` holds payloads by `projects/P/secrets/ID/versions/V`.
    pub fn start(secrets: &'static [(&str, &[u8])]) -> Self {
        Self { mock: Mock::start(move |request| answer(request, secrets)) }
    }

    /// Points a client here. With no other variable, it logs in at the metadata service.
    pub fn variables(&self) -> Variables {
        vec![
            ("GCE_METADATA_HOST", self.mock.authority()),
            ("OUTRIGGER_GCP_SECRET_MANAGER_ENDPOINT", self.mock.url()),
            ("SOPS_GCP_KMS_ENDPOINT", self.mock.url()),
            ("SOPS_GCP_KMS_CLIENT_TYPE", "rest".into()),
        ]
    }
}

fn answer(request: &Request, secrets: &[(&str, &[u8])]) -> Response {
    let path = request.path();
    if path == "/token" || path == "/computeMetadata/v1/instance/service-accounts/default/token" {
        if !proves_identity(request) {
            return Response::new(
                400,
                json!({"error": "invalid_grant", "error_description": request.body}),
            );
        }
        return Response::new(
            200,
            json!({
                "access_token": FakeGoogle::ACCESS_TOKEN, "expires_in": 3599, "token_type": "Bearer",
                "issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
            }),
        );
    }
    if request.header("authorization") != format!("Bearer {}", FakeGoogle::ACCESS_TOKEN) {
        return error(401, "UNAUTHENTICATED");
    }
    let (name, verb) = path.trim_start_matches("/v1/").rsplit_once(':').unwrap_or_default();
    if name.starts_with("projects/forbidden/") {
        return error(403, "PERMISSION_DENIED");
    }
    let field = |name| BASE64_STANDARD.decode(request.json()[name].as_str().unwrap_or_default());
    // A "ciphertext" is the key's name and then the plaintext, so that only that key opens it.
    let body = match (request.method.as_str(), verb) {
        ("GET", "access") => match secrets.iter().find(|(known, _)| *known == name) {
            Some((_, data)) => {
                json!({"name": name, "payload": {"data": BASE64_STANDARD.encode(data)}})
            }
            None => return error(404, "NOT_FOUND"),
        },
        ("POST", "encrypt") => {
            let sealed = [name.as_bytes(), &field("plaintext").unwrap_or_default()].concat();
            json!({"name": name, "ciphertext": BASE64_STANDARD.encode(sealed)})
        }
        ("POST", "decrypt") => {
            match field("ciphertext").unwrap_or_default().strip_prefix(name.as_bytes()) {
                Some(plaintext) => json!({"plaintext": BASE64_STANDARD.encode(plaintext)}),
                None => return error(400, "INVALID_ARGUMENT"),
            }
        }
        _ => return error(404, "NOT_FOUND"),
    };
    Response::new(200, body)
}

fn proves_identity(request: &Request) -> bool {
    let field =
        |name| request.json()[name].as_str().map_or_else(|| request.field(name), str::to_owned);
    match field("grant_type").as_str() {
        "" => request.method == "GET" && request.header("metadata-flavor") == "Google",
        "refresh_token" => field("refresh_token") == FakeGoogle::SUBJECT_TOKEN,
        "urn:ietf:params:oauth:grant-type:token-exchange" => {
            field("subject_token") == FakeGoogle::SUBJECT_TOKEN && field("scope") == SCOPE
        }
        "urn:ietf:params:oauth:grant-type:jwt-bearer" => {
            let claims = jwt_claims(&field("assertion"));
            claims["iss"] == FakeGoogle::ACCOUNT && claims["scope"] == SCOPE
        }
        _ => false,
    }
}

pub(super) fn jwt_claims(jwt: &str) -> Value {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(jwt.split('.').nth(1).unwrap_or_default());
    serde_json::from_slice(&claims.unwrap_or_default()).unwrap_or_default()
}

fn error(code: u16, status: &str) -> Response {
    Response::new(code, json!({"error": {"code": code, "message": "free text", "status": status}}))
}
