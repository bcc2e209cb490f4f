//! SOPS data keys from Vault's transit engine.

use serde::Deserialize;
use serde_json::json;

use super::client::{Client, configured_address, failure};
use super::login::with_token;
use super::{SERVICE, first_reserved, reserved};
use crate::address::{self, Address, segments};
use crate::error::Result;
use crate::key_service::{DataKey, RemoteKey, malformed};
use crate::session::Session;
use crate::settings::read_credential;

pub(crate) struct TransitKey<'a> {
    pub address: &'a str,
    pub engine_path: &'a str,
    pub name: &'a str,
}

impl RemoteKey for TransitKey<'_> {
    const SERVICE: &'static str = SERVICE;

    fn spellings(&self) -> Vec<String> {
        let Self { address, engine_path, name } = self;
        vec![format!("{}/v1/{engine_path}/keys/{name}", address.trim_end_matches('/'))]
    }

    async fn decrypt(&self, session: &Session<'_>, enc: &str, listed: bool) -> Result<DataKey> {
        let settings = session.settings;
        let configured =
            [configured_address(settings)?, Address::from_setting(settings, "VAULT_ADDR")?];
        let address =
            address::trusted(settings, "SOPS_HC_VAULT_ALLOWLIST", self.address, |address| {
                listed || configured.iter().flatten().any(|configured| configured == address)
            })?;
        for path in [address.url().path(), self.engine_path] {
            if first_reserved(path).is_some() {
                return Err(reserved(path));
            }
        }
        if segments(self.name)? != [self.name] {
            return Err(malformed("transit key name"));
        }
        let path = segments(self.engine_path)?.into_iter().chain(["decrypt", self.name]);
        let client = Client::at(session, address).await?;
        let url = client.url(path);
        let decrypt = async |token: Option<&str>| self.call(&client, &url, token, enc).await;

        // sops knows only the variable and the file. A login goes between them.
        if let Some(token) = settings.get("VAULT_TOKEN") {
            decrypt(Some(token.trim())).await
        } else if settings.get("AVP_AUTH_TYPE").is_some_and(|method| method.trim() != "token") {
            with_token(session, async |token| decrypt(Some(token)).await).await
        } else if let Some(file) = settings.home_file(".vault-token") {
            decrypt(Some(&read_credential(file, "the Vault token")?)).await
        } else {
            // A Vault Agent adds its own.
            decrypt(None).await
        }
    }
}

impl TransitKey<'_> {
    async fn call(
        &self,
        client: &Client<'_>,
        url: &url::Url,
        token: Option<&str>,
        enc: &str,
    ) -> Result<DataKey> {
        #[derive(Deserialize)]
        struct Body {
            data: Data,
        }
        #[derive(Deserialize)]
        struct Data {
            plaintext: String,
        }

        let reply = client.call(url, token, Some(&json!({"ciphertext": enc}))).await?;
        if reply.status.is_success() {
            return Ok(reply.base64(&reply.json::<Body>()?.data.plaintext)?.into());
        }
        let path = format!("{}/decrypt/{}", self.engine_path, self.name);
        let grant = match token {
            Some(_) => format!("give the token a policy that may update {path:?}"),
            None => "set VAULT_TOKEN, or a login with AVP_AUTH_TYPE".to_owned(),
        };
        Err(failure(&reply, reply.fault(), "the key", &grant))
    }
}
