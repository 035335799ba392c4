"""What a scenario acts on: its place in a cluster, and handles on objects, pods, nodes and Helm releases."""
