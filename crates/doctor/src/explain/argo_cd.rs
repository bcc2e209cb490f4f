//! The errors of Argo CD, Kubernetes and the usual tools, the specific before the general.

use super::Cause::{self, Other, Rule};
use super::Message;

const SIDECAR_IS_DOWN: Cause = Other(
    "The sidecar is not running, or the repo-server was not restarted after a change.",
    "read `kubectl logs --previous deploy/argocd-repo-server -c SIDECAR`",
);

const SLOW_RENDER: Cause = Other(
    "The render takes longer than the callers wait, which is 60 s unless raised.",
    "raise `server.repo.server.timeout.seconds` and `controller.repo.server.timeout.seconds` in \
     argocd-cmd-params-cm, restart both, and raise the proxy's timeout too",
);

pub(super) const MESSAGES: &[Message] = &[
    Message {
        marks: &[
            "external plugins disabled",
            "unable to find plugin root",
            "loading generator plugins",
        ],
        meaning: "kustomize did not run ksops.",
        causes: &[
            Rule("ksops-plugins-disabled"),
            Rule("operator-reverts-configmap"),
            Rule("init-moves-binary"),
            Other("ksops is not on the container's PATH.", "mount it at /usr/local/bin/ksops"),
        ],
    },
    Message {
        marks: &["successful groups required", "getting data key", "failed to get the data key"],
        meaning: "sops has no key that opens the file.",
        causes: &[
            Rule("key-not-mounted"),
            Rule("gpg-keyring-missing"),
            Other(
                "The image has no `gpg`, or its GnuPG home is not writable, as on OpenShift.",
                "move to age, or to outrigger, which needs neither",
            ),
            Other(
                "The file was encrypted to another key.",
                "`outrigger decrypt FILE --keys KEY` says which keys it wants and which it has",
            ),
        ],
    },
    Message {
        marks: &["\"gpg\": executable file not found", "gpg: not found", "could not load secring"],
        meaning: "sops needs GnuPG and a keyring for a PGP key.",
        causes: &[Rule("gpg-keyring-missing")],
    },
    Message {
        marks: &["supported Vault Type", "authentication type for vault"],
        meaning: "argocd-vault-plugin has no settings.",
        causes: &[Rule("env-wrong-container")],
    },
    Message {
        marks: &[
            "no matches for kind \"ConfigManagementPlugin\"",
            "argoproj.io/ConfigManagementPlugin",
        ],
        meaning: "A plugin's file was applied to the cluster.",
        causes: &[Rule("plugin-applied-as-resource")],
    },
    Message {
        marks: &[
            "syntax error: \"(\" unexpected",
            "redirection unexpected",
            "illegal option -o pipefail",
        ],
        meaning: "A bash script runs in dash.",
        causes: &[Rule("shell-bashism")],
    },
    Message {
        marks: &["mv: cannot remove", "mv: can't remove"],
        meaning: "An init container cannot delete a file of its image.",
        causes: &[Rule("init-moves-binary")],
    },
    Message {
        marks: &["/bin/sh: no such file", "\"sh\": executable file not found"],
        meaning: "The image has no shell.",
        causes: &[Rule("init-needs-shell")],
    },
    Message {
        marks: &["argocd-cmp-server: no such file"],
        meaning: "The sidecar lacks its server.",
        causes: &[Rule("sidecar-entrypoint")],
    },
    Message {
        marks: &["plugin.yaml: no such file", "plugin.yaml: is a directory"],
        meaning: "The sidecar lacks its plugin.yaml.",
        causes: &[Rule("plugin-not-mounted")],
    },
    Message {
        marks: &[
            "invalid plugin configuration file",
            "cannot unmarshal number into Go struct field",
        ],
        meaning: "The sidecar refuses its plugin.yaml.",
        causes: &[Rule("plugin-unknown-field"), Rule("plugin-invalid")],
    },
    Message {
        marks: &["name: Not found"],
        meaning: "Kubernetes refuses the pod.",
        causes: &[Rule("volume-undeclared")],
    },
    Message {
        marks: &["connect: permission denied", "any security context constraint"],
        meaning: "The sidecar has the wrong UID.",
        causes: &[Rule("sidecar-user")],
    },
    Message {
        marks: &["--repo-server-timeout-seconds"],
        meaning: "A component refuses the timeout flag.",
        causes: &[Rule("timeout-flag-syntax")],
    },
    Message {
        marks: &[
            "error reading from server: EOF",
            "OOMKilled",
            "connection reset by peer",
            "desc = EOF",
            "transport is closing",
        ],
        meaning: "The sidecar went away in mid-request.",
        causes: &[
            Rule("sidecar-memory"),
            Other(
                "It ran out of memory under a higher limit: the stock sidecar limits neither \
                 concurrent calls nor their output.",
                "look for OOMKilled in `kubectl describe pod`; raise the limit, or run outrigger",
            ),
            SIDECAR_IS_DOWN,
            Rule("sidecar-shared-tmp"),
        ],
    },
    Message {
        marks: &[
            "504 Gateway",
            "gateway timeout",
            "status code 504",
            "context canceled",
            "upstream timed out",
        ],
        meaning: "A proxy hung up before the render ended.",
        causes: &[Rule("timeout-ingress"), SLOW_RENDER],
    },
    Message {
        marks: &["deadline exceeded", "signal: killed", "the deadline passed"],
        meaning: "The render outlasted its caller's deadline. ARGOCD_EXEC_TIMEOUT plays no part.",
        causes: &[
            SLOW_RENDER,
            Rule("timeout-wrong-configmap"),
            Rule("timeout-mismatch"),
            Rule("timeout-flag-syntax"),
            Rule("timeout-ingress"),
            Rule("git-folder-sent"),
            Rule("sidecar-memory"),
        ],
    },
    Message {
        marks: &["config management plugin with name"],
        meaning: "This Argo CD looks for the plugin in argocd-cm, not in a sidecar.",
        causes: &[
            Other("Before 2.6 a sidecar's plugin cannot be named.", "upgrade, or use `plugin: {}`"),
            Rule("plugin-name-mismatch"),
        ],
    },
    Message {
        marks: &["find cmp-server plugin", "find plugin supporting", "dialing to cmp-server"],
        meaning: "The repo-server found no socket whose plugin takes the application.",
        causes: &[
            Rule("discover-no-output"),
            Rule("discover-env-in-glob"),
            Rule("plugin-name-mismatch"),
            Other(
                "The discovery rule does not match the folder; a named plugin must match too.",
                "try it with `outrigger render --explain`, or remove `discover`",
            ),
            Rule("sidecar-socket-volume"),
            Rule("plugin-multi-document"),
            Rule("plugin-legacy-configmap"),
            Rule("plugin-not-mounted"),
            Rule("plugin-unknown-field"),
            Rule("sidecar-entrypoint"),
            Rule("sidecar-user"),
            SIDECAR_IS_DOWN,
        ],
    },
];
