{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "gpu-gather.account" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gpu-gather.labels" . | nindent 4 }}
{{- end }}

{{- if .Values.rbac.create }}
{{- /* The rules by namespace, with "" for the cluster. */}}
{{- $places := dict }}
{{- $chosen := include "gpu-gather.chosen" . | replace "OPERATOR_NAMESPACE" (quote .Values.operatorNamespace) | fromYaml }}
{{- range $rights := $chosen }}
{{- $own := dict "" $rights.cluster }}
{{- range $namespace, $rules := $rights.namespaces }}
{{- $_ := set $own $namespace $rules }}
{{- end }}
{{- range $companion, $rules := $rights.companions }}
{{- with get $.Values.companionNamespaces $companion }}
{{- $_ := set $own . (concat (get $own . | default list) $rules) }}
{{- end }}
{{- end }}
{{- range $namespace, $rules := $own }}
{{- $_ := set $places $namespace (concat (get $places $namespace | default list) $rules | uniq) }}
{{- end }}
{{- end }}

{{- /* What gather itself needs, whichever plugins are chosen. */}}
{{- $home := .Values.operatorNamespace }}
{{- $more := list }}
{{- if has $home (list "default" "kube-public" "kube-system" "openshift-operators") }}
{{- range $resource := list "daemonsets" "deployments" }}
{{- $more = append $more (dict "apiGroups" (list "apps") "resources" (list $resource) "verbs" (list "list")) }}
{{- end }}
{{- end }}
{{- if .Values.debugPods.enabled }}
{{- $more = append $more (dict "apiGroups" (list "") "resources" (list "pods") "verbs" (list "create" "delete" "get" "list")) }}
{{- $nodes := dict "apiGroups" (list "") "resources" (list "nodes") "verbs" (list "get") }}
{{- $_ := set $places "" (append (get $places "" | default list) $nodes) }}
{{- end }}
{{- with $more }}
{{- $_ := set $places $home (concat (get $places $home | default list) .) }}
{{- end }}

{{- /* Releases of one name in two namespaces must not share their roles. */}}
{{- $name := printf "%s:%s" .Release.Namespace (include "gpu-gather.name" .) }}
{{- range $namespace, $rules := $places }}
{{- range $kind := list "Role" "RoleBinding" }}
{{- $scope := ternary "Cluster" "" (empty $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope }}{{ $kind }}
metadata:
  name: {{ quote $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "gpu-gather.labels" $ | nindent 4 }}
{{- if eq $kind "Role" }}
rules:
  {{- toYaml $rules | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $scope }}Role, name: {{ quote $name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "gpu-gather.account" $ | quote }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
