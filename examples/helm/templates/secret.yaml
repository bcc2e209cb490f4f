apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-database
stringData:
  user: {{ quote .Values.user }}
  password: {{ quote .Values.password }}
