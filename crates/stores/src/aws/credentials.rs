//! Finds AWS credentials in the order of the Go SDK.
//!
//! The first source that is configured is the only one tried. reqsign's own chain goes on after
//! a failure, which would turn a broken pod identity into the node's.

use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, AssumeRoleWithWebIdentityCredentialProvider, Credential,
    ECSCredentialProvider, IMDSv2CredentialProvider, Profile, RequestSigner, SSOCredentialProvider,
    SharedConfig, StaticCredentialProvider,
};
use reqsign_core::Signer;

use super::Caller;
use super::profile_files::ProfileFiles;
use crate::Settings;
use crate::cache::{Fingerprint, Lease};
use crate::error::{Fault, Result, StoreError};
use crate::net::Http;
use crate::session::Login;
use crate::signing::{self, provide};

const SESSION_NAME: &str = "outrigger";
const LONGEST_PROFILE_CHAIN: usize = 8;
const SET_UP: &str = "give the pod an IAM role (IRSA or Pod Identity), or set AWS_ACCESS_KEY_ID \
                      and AWS_SECRET_ACCESS_KEY";

pub(super) struct Identity<'a> {
    pub settings: &'a Settings,
    pub http: &'a Http,
    pub caller: Caller<'a>,
}

impl Login for Identity<'_> {
    type Credential = Credential;

    fn fingerprint(&self) -> Fingerprint {
        let Caller { region, profile, role } = self.caller;
        let caller = [Some(region.0.as_str()), profile, role, self.settings.get("HOME")];
        let settings = self.settings.starting_with("AWS_").flat_map(|(name, value)| [name, value]);
        Fingerprint::of(caller.into_iter().map(Option::unwrap_or_default).chain(settings))
    }

    async fn log_in(&self) -> Result<Lease<Credential>> {
        let mut credential = match self.caller.profile {
            Some(name) => self.named_profile(name, 0).await?,
            None => self.ambient().await?,
        };
        if let Some(role) = self.caller.role {
            // Trust policies written for sops may ask for its session name.
            let host = self.settings.get("HOSTNAME").unwrap_or(SESSION_NAME).chars();
            let host = host.filter(|c| c.is_ascii_alphanumeric() || "=,.@-".contains(*c));
            let session_name: String = "sops@".chars().chain(host).take(64).collect();
            credential = self.assume(&credential, role, &session_name, None).await?;
        }
        Ok(Lease { lifetime: signing::lifetime(credential.expires_in), value: credential })
    }
}

