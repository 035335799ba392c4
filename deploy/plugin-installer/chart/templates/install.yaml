{{- if not .Values.cleanup }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "name" . }}-install
  namespace: {{ .Release.Namespace }}
  annotations:
    installation: {{ include "installation" . | quote }}
spec:
  {{- include "daemonset" (dict "root" . "command" "install" "tolerations" .Values.tolerations) | nindent 2 }}
{{- end }}
