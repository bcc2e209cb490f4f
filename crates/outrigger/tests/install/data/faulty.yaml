apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata: {name: script}
spec:
  generate: {command: [sh, -c, "sops -d secret.yaml | envsubst"]}
---
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata: {name: nested}
spec:
  pipeline: [auto]
  projects:
    team-a: {keys: [/keys/team-a/age.txt]}
