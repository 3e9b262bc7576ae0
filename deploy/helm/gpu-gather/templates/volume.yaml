{{- if not .Values.persistence.existingClaim -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "gpu-gather.claim" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gpu-gather.labels" . | nindent 4 }}
  {{- if .Values.persistence.keep }}
  annotations:
    helm.sh/resource-policy: keep
  {{- end }}
spec:
  {{- $byShards := ternary "ReadWriteMany" "ReadWriteOnce" (gt (int .Values.shards) 1) }}
  accessModes: {{ .Values.persistence.accessModes | default (list $byShards) | toJson }}
  {{- if kindIs "string" .Values.persistence.storageClassName }}
  storageClassName: {{ .Values.persistence.storageClassName | quote }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.persistence.size | quote }}
{{- end }}
