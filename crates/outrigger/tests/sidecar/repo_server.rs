//! The real repo-server, 3.4.3 and 2.12.3, renders through outrigger.

use std::time::Duration;

use outrigger_testkit::argocd::{
    Application, Launch, RepoServer, Repository, Sidecar, generating, shell,
};
use outrigger_testkit::tools::Release;

use crate::support::*;

const RELEASES: [Release; 2] = [Release::Current, Release::Older];

fn repository() -> Repository {
    Repository::of([
        ("apps/marked/marker.txt", String::new()),
        ("apps/marked/cm.yaml", config_map("native")),
        ("apps/plain/cm.yaml", config_map("native")),
    ])
}

/// Each plugin renders a ConfigMap of its own name.
fn three_plugins() -> Launch {
    let prints = |name| generating(&print_config_map(name));
    outrigger()
        .plugin("named", prints("named"))
        .plugin("versioned", prints("versioned") + "version: v1.2")
        .plugin("discovered", prints("discovered") + "discover: {fileName: marker.txt}")
}

/// Runs `test` once for each release, with a sidecar beside its repo-server.
fn with_each_release(launch: impl Fn() -> Launch, test: impl Fn(&RepoServer, &Repository)) {
    let repository = repository();
    for release in RELEASES {
        println!("with {release:?}");
        let server = RepoServer::start(release);
        let _sidecar = launch().sockets_in(server.sockets()).start();
        test(&server, &repository);
    }
}

#[test]
fn renders_named_versioned_and_discovered_plugins() {
    with_each_release(three_plugins, |server, repository| {
        let marked = || Application::new(repository, "apps/marked");
        for (application, rendered_by) in [
            (marked().plugin("named"), "named"),
            (marked().plugin("versioned-v1.2"), "versioned"),
            (marked().plugin("discovered"), "discovered"),
            (marked().plugin(""), "discovered"),
            (marked(), "discovered"),
            (Application::new(repository, "apps/plain"), "native"),
        ] {
            assert_eq!(names(&server.generate(&application).ok()), [rendered_by]);
        }
    });
}

#[test]
fn shows_the_reason_for_a_miss_whether_or_not_the_plugin_is_named() {
    with_each_release(three_plugins, |server, repository| {
        let error = |plugin| {
            server.generate(&Application::new(repository, "apps/plain").plugin(plugin)).error()
        };
        assert_explains(&error("discovered"), &["discovered", "marker.txt", "apps/plain"]);
        assert_explains(&error(""), &["discovered", "marker.txt", "apps/plain"]);
        assert_explains(&error("versioned"), &["versioned-v1.2"]);
    });
}

#[test]
fn passes_variables_and_parameters_and_announces_parameters() {
    let launch = || {
        let script = reporting("env | grep -E '^(ARGOCD_ENV|PARAM)_' | sort");
        let dynamic = shell(r#"echo "[{\"name\": \"of-$ARGOCD_APP_NAME\"}]""#);
        let parameters = format!("parameters: {{static: [{{name: size}}], dynamic: {dynamic}}}");
        outrigger().plugin(PLUGIN, generating(&script) + &parameters)
    };
    with_each_release(launch, |server, repository| {
        let application = Application::new(repository, "apps/plain")
            .plugin(PLUGIN)
            .env("STAGE", "prod-$ARGOCD_APP_NAME")
            .parameter("size", "large")
            .array_parameter("zones", &["a"])
            .map_parameter("tags", &[("team", "web")]);
        assert_eq!(
            report(&server.generate(&application).ok()),
            "ARGOCD_ENV_STAGE=prod-app\nPARAM_SIZE=large\nPARAM_TAGS_TEAM=web\nPARAM_ZONES_0=a\n"
        );
        let announced = server.parameters(&application).ok();
        assert_eq!(announced.iter().map(|it| &it.name).collect::<Vec<_>>(), ["of-app", "size"]);
    });
}

#[test]
fn a_passed_deadline_is_explained_before_the_caller_gives_up() {
    with_each_release(
        || running("sleep 600"),
        |server, repository| {
            let application = Application::new(repository, "apps/plain").plugin(PLUGIN);
            let error = server.generate(&application.deadline(Duration::from_secs(4))).error();
            assert_explains(&error, &["controller.repo.server.timeout.seconds"]);
        },
    );
}

#[test]
fn git_credentials_go_only_to_a_plugin_that_asks() {
    let spec = generating(&print_config_map("${GIT_ASKPASS:+with-}credentials"));
    let server = RepoServer::start(Release::Current);
    let _sidecar = outrigger()
        .plugin("asks", format!("{spec}provideGitCreds: true\ndiscover: {{fileName: marker.txt}}"))
        .plugin("other", format!("{spec}discover: {{fileName: cm.yaml}}"))
        .sockets_in(server.sockets())
        .start();
    let repository = repository();
    for (path, plugin, expected) in [
        ("apps/marked", "asks", "with-credentials"),
        ("apps/marked", "", "with-credentials"),
        ("apps/marked", "other", "credentials"),
        ("apps/plain", "", "credentials"),
    ] {
        let application = Application::new(&repository, path).plugin(plugin).credentials("u", "p");
        assert_eq!(names(&server.generate(&application).ok()), [expected], "{path} {plugin:?}");
    }
}

#[test]
fn renders_the_narrow_archive_of_manifest_generate_paths() {
    let narrowing = [("ARGOCD_REPO_SERVER_PLUGIN_USE_MANIFEST_GENERATE_PATHS", "true")];
    let server = RepoServer::start_with(Release::Current, &narrowing);
    let _sidecar = outrigger()
        .plugin("files", "pipeline: [directory]\ndiscover: {fileName: marker.txt}")
        .sockets_in(server.sockets())
        .start();
    let repository = repository();
    for paths in [".", ".;../plain"] {
        let application = Application::new(&repository, "apps/marked").plugin("files");
        let manifests = server.generate(&application.manifest_generate_paths(paths)).ok();
        assert_eq!(names(&manifests), ["native"]);
    }
}

#[test]
fn leaves_to_a_later_stock_sidecar_what_it_does_not_match() {
    let server = RepoServer::start(Release::Current);
    let _ours = three_plugins().sockets_in(server.sockets()).start();
    let spec = generating(&print_config_map("stock")) + "discover: {fileName: cm.yaml}";
    let _stock = Sidecar::stock().plugin("stock", spec).sockets_in(server.sockets()).start();
    let repository = repository();
    for (path, rendered_by) in [("apps/marked", "discovered"), ("apps/plain", "stock")] {
        let manifests = server.generate(&Application::new(&repository, path).plugin("")).ok();
        assert_eq!(names(&manifests), [rendered_by]);
    }
}
