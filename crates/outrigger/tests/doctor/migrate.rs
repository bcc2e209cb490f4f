//! `migrate`.

use crate::run;

const ARGOCD_CM: &str = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm}
data:
  configManagementPlugins: |
    - name: chart
      init:
        command: [./fetch.sh, "yes", "1.0"]
      generate:
        command: [sh, -c]
        args:
          - |
            file=values-$STAGE.yaml

            helm template "$ARGOCD_APP_NAME" . -f "$file" | envsubst
      lockRepo: true
    - name: echo
      generate:
        command: [sh, -c, 'printf "apiVersion: v1\nkind: Namespace\nmetadata: {name: %s}" $ARGOCD_ENV_NAME']
"#;

#[test]
fn prints_plugins_and_warns_of_what_changes() {
    let output = run(&["migrate", "-"], ARGOCD_CM);
    assert_eq!(output.code, 0);
    insta::assert_snapshot!(format!("{}\n{}", output.stdout, output.stderr));
}

#[test]
fn written_plugins_render_under_their_old_names_and_are_not_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let (root, out) = (folder.path().to_str().unwrap(), folder.path().join("plugins"));
    let migrate = || run(&["migrate", "-", "--out", out.to_str().unwrap()], ARGOCD_CM);
    assert_eq!((migrate().code, migrate().stdout.as_str()), (0, ""));

    let config = out.to_str().unwrap();
    let rendered =
        run(&["render", root, "--config", config, "--plugin", "echo", "--env", "NAME=web"], "");
    assert!(rendered.stdout.contains("name: web"), "{}", rendered.stderr);

    std::fs::write(out.join("chart.yaml"), "edited").unwrap();
    assert_eq!(migrate().code, 1);
    assert_eq!(std::fs::read_to_string(out.join("chart.yaml")).unwrap(), "edited");
}

#[test]
fn reads_chart_values_and_the_operators_resource() {
    let plugins = "configManagementPlugins: '[{name: a, generate: {command: [b]}}]'";
    for input in
        [format!("configs: {{cm: {{{plugins}}}}}"), format!("kind: ArgoCD\nspec: {{{plugins}}}")]
    {
        assert!(run(&["migrate", "-"], &input).stdout.contains("  name: a\n"), "{input}");
    }
}

#[test]
fn refuses_what_it_cannot_convert() {
    for (from, to, cause) in [
        ("name: echo", "name: ../echo", "<stdin>:18:7: this plugin has no name"),
        ("name: echo", "name: chart", "<stdin>:18:13: a second plugin is named `chart`"),
        ("command: [sh, -c]\n", "comand: [sh]\n", "plugin `chart` has no `generate.command`"),
        ("lockRepo: true", "lockRepo: ]", "<stdin>:17:17: "),
        ("configManagementPlugins", "other", "<stdin> has no configManagementPlugins"),
    ] {
        let output = run(&["migrate", "-"], &ARGOCD_CM.replace(from, to));
        assert_eq!((output.code, output.stdout.as_str()), (1, ""));
        assert!(output.stderr.contains(cause), "{}", output.stderr);
    }
}
