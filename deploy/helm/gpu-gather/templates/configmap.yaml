apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gpu-gather.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gpu-gather.labels" . | nindent 4 }}
data:
  collect.sh: |
    {{- .Files.Get "files/collect.sh" | replace "\r" "" | trim | nindent 4 }}
{{- with .Values.policy }}
# As bytes, since the file may be in any encoding that gather reads.
binaryData:
  policy.toml: {{ b64enc . }}
{{- end }}
