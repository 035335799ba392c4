apiVersion: v2
name: plugin-installer
description: Installs the gMSA credential plugin on each selected host, and removes it when the release is uninstalled
version: 0.1.0
kubeVersion: ">=1.26.0-0"
