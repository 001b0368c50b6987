"""Serves the API over gRPC: each call is identified, authorised, timed and given its status."""

import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import aclosing
from itertools import starmap
from typing import Any, TypeAlias

import grpc
import structlog
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from scheduler.service import metrics
from scheduler.service.api.methods import Api, Method
from scheduler.service.transport.credentials import Caller
from scheduler.service.transport.health_checks import HealthChecks
from scheduler.service.transport.parsing import parsed
from scheduler.service.writer import WAITING_COMMANDS
from taktsight_api import status
from taktsight_api.addresses import Address
from taktsight_api.client import MESSAGE_BYTES
from taktsight_api.errors import BadInput, Failure

Context: TypeAlias = "grpc.aio.ServicerContext[bytes, Message]"

_OPTIONS = [
    ("grpc.so_reuseport", 0),  # Otherwise a second server would share the port unnoticed.
    ("grpc.max_receive_message_length", MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 2_000),
    ("grpc.http2.max_pings_without_data", 0),
    # Calls queue in gRPC while the event loop is busy. By default it cancels them at random once
    # 1,000 wait, as when every watcher comes back after a restart, and all after 30 s.
    ("grpc.server.max_pending_requests", WAITING_COMMANDS),
    ("grpc.server.max_pending_requests_hard_limit", 2 * WAITING_COMMANDS),
    ("grpc.server_max_unrequested_time_in_server", 600),
]
CAMERA_MESSAGE_BYTES = 4 << 20

log = structlog.get_logger()


class RpcServer:
    """The gRPC server, with health checks and reflection."""

    def __init__(self, api: Api, checks: HealthChecks) -> None:
        self._api, self._credentials = api, api.credentials
        self._server = grpc.aio.server(options=_OPTIONS)
        handlers: dict[str, dict[str, Any]] = defaultdict(dict)
        for name, method in api.methods.items():
            handlers[method.descriptor.containing_service.full_name][name] = self._handler(method)
        self._server.add_generic_rpc_handlers(
            list(starmap(grpc.method_handlers_generic_handler, handlers.items()))
        )
        health_pb2_grpc.add_HealthServicer_to_server(checks, self._server)
        names = [*handlers, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)

    async def start(self, address: Address) -> Address:
        try:
            if self._credentials:
                port = self._server.add_secure_port(str(address), self._credentials.grpc_tls())
            else:
                port = self._server.add_insecure_port(str(address))
        except RuntimeError:
            raise Failure(
                f"cannot listen on {address}; check the port and the certificate"
            ) from None
        await self._server.start()
        return Address(address.host, port)

    async def stop(self) -> None:
        """Calls under way get a moment to finish; streams are cut, and their clients resume."""
        await self._server.stop(grace=0.5)

    def _handler(self, method: Method) -> "grpc.RpcMethodHandler[Any, Any]":
        descriptor = method.descriptor
        succeeded = metrics.CALLS.labels(descriptor.name, "OK")

        def admit(context: Context) -> Caller:
            metadata: dict[str, Any] = dict(context.invocation_metadata() or ())
            return self._api.caller(method, metadata.get("authorization", ""))

        async def arguments(data: bytes, context: Context) -> tuple[Message, Caller]:
            caller = admit(context)  # First, so that nothing from a stranger is parsed.
            return await _parsed(data, descriptor), caller

        async def unary(data: bytes, context: Context) -> Message:
            began = time.perf_counter()
            try:
                response: Message = await method.call(*await arguments(data, context))
            except Exception as error:
                await _abort(context, descriptor, error, began)
            succeeded.observe(time.perf_counter() - began)
            return response

        async def stream(data: bytes, context: Context) -> AsyncIterator[Message]:
            began = time.perf_counter()
            try:
                async with aclosing(method.call(*await arguments(data, context))) as responses:
                    async for response in responses:
                        admit(context)  # Its token may have been revoked.
                        yield response
            except Exception as error:
                await _abort(context, descriptor, error, began)

        serialise = GetMessageClass(descriptor.output_type).SerializeToString
        if descriptor.server_streaming:
            return grpc.unary_stream_rpc_method_handler(stream, None, serialise)
        return grpc.unary_unary_rpc_method_handler(unary, None, serialise)


async def _parsed(data: bytes, method: MethodDescriptor) -> Message:
    if method.containing_service.name == "CameraService" and len(data) > CAMERA_MESSAGE_BYTES:
        raise BadInput(f"the request is larger than the limit of {CAMERA_MESSAGE_BYTES >> 20} MiB")
    return await parsed(data, method.input_type)


async def _abort(
    context: Context, method: MethodDescriptor, error: Exception, began: float
) -> None:
    if isinstance(error, Failure):
        failure, code = error, grpc.StatusCode[error.status]
    else:
        log.error("a call failed", method=method.name, exc_info=error)
        failure, code = (
            Failure("the scheduler has failed; its log says how"),
            grpc.StatusCode.INTERNAL,
        )
    metrics.CALLS.labels(method.name, code.name).observe(time.perf_counter() - began)
    details = ((status.DETAILS_KEY, status.details_of(failure, code.value[0])),)
    await context.abort(code, status.message_of(failure), details)