impl Identity<'_> {
    async fn ambient(&self) -> Result<Credential> {
        let get = |name| self.settings.get(name);
        if let Some(keys) = self.keys_in_settings() {
            return Ok(keys);
        }
        if let Some(file) = get("AWS_WEB_IDENTITY_TOKEN_FILE") {
            let role = self.settings.require("AWS_ROLE_ARN", "the web identity login")?;
            return self.web_identity(role, file, get("AWS_ROLE_SESSION_NAME")).await;
        }
        if let Some(name) = get("AWS_PROFILE") {
            return self.named_profile(name, 0).await;
        }
        if let Some(credential) = self.profile("default", 0).await? {
            return Ok(credential);
        }
        if self.settings.starting_with("AWS_CONTAINER_CREDENTIALS_").next().is_some() {
            return self.container().await;
        }
        self.instance().await
    }

    fn keys_in_settings(&self) -> Option<Credential> {
        keys(|name| self.settings.get(&name.to_uppercase()))
    }

    async fn named_profile(&self, name: &str, depth: usize) -> Result<Credential> {
        let found = Box::pin(self.profile(name, depth)).await?;
        found.ok_or_else(|| bad_profile(name, "does not exist or has no credentials"))
    }

    async fn profile(&self, name: &str, depth: usize) -> Result<Option<Credential>> {
        let context = signing::context(self.settings).with_file_read(ProfileFiles);
        let profile = SharedConfig::new().with_profile(name).load(&context).await;
        let profile = profile.map_err(|_| bad_profile(name, "cannot be read"))?;
        if let Some(role) = profile.get("role_arn") {
            return self.profile_role(&profile, role, depth).await.map(Some);
        }
        if let Some(keys) = keys(|name| profile.get(name)) {
            return Ok(Some(keys));
        }
        if profile.get("sso_account_id").is_some() {
            let (provider, http) =
                (SSOCredentialProvider::new().with_profile(name), self.http.for_service("AWS SSO"));
            return provide(provider, self.settings, http, "the SSO login", "run `aws sso login`")
                .await
                .map(Some);
        }
        match profile.get("credential_process") {
            Some(_) => Err(bad_profile(name, "uses credential_process, which is not supported")),
            None => Ok(None),
        }
    }

    async fn profile_role(
        &self,
        profile: &Profile,
        role: &str,
        depth: usize,
    ) -> Result<Credential> {
        let session_name = profile.get("role_session_name");
        if let Some(file) = profile.get("web_identity_token_file") {
            return self.web_identity(role, file, session_name).await;
        }
        let sourceless =
            || bad_profile(profile.name(), "has a role but no credentials to assume it with");
        let source = match (profile.get("source_profile"), profile.get("credential_source")) {
            (Some(source), _) if source == profile.name() => {
                keys(|name| profile.get(name)).ok_or_else(sourceless)?
            }
            (Some(source), _) if depth < LONGEST_PROFILE_CHAIN => {
                self.named_profile(source, depth + 1).await?
            }
            (_, Some("Environment")) => self.keys_in_settings().ok_or_else(sourceless)?,
            (_, Some("EcsContainer")) => self.container().await?,
            (_, Some("Ec2InstanceMetadata")) => self.instance().await?,
            _ => return Err(sourceless()),
        };
        self.assume(&source, role, session_name.unwrap_or(SESSION_NAME), profile.get("external_id"))
            .await
    }

    /// IRSA.
    async fn web_identity(
        &self,
        role: &str,
        file: &str,
        session_name: Option<&str>,
    ) -> Result<Credential> {
        let provider =
            AssumeRoleWithWebIdentityCredentialProvider::with_config(role.to_owned(), file.into())
                .with_role_session_name(session_name.unwrap_or(SESSION_NAME).to_owned())
                .with_sts_endpoint(self.sts()?);
        let grant = "check that the role's trust policy names this service account";
        provide(
            provider,
            self.settings,
            self.http.for_service("AWS STS"),
            "the web identity login",
            grant,
        )
        .await
    }

    /// EKS Pod Identity, and ECS.
    async fn container(&self) -> Result<Credential> {
        let http = self.http.for_metadata("the AWS container credential service");
        let grant = "check the service account's Pod Identity association";
        provide(ECSCredentialProvider::new(), self.settings, http, "the pod's role", grant).await
    }

    async fn instance(&self) -> Result<Credential> {
        let http = self.http.for_metadata("the EC2 metadata service");
        let found = provide(
            IMDSv2CredentialProvider::new(),
            self.settings,
            http,
            "the instance's role",
            SET_UP,
        );
        found.await.map_err(|error| error.of_last_resort("AWS", SET_UP))
    }

    async fn assume(
        &self,
        source: &Credential,
        role: &str,
        session_name: &str,
        external_id: Option<&str>,
    ) -> Result<Credential> {
        let region = &self.caller.region.0;
        let mut keys =
            StaticCredentialProvider::new(&source.access_key_id, &source.secret_access_key);
        if let Some(token) = &source.session_token {
            keys = keys.with_session_token(token);
        }
        let signer =
            Signer::new(signing::context(self.settings), keys, RequestSigner::new("sts", region));
        let mut provider = AssumeRoleCredentialProvider::new(role.to_owned(), signer)
            .with_role_session_name(session_name.to_owned())
            .with_region(region.clone())
            .with_sts_endpoint(self.sts()?);
        if let Some(id) = external_id {
            provider = provider.with_external_id(id.to_owned());
        }
        let grant =
            "check the role's ARN, and that its trust policy allows sts:AssumeRole to the sidecar";
        provide(
            provider,
            self.settings,
            self.http.for_service("AWS STS"),
            "the role to assume",
            grant,
        )
        .await
    }

    fn sts(&self) -> Result<String> {
        Ok(self.caller.region.endpoint(self.settings, "sts", "AWS_ENDPOINT_URL_STS")?.to_string())
    }
}

/// Static keys, which variables and profiles name alike but for their case.
fn keys<'a>(get: impl Fn(&str) -> Option<&'a str>) -> Option<Credential> {
    let get = |name| get(name).map(|value| value.trim().to_owned());
    Some(Credential {
        access_key_id: get("aws_access_key_id")?,
        secret_access_key: get("aws_secret_access_key")?,
        session_token: get("aws_session_token"),
        expires_in: None,
    })
}

fn bad_profile(name: &str, problem: &str) -> StoreError {
    Fault::Misconfigured.error(
        format!("the AWS profile {name:?} {problem}"),
        "check ~/.aws, or the files that AWS_CONFIG_FILE and AWS_SHARED_CREDENTIALS_FILE name",
    )
}
