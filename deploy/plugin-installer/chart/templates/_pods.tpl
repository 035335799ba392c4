{{- define "name" -}}
{{ .Release.Name | trunc 40 | trimSuffix "-" }}
{{- end }}

{{/* Made once for each `helm install`, and kept by upgrades. */}}
{{- define "installation" -}}
{{- if not .Values.installation }}
  {{- $running := lookup "apps/v1" "DaemonSet" .Release.Namespace (printf "%s-install" (include "name" .)) }}
  {{- $kept := ternary (dig "metadata" "annotations" "installation" "" $running) "" .Release.IsUpgrade }}
  {{- $_ := set .Values "installation" (default (dateInZone "20060102T150405.000000000" now "UTC") $kept) }}
{{- end }}
{{- .Values.installation }}
{{- end }}

{{- define "hook" -}}
helm.sh/hook: post-delete
helm.sh/hook-weight: {{ quote . }}
helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{/* The spec of a DaemonSet that runs .command once on each selected host, and then idles. */}}
{{- define "daemonset" -}}
{{- $values := .root.Values }}
{{- if not (has $values.platform (list "simulated" "windows")) }}
  {{- fail "platform must be simulated or windows" }}
{{- end }}
{{- $windows := eq $values.platform "windows" }}
{{- if and $windows (eq $values.image $values.uninstall.image) }}
  {{- fail "platform windows needs your own installer image: set image" }}
{{- end }}
{{- $simulated := list "python" "-m" "runtime.plugin_installer" }}
{{- $labels := dict "app" (printf "plugin-%s" .command) "release" .root.Release.Name -}}
selector:
  matchLabels: {{ toJson $labels }}
updateStrategy:
  rollingUpdate: {maxUnavailable: 50%}
template:
  metadata:
    labels: {{ toJson $labels }}
  spec:
    automountServiceAccountToken: false
    imagePullSecrets: {{ toJson $values.imagePullSecrets }}
    nodeSelector: {{ merge (dict "kubernetes.io/os" (ternary "windows" "linux" $windows)) $values.nodeSelector | toJson }}
    affinity: {{ toJson $values.affinity }}
    tolerations: {{ toJson .tolerations }}
    {{- if $windows }}
    os: {name: windows}
    hostNetwork: true
    securityContext:
      windowsOptions: {hostProcess: true, runAsUserName: 'NT AUTHORITY\SYSTEM'}
    {{- else }}
    volumes:
      - name: host
        hostPath: {path: {{ quote $values.hostRoot }}, type: DirectoryOrCreate}
    {{- end }}
    initContainers:
      - name: {{ .command }}er
        image: {{ quote $values.image }}
        command: {{ ternary $values.windows.command $simulated $windows | toJson }}
        args: [{{ .command }}]
        terminationMessagePolicy: FallbackToLogsOnError
        env:
          - {name: PLUGIN_VERSION, value: {{ quote $values.pluginVersion }}}
          - {name: PLUGIN_INSTALLATION, value: {{ include "installation" .root | quote }}}
        {{- if not $windows }}
        volumeMounts: [{name: host, mountPath: /host}]
        {{- end }}
    containers:
      - name: pause
        image: {{ quote $values.image }}
        command: {{ ternary $values.windows.pause (append $simulated "pause") $windows | toJson }}
{{- end }}
