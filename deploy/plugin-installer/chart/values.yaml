# simulated: Linux pods that work on a simulated Windows host under hostRoot.
# windows: HostProcess pods that run your own installer image. The API server accepts them; they have not run on Windows.
platform: simulated
image: driverlab.invalid/runtime:latest
# For platform windows: your installer's command, and one that idles.
windows:
  command: [ccg-plugin-installer.exe]
  pause: [cmd, /c, "ping -t localhost >NUL"]

pluginVersion: "1"
hostRoot: /var/lib/simulated-windows-host

nodeSelector: {}
affinity: {}
tolerations: []
imagePullSecrets: []

# Install nothing. Uninstalling such a release finishes what a failed uninstall left undone.
cleanup: false
# Tells one `helm install` from the next. Set it, to a value that sorts after the last one, only where the
# chart is rendered without a cluster to look in, as by `helm template`.
installation: ""

uninstall:
  # The Job that waits for the uninstallers. It runs on Linux.
  image: driverlab.invalid/runtime:latest
  tolerations: [{key: cattle.io/os, value: linux, effect: NoSchedule}]
  # Below Helm's own five minutes, so that the Job gets to say which nodes are unfinished.
  seconds: 240
  unreachableSeconds: 30
