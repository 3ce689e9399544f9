"""gpu_plugin.py COUNT: a kubelet device plugin that offers COUNT stand-in GPUs as nvidia.com/gpu.

The protocol's few messages hold only strings and other messages, so they are encoded by hand.
"""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

KUBELET = Path("/var/lib/kubelet/device-plugins/kubelet.sock")
SOCKET = KUBELET.with_name("gpu.sock")
TORCH = b"/opt/conda"


def field(number: int, value: bytes) -> bytes:
    """One length-delimited protobuf field."""
    head, length = [number << 3 | 2], len(value)
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    return bytes([*head, length]) + value


def values(message: bytes) -> Iterator[bytes]:
    """The values of a message whose only field is a repeated, length-delimited one."""
    while message:
        end = next(index for index in range(1, len(message)) if message[index] < 128) + 1
        length = sum((byte & 127) << 7 * place for place, byte in enumerate(message[1:end]))
        yield message[end : end + length]
        message = message[end + length :]


def list_and_watch(_request: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
    yield b"".join(field(1, field(1, b"GPU-%d" % index) + field(2, b"Healthy")) for index in range(int(sys.argv[1])))
    while context.is_active():  # the kubelet takes the end of this stream for the end of the plugin
        time.sleep(1)


def allocate(request: bytes, _context: grpc.ServicerContext) -> bytes:
    """Tell each container which devices it was given, as NVIDIA's plugin does, and mount PyTorch."""
    variables = (field(1, b"NVIDIA_VISIBLE_DEVICES") + field(2, b",".join(values(ids))) for ids in values(request))
    mount = field(2, field(1, TORCH) + field(2, TORCH))
    return b"".join(field(1, field(1, variable) + mount) for variable in variables)


def main() -> None:
    while not KUBELET.exists():
        time.sleep(0.5)
    methods = {
        "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda _request, _context: b""),
        "ListAndWatch": grpc.unary_stream_rpc_method_handler(list_and_watch),
        "Allocate": grpc.unary_unary_rpc_method_handler(allocate),
    }
    server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler("v1beta1.DevicePlugin", methods)])
    server.add_insecure_port(f"unix://{SOCKET}")
    server.start()
    with grpc.insecure_channel(f"unix://{KUBELET}", [("grpc.default_authority", "localhost")]) as channel:
        request = field(1, b"v1beta1") + field(2, SOCKET.name.encode()) + field(3, b"nvidia.com/gpu")
        channel.unary_unary("/v1beta1.Registration/Register")(request, timeout=10)
    # A kubelet that starts deletes the plugins' sockets. systemd then starts us again, to register anew.
    while SOCKET.exists():
        time.sleep(0.5)
    server.stop(0)


if __name__ == "__main__":
    main()
