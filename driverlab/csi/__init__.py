"""The messages of the CSI protocol and of the kubelet's plugin registration."""

from driverlab.csi import csi_pb2 as messages
from driverlab.csi import registration_pb2 as registration

__all__ = ["messages", "registration"]
