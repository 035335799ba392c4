{{- /* It tolerates everything: a node that was tainted after the install still has the plugin. */ -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "name" . }}-uninstall
  namespace: {{ .Release.Namespace }}
  annotations:
    {{- include "hook" 1 | nindent 4 }}
spec:
  {{- include "daemonset" (dict "root" . "command" "uninstall" "tolerations" (list (dict "operator" "Exists"))) | nindent 2 }}
