"""An admission webhook that keeps a CSI driver's pods off the nodes where the driver is not ready."""
