apiVersion: batch/v1
kind: {{ ternary "Job" "CronJob" (empty .Values.schedule) }}
metadata:
  name: {{ include (ternary "gpu-gather.job" "gpu-gather.name" (empty .Values.schedule)) . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gpu-gather.labels" . | nindent 4 }}
spec:
  {{- if .Values.schedule }}
  schedule: {{ .Values.schedule | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata:
      labels:
        {{- include "gpu-gather.labels" . | nindent 8 }}
    spec:
      {{- include "gpu-gather.jobSpec" . | nindent 6 }}
  {{- else }}
  {{- include "gpu-gather.jobSpec" . | nindent 2 }}
  {{- end }}
