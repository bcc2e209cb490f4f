apiVersion: v1
kind: ConfigMap
metadata:
  name: database
data:
  host: db.internal
