format: 1
name: scripted
install:
  - {run: [kubectl, apply, -n, scripted, -f, workloads.yaml], undo: [kubectl, delete, -n, scripted, -f, workloads.yaml], namespace: scripted}
images:
  driverlab.invalid/scripted:latest:
    base: python
    files: {/app/runtime: ../../../../runtime, /app/plugin.py: plugin.py}
csi:
  driver: scripted.example
  nodePlugin: {namespace: scripted, selector: app=node, container: driver}
  controller: {namespace: scripted, selector: app=controller, container: driver}
