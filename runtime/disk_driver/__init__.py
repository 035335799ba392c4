"""A CSI driver for the named independent disks of VMware Cloud Director."""
