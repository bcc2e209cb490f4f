# outrigger render examples/kustomize/prod --keys examples/keys
resources:
  - ../base
namePrefix: prod-
secretGenerator:
  - name: database
    envs:
      - database.env # encrypted with sops, and decrypted before kustomize reads it
