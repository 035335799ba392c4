format: 1
name: plugin-installer
description: A Helm chart that installs a plugin on each selected host (a simulated Windows host) and removes it again
install:
  - helm:
      chart: chart/
      release: plugin-installer
      namespace: cattle-windows-gmsa-system
      values:
        image: driverlab.invalid/runtime:latest
        uninstall: {image: driverlab.invalid/runtime:latest}
installer:
  hostFiles:
    /var/lib/simulated-windows-host/C/Program Files/Other/other.dll: another vendor's
    /var/lib/simulated-windows-host/C/Windows/Microsoft.NET/Framework64/v4.0.30319/regsvcs.exe: simulated
    /var/lib/simulated-windows-host/C/Windows/System32/reg.exe: simulated
  mayStay: [/var/lib/simulated-windows-host/C/ProgramData/rancher-gmsa-plugin-installer]   # its lock and markers
  upgrade: {pluginVersion: "2"}
images:
  driverlab.invalid/runtime:latest:
    base: python
    files: {/app/runtime: ../../runtime}
