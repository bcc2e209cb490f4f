# A plugin with a common fault, for `render --config` and `doctor` to explain.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: configurator
spec:
  discover:
    find:
      command: [/bin/sh, -c, test -f config.yaml]
  pipeline: [directory]
