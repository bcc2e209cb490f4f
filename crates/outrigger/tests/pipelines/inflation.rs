//! `helmCharts` in a kustomization.

use crate::support::web::Web;
use crate::support::*;

const ENABLED: &str = "kustomize: {enableHelm: true}";

#[test]
fn it_is_the_operator_s_option() {
    let web = Web::start();
    let kustomization = format!(
        "helmCharts:\n- {{name: local, releaseName: a, additionalValuesFiles: [more.yaml]}}\n\
         - {{name: remote, version: 1.0.0, releaseName: b, repo: '{}', valuesInline: {{n: 1}}, \
         valuesFile: charts/remote-1.0.0/remote/values.yaml}}",
        publish_chart(&web, "charts"),
    );
    let project = Project::new(&[
        ("app/kustomization.yaml", &kustomization),
        ("app/more.yaml", "password: apple"),
    ]);
    write_chart(&project, "app/charts/local", "local", "");
    assert_says(&project.render("kustomize").refusal(), "enableHelm");
    let rendered = project.render(ENABLED).manifests();
    assert_eq!(rendered, project.kustomize().arg("--enable-helm").manifests());
    project.encrypt("app/more.yaml", "password: apple");
    assert_eq!(project.render(ENABLED).manifests(), rendered);
}

#[test]
fn charts_may_live_elsewhere_in_the_repository() {
    let builtin = "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: a}, \
                   name: web, releaseName: a, chartHome: ../charts}";
    for kustomization in [
        "{helmGlobals: {chartHome: ../charts}, helmCharts: [{name: web, releaseName: a}]}",
        "helmChartInflationGenerator: [{chartName: web, releaseName: a, chartHome: ../charts}]",
        &format!("generators: ['{builtin}']"),
    ] {
        let project = Project::new(&[("app/kustomization.yaml", kustomization)]);
        write_chart(&project, "charts/web", "web", "");
        let flags = ["--enable-helm", "--load-restrictor=LoadRestrictionsNone"];
        assert_eq!(
            project.render(ENABLED).manifests(),
            project.kustomize().args(flags).manifests()
        );
    }
}

#[test]
fn a_chart_s_fields_cannot_become_flags_or_leave_the_repository() {
    let project = Project::new(&[("app/a,b.yaml", "")]);
    write_chart(&project, "app/charts/web", "web", "");
    let outside = project.outside("").display().to_string();
    for (globals, chart, expected) in [
        ("", "name: web, releaseName: --post-renderer=./run", "releaseName"),
        ("", "name: ../../../web", "name"),
        ("", "name: web, version: ../../x, repo: 'http://127.0.0.1:1'", "version"),
        ("", "name: other, repo: 'file:///charts'", "repo"),
        ("", "name: web, nameTemplate: '{{ env \"HOME\" }}'", "nameTemplate"),
        ("", "name: web, additionalValuesFiles: ['a,b.yaml']", "additionalValuesFiles"),
        ("", "name: web, valuesFile: ../../values.yaml", "outside the repository"),
        ("configHome: home", "name: web", "configHome"),
        ("chartHome: ../../..", "name: web", "outside the repository"),
        (&format!("chartHome: {outside}"), "name: web", "absolute"),
    ] {
        let kustomization = format!("helmGlobals: {{{globals}}}\nhelmCharts: [{{{chart}}}]");
        project.write("app/kustomization.yaml", kustomization);
        assert_says(&project.render(ENABLED).refusal(), expected);
    }
}
