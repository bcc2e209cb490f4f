# outrigger render examples/ksops --keys examples/keys
generators:
  - generator.yaml
