{{- if and (eq .Values.platform "simulated") (not .Values.cleanup) }}
{{- /* `helm test` asks one of the installer's hosts whether it has this version of the plugin. */}}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "name" . }}-test
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
  tolerations: [{operator: Exists}]
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {app: plugin-install, release: {{ quote .Release.Name }}}
  volumes:
    - name: host
      hostPath: {path: {{ quote .Values.hostRoot }}}
  containers:
    - name: status
      image: {{ quote .Values.image }}
      command: [python, -m, runtime.plugin_installer, status, {{ printf "--version=%v" .Values.pluginVersion | quote }}]
      volumeMounts: [{name: host, mountPath: /host, readOnly: true}]
{{- end }}
