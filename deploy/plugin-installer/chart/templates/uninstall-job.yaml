{{- /* Helm waits for a hook only if it is a Job or a Pod, so this Job does the waiting for the DaemonSet. */ -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "name" . }}-uninstall-job
  namespace: {{ .Release.Namespace }}
  annotations:
    {{- include "hook" 2 | nindent 4 }}
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {app: plugin-uninstall-job, release: {{ quote .Release.Name }}}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ include "name" . }}-uninstall-job
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: {{ toJson .Values.uninstall.tolerations }}
      terminationGracePeriodSeconds: 1
      securityContext: {runAsUser: 1000, runAsNonRoot: true}
      containers:
        - name: wait
          image: {{ quote .Values.uninstall.image }}
          command: [python, -m, runtime.plugin_installer, await-uninstall]
          args:
            - --daemonset={{ .Release.Namespace }}/{{ include "name" . }}-uninstall
            - --seconds={{ .Values.uninstall.seconds }}
            - --unreachable-seconds={{ .Values.uninstall.unreachableSeconds }}
