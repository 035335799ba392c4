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
images:
  driverlab.invalid/runtime:latest:
    base: python
    files: {/app/runtime: ../../runtime}
