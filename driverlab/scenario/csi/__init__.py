"""A CSI driver as a scenario sees it: its calls, and faults in them."""
