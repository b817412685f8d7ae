"""Servers on loopback that misbehave on request."""

import socket
import ssl
import struct
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        answer = self.server.answers.get(self.path, reply(404))
        if isinstance(answer, list):
            answer = answer.pop(0) if len(answer) > 1 else answer[0]
        with suppress(ConnectionError):
            (file(answer) if isinstance(answer, bytes) else answer)(self)

    def do_PUT(self):
        self.server.uploads.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def web_servers():
    """Gives a function to start one. Its `answers` maps a path to bytes or a function, or to a list to use up."""
    servers = []

    def start(tls=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.answers, server.requests, server.uploads = {}, [], []
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def self_signed(folder):
    """A server's TLS context, whose certificate is folder/cert."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=t"
    subprocess.run([*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=folder, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "cert", folder / "key")
    return tls


def reply(status, body=b"", *, cut=None, **headers):
    def answer(request):
        request.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            if value is not None:
                request.send_header(name.replace("_", "-"), str(value))
        request.end_headers()
        request.wfile.write(body[:cut])
        request.close_connection = cut is not None

    return answer


def file(body, *, etag='"1"', cut=None, **headers):
    """Honours Range and If-Range."""

    def answer(request):
        if request.headers["Range"] and request.headers["If-Range"] in (None, etag):
            start = int(request.headers["Range"].removeprefix("bytes=").rstrip("-"))
            span = f"bytes {start}-{len(body) - 1}/{len(body)}"
            reply(206 if start < len(body) else 416, body[start:], cut=cut, ETag=etag, Content_Range=span)(request)
        else:
            reply(200, body, cut=cut, ETag=etag, **headers)(request)

    return answer


def reset(request):
    request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    request.connection.close()
    request.close_connection = True


@contextmanager
def refusing_url():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@contextmanager
def ftp_server(files):
    def talk(control, data):
        def say(line):
            control.sendall(line.encode() + b"\r\n")

        say("220 ready")
        for line in control.makefile():
            command, _, name = line.strip().partition(" ")
            if command == "PASV":
                say("227 passive (127,0,0,1,{},{})".format(*divmod(data.getsockname()[1], 256)))
            elif command == "RETR" and name in files:
                with data.accept()[0] as channel:
                    say(f"150 opening ({len(files[name])} bytes)")
                    channel.sendall(files[name])
                say("226 done")
            elif command in ("RETR", "LIST") or (command == "CWD" and name not in ("pub", "/", ".")):
                say("550 no such file")
            else:
                say({"PWD": '257 "/"', "CWD": "250 ok", "USER": "230 ok"}.get(command, "200 ok"))

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=session, args=(listener.accept()[0],), daemon=True).start()

    def session(control):
        with suppress(OSError), control, socket.create_server(("127.0.0.1", 0)) as data:
            talk(control, data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"ftp://127.0.0.1:{listener.getsockname()[1]}/pub"
        listener.shutdown(socket.SHUT_RDWR)
