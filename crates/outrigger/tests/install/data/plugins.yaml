apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata: {name: apps}
spec:
  version: v1.0
  provideGitCreds: true
  discover: {fileName: kustomization.yaml}
  pipeline: [auto, envsubst]
  guards: warn
---
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata: {name: script}
spec:
  generate:
    command: [bash, -o, pipefail, -c]
    args: ['helm template "${ARGOCD_APP_NAME}" . | cat']
