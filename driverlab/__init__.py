"""driverlab proves how Kubernetes node drivers behave. The scenario API is `driverlab.scenario`."""
