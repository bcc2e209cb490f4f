//! A team moves `helm template | argocd-vault-plugin generate -` from `argocd-cm` to a sidecar,
//! with two plugins in one `plugin.yaml`, of which the stock sidecar serves only the first.

use outrigger_testkit::argocd::{Repository, assert_explains, plugin_yaml};
use outrigger_testkit::stores::Vault;
use serde_json::json;

use crate::stage::{BINARY, live_password, on_argocd, outrigger, secret};

const WITH_HELM: &str = r#"
generate:
  command: [bash, -c]
  args:
    - >-
      helm template "$ARGOCD_APP_NAME" . -f <(printf %s "$ARGOCD_ENV_overrides")
      | argocd-vault-plugin generate -"#;

#[test]
fn both_plugins_of_one_file_keep_working_with_their_commands_unchanged() {
    on_argocd(|argocd| {
        let vault = Vault::start();
        vault.put("secret/data/shop", json!({"password": "for-the-chart"}));
        let repository = Repository::of([
            ("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}".to_owned()),
            ("chart/templates/secret.yaml", secret("{{ .Values.password }}")),
            ("plain/secret.yaml", secret("<path:secret/data/till#password>")),
        ]);
        let plugins = [
            plugin_yaml("chart-secrets", WITH_HELM),
            plugin_yaml("plain-secrets", "generate: {command: [argocd-vault-plugin, generate, .]}"),
        ];
        let launch = outrigger(argocd)
            .config(&plugins.join("---\n"))
            .tools(&["helm"])
            .tool_at("argocd-vault-plugin", BINARY);
        let variables = vault.variables().into_iter();
        let _sidecar = variables.fold(launch, |it, (name, value)| it.env(name, value)).start();

        let overrides =
            json!({"name": "overrides", "value": "password: <path:secret/data/shop#password>"});
        let plugin = json!({"name": "chart-secrets", "env": [overrides]});
        argocd.deploy("shop", &repository, "chart", plugin);
        argocd.deploy("till", &repository, "plain", json!({"name": "plain-secrets"}));
        argocd.wait_until_synced("shop", &repository);
        assert_eq!(live_password(argocd, "shop").unwrap(), "for-the-chart");

        assert_explains(&argocd.error_of("till"), &["plain-secrets", "secret/data/till"]);
        vault.put("secret/data/till", json!({"password": "for-the-folder"}));
        argocd.hard_refresh("till");
        argocd.wait_until_synced("till", &repository);
        assert_eq!(live_password(argocd, "till").unwrap(), "for-the-folder");
    });
}
