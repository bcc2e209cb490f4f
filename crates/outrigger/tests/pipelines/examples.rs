//! The applications in `examples/`, by the command that heads each.

use outrigger_testkit::argocd::stdout_of;
use outrigger_testkit::tools::workspace;

use crate::support::*;

#[test]
fn each_example_renders_with_the_demonstration_key() {
    // Only the examples are copied, since a render looks at the whole checkout.
    let project = Project::new(&[]);
    stdout_of(project.command("cp").arg("-R").arg(workspace().join("examples")).arg("."));
    for (file, expected) in [
        ("kustomize/prod/kustomization.yaml", "DATABASE_PASSWORD: Y29ycmVjdC1ob3JzZQ=="),
        ("ksops/kustomization.yaml", "password: correct-horse"),
        ("helm/Chart.yaml", "password: correct-horse"),
    ] {
        let text = std::fs::read_to_string(workspace().join("examples").join(file)).unwrap();
        let args = text.lines().next().unwrap().strip_prefix("# outrigger ").unwrap();
        assert_says(&stdout_of(project.command(OUTRIGGER).args(args.split(' '))), expected);
    }
}
