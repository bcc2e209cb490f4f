apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata: {name: teams}
spec:
  pipeline: [auto]
  projects:
    team-a: {keys: [/keys/team-a]}
    team-b: {keys: [/keys/team-b]}
