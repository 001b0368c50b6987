"""A camera that serves Motion JPEG over HTTP or HTTPS on loopback, and certificates for it."""

import base64
import datetime
import hashlib
import http.server
import ipaddress
import ssl
import threading
import time
from contextlib import suppress
from urllib.request import parse_http_list, parse_keqv_list

import cv2
import numpy as np
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Certificate:
    """`path` holds the certificate with its key. It signs itself unless it has an issuer."""

    def __init__(self, path, address=None, issuer=None, days=1):
        self.path, self.key = path, ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name.from_rfc4514_string(f"CN={path.stem}")
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(
            (issuer or self).name,
            self.name,
            self.key.public_key(),
            1,
            now - 9 * day,
            now + days * day,
        ).add_extension(x509.BasicConstraints(ca=not issuer, path_length=None), critical=True)
        if address:
            names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
            builder = builder.add_extension(names, critical=False)
        signed, pem = (
            builder.sign((issuer or self).key, hashes.SHA256()),
            serialization.Encoding.PEM,
        )
        key_format = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        path.write_bytes(signed.public_bytes(pem) + self.key.private_bytes(pem, *key_format))
        self.fingerprint = signed.fingerprint(hashes.SHA256()).hex(":").upper()


class HttpCamera(http.server.ThreadingHTTPServer):
    """Its login is camera:s3cret, and it counts the logins that fail."""

    def __init__(self, certificate=None, scheme="Digest"):
        super().__init__(("127.0.0.1", 0), Handler)
        self.scheme, self.password, self.failed_logins, self.hosts = scheme, "s3cret", 0, []
        self.url = (
            f"http{'s' * bool(certificate)}://camera:s3cret@127.0.0.1:{self.server_port}/v?a=1"
        )
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.path)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.hosts.append(self.headers["Host"])
        login = self.headers.get("Authorization", "")
        if not self.accepts(login):
            self.server.failed_logins += bool(login)
            self.send_response(401)
            challenge = f'{self.server.scheme} realm="IP Camera", nonce="n0", qop="auth"'
            self.send_header("WWW-Authenticate", challenge)
            self.end_headers()
        elif not self.path.startswith("/v"):
            self.send_error(404)
        else:
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                self.stream()

    def accepts(self, login):
        def md5(*parts):
            return hashlib.md5(":".join(parts).encode()).hexdigest()

        if not login.startswith("Digest "):
            return (
                login
                == "Basic " + base64.b64encode(f"camera:{self.server.password}".encode()).decode()
            )
        sent = parse_keqv_list(parse_http_list(login[7:]))
        secret, request = md5("camera", "IP Camera", self.server.password), md5("GET", self.path)
        return sent["response"] == md5(secret, "n0", sent["nc"], sent["cnonce"], "auth", request)

    def stream(self):
        noise = np.random.default_rng(0)
        room = cv2.resize(noise.integers(60, 200, (12, 16, 3), np.uint8), (160, 120))
        while self.server.socket.fileno() >= 0:
            jpeg = cv2.imencode(".jpg", room + noise.integers(0, 9, room.shape, np.uint8))[1]
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            self.wfile.write(head.encode() + jpeg.tobytes() + b"\r\n")
            time.sleep(0.05)

    def log_message(self, *_):
        pass
