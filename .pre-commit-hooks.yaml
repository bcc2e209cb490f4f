- id: outrigger-doctor
  name: outrigger doctor
  description: Finds faults in the wiring of Argo CD plugins. Needs outrigger on PATH.
  language: system
  entry: outrigger doctor
  args: [.]
  # A fault usually spans two files, of which a commit may touch only one.
  pass_filenames: false
  files: \.(ya?ml|json|tf|tofu|tfvars|tftpl|tpl)$
