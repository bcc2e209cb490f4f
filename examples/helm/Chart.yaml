# outrigger render examples/helm --keys examples/keys --param values-files=secrets.yaml
apiVersion: v2
name: database
version: 1.0.0
