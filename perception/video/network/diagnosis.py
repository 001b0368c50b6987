"""Finds out why a stream did not open, which OpenCV does not tell, by asking the camera once."""

import base64
import hashlib
import http.client
import secrets
import socket
import ssl
from collections.abc import Callable
from contextlib import ExitStack
from email.message import Message
from typing import Any
from urllib.parse import SplitResult, unquote
from urllib.request import parse_http_list, parse_keqv_list

from perception.video.network.faults import CameraFault, WrongPassword


def diagnose(url: SplitResult, connect: Callable[[], socket.socket]) -> CameraFault:
    """Asks an RTSP or HTTP camera why it does not open. It logs in at most once."""
    try:
        status = _status(url, connect)
    except CameraFault as fault:
        return fault
    except socket.gaierror:
        return CameraFault("the camera's host name is not known")
    except TimeoutError:
        return CameraFault("the camera does not answer")
    except ssl.SSLError as error:
        return CameraFault(f"TLS with the camera fails ({error.reason})")
    except OSError as error:
        return CameraFault(f"the camera cannot be reached ({error.strerror})")
    except (ValueError, LookupError, http.client.HTTPException):
        return CameraFault(f"what answers there does not speak {url.scheme}")
    if status in (401, 403):
        return WrongPassword()
    if status == 404:
        return CameraFault("the camera has no stream at that path (status 404)")
    return CameraFault(f"the camera answers with status {status}, but sends no video")


def _status(url: SplitResult, connect: Callable[[], socket.socket]) -> int:
    is_rtsp, host = url.scheme.startswith("rtsp"), url.netloc.rpartition("@")[2]
    target = url._replace(scheme="", netloc="", fragment="").geturl() or "/"
    if is_rtsp:
        method, target = "DESCRIBE", f"{url.scheme}://{host}{target}"
        request = f"{method} {target} RTSP/1.0\r\nAccept: application/sdp\r\n"
    else:
        method = "GET"
        request = f"{method} {target} HTTP/1.1\r\nHost: {host}\r\n"
    with ExitStack() as stack:

        def new_stream() -> Any:
            return stack.enter_context(stack.enter_context(connect()).makefile("rwb"))

        status, headers = _exchange(stream := new_stream(), f"{request}CSeq: 1\r\n")
        if status != 401 or url.username is None:
            return status
        if is_rtsp:  # Its nonce holds for this connection only, whereas HTTP may close it.
            stream.read(min(int(headers.get("Content-Length", 0)), 1 << 16))
        login = _authorization(url, method, target, headers.get_all("WWW-Authenticate", []))
        request += f"CSeq: 2\r\nAuthorization: {login}\r\n"
        return _exchange(stream if is_rtsp else new_stream(), request)[0]


def _exchange(stream: Any, request: str) -> tuple[int, Message]:
    stream.write(f"{request}\r\n".encode())
    stream.flush()
    return int(stream.readline(1000).split()[1]), http.client.parse_headers(stream)


def _authorization(url: SplitResult, method: str, target: str, challenges: list[str]) -> str:
    """Digest authentication (RFC 7616) where the camera offers it, and otherwise Basic."""
    user, password = unquote(url.username or ""), unquote(url.password or "")
    digest = next((it[7:] for it in challenges if it.lower().startswith("digest ")), None)
    if digest is None:
        return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
    asked = parse_keqv_list(parse_http_list(digest))
    algorithm = asked.get("algorithm", "MD5")

    def hashed(*parts: str) -> str:
        name = "sha256" if algorithm.upper().startswith("SHA-256") else "md5"
        return hashlib.new(name, ":".join(parts).encode()).hexdigest()

    own_nonce = secrets.token_hex(8)
    counted = ["00000001", own_nonce, "auth"] if "qop" in asked else []
    secret = hashed(user, asked["realm"], password)
    if algorithm.lower().endswith("-sess"):
        secret = hashed(secret, asked["nonce"], own_nonce)
    response = hashed(secret, asked["nonce"], *counted, hashed(method, target))
    quoted: dict[str, str] = {
        key: asked[key] for key in ("realm", "nonce", "opaque") if key in asked
    }
    quoted |= {"username": user, "uri": target, "response": response}
    fields = [f'{key}="{value}"' for key, value in quoted.items()]
    fields += [f"algorithm={algorithm}"] * ("algorithm" in asked)
    fields += [f'qop=auth, nc=00000001, cnonce="{own_nonce}"'] * bool(counted)
    return "Digest " + ", ".join(fields)
