"""Serving gRPC on a Unix socket, from a class whose methods are named as the service's."""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass

from driverlab.csi import messages

log = logging.getLogger(__name__)
SERVICES = messages.DESCRIPTOR.services_by_name


class Refusal(Exception):
    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def invalid(message: str) -> Refusal:
    return Refusal(grpc.StatusCode.INVALID_ARGUMENT, message)


def require(request: Any, **names: str) -> None:
    """Refuse a request that lacks one of these fields; each is given with its name in the message."""
    for field, name in names.items():
        descriptor = request.DESCRIPTOR.fields_by_name[field]
        if not (request.HasField(field) if descriptor.has_presence else getattr(request, field)):
            raise invalid(f"{name} missing in request")


def socket_path(endpoint: str) -> Path:
    return Path("/" + endpoint.removeprefix("unix:").lstrip("/"))


def serve(path: Path, services: Mapping[ServiceDescriptor, object]) -> grpc.Server:
    handlers = []
    for service, implementation in services.items():
        methods = {
            method.name: grpc.unary_unary_rpc_method_handler(
                _answering(method.name, getattr(implementation, method.name)),
                GetMessageClass(method.input_type).FromString,
                GetMessageClass(method.output_type).SerializeToString,
            )
            for method in service.methods
            if hasattr(implementation, method.name)
        }
        handlers.append(grpc.method_handlers_generic_handler(service.full_name, methods))
    return listen(path, handlers)


def listen(path: Path, handlers: list[Any], workers: int = 32, options: Sequence[tuple[str, int]] = ()) -> grpc.Server:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    server = grpc.server(ThreadPoolExecutor(workers), handlers, options=options)
    server.add_insecure_port(f"unix://{path}")
    server.start()
    return server


def _answering(name: str, method: Callable[[Any], Any]) -> Callable[[Any, grpc.ServicerContext], Any]:
    def answer(request: Any, context: grpc.ServicerContext) -> Any:
        try:
            return method(request)
        except Refusal as refusal:
            log.warning("%s: %s: %s", name, refusal.code.name, refusal)
            context.abort(refusal.code, str(refusal))
        except Exception as error:
            log.exception("%s failed", name)
            context.abort(grpc.StatusCode.INTERNAL, str(error))

    return answer


class Identity:
    def __init__(self, name: str, *capabilities: messages.PluginCapability.Service.Type) -> None:
        self.name, self.capabilities = name, capabilities
        self.expansion: messages.PluginCapability.VolumeExpansion.Type | None = None

    def GetPluginInfo(self, _: object) -> messages.GetPluginInfoResponse:
        return messages.GetPluginInfoResponse(name=self.name, vendor_version="driverlab")

    def GetPluginCapabilities(self, _: object) -> messages.GetPluginCapabilitiesResponse:
        services = [{"service": {"type": c}} for c in self.capabilities]
        expansion = [{"volume_expansion": {"type": self.expansion}}] if self.expansion else []
        return messages.GetPluginCapabilitiesResponse(capabilities=[*services, *expansion])

    def Probe(self, _: object) -> messages.ProbeResponse:
        return messages.ProbeResponse(ready={"value": True})
