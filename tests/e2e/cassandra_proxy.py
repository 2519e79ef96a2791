"""Stands before a real node to make faults. It speaks version 4 of the protocol, and turns down
version 5 as an older server would."""

import socket
import struct
import threading
from contextlib import suppress
from typing import NamedTuple

HEADER = struct.Struct(">BBhBi")
QUERY, EXECUTE, BATCH = 0x07, 0x0A, 0x0D
# Passes the request on, and closes the connection in place of its reply.
HANG_UP = object()


def error(code, message, details=b""):
    return struct.pack(">iH", code, len(message)) + message.encode() + details


OVERLOADED = error(0x1001, "Server is in overloaded state")
READ_TIMEOUT = error(0x1200, "Operation timed out", struct.pack(">HiiB", 1, 0, 1, 0))
WRITE_TIMEOUT = error(0x1100, "Operation timed out", struct.pack(">HiiH", 1, 0, 1, 6) + b"SIMPLE")


class Afterwards(NamedTuple):
    """Passes the request on, and gives this error in place of its reply."""

    body: bytes


class Altered(NamedTuple):
    """Passes the request on. `change` takes the reply's opcode and body, and returns others."""

    change: object
    # So many bytes that the header promises never come, and the connection is closed.
    missing: int = 0


class Replaced(NamedTuple):
    """Passes the request on. `change` takes the reply's header and body, and returns any bytes.
    Nothing moves on any connection meanwhile."""

    change: object


class Request(NamedTuple):
    number: int
    opcode: int
    body: bytes

    def statements(self):
        return struct.unpack_from(">H", self.body, 1)[0] if self.opcode == BATCH else 1

    def page(self):
        """The two tokens and the page size of a read."""
        values = 2 + struct.unpack_from(">H", self.body)[0] + 3
        return struct.unpack_from(">6xq4xqi", self.body, values)


def envelopes(connection):
    with connection.makefile("rb") as stream:
        while len(header := stream.read(HEADER.size)) == HEADER.size:
            version, _, number, opcode, size = HEADER.unpack(header)
            yield version, number, opcode, header, stream.read(size)


class Proxy:
    """`fault` takes each `watched` request, and returns None, an error, or one of the above."""

    def __init__(self, host, fault=lambda request: None, watched=(EXECUTE, BATCH)):
        self.host, self.fault, self.watched = host, fault, watched
        self.requests, self.in_flight, self.most_in_flight, self.warnings = [], 0, 0, 0
        self.lock = threading.Lock()
        self.turns_away = lambda: False  # Asked of each new connection.
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                if self.turns_away():
                    client.close()
                    continue
                ends = client, socket.create_connection((self.host, 9042)), {}
                for end in ends[:2]:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for direction in self.forward, self.backward:
                    threading.Thread(target=self.pump, args=(direction, *ends), daemon=True).start()

    def pump(self, direction, client, server, pending):
        with suppress(OSError):
            direction(client, server, pending)
        for end in client, server:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def refuse(self, client, stream, body):
        client.sendall(HEADER.pack(0x84, 0, stream, 0, len(body)) + body)

    def forward(self, client, server, pending):
        for version, stream, opcode, header, body in envelopes(client):
            with self.lock:
                fault = None if version == 4 else error(0x0A, "Invalid or unsupported protocol")
                if opcode in self.watched:
                    self.requests.append(Request(len(self.requests), opcode, body))
                    fault = self.fault(self.requests[-1])
                if isinstance(fault, bytes):
                    self.refuse(client, stream, fault)
                    continue
                if opcode in self.watched:
                    pending[stream] = fault
                    self.in_flight += 1
                    self.most_in_flight = max(self.most_in_flight, self.in_flight)
            server.sendall(header + body)

    def backward(self, client, server, pending):
        for _, stream, opcode, header, body in envelopes(server):
            with self.lock:
                self.in_flight -= stream in pending
                self.warnings += bool(header[1] & 0x08)
                fault = pending.pop(stream, None)
                if fault is HANG_UP:
                    return
                if isinstance(fault, Altered):
                    opcode, body = fault.change(opcode, body)
                    client.sendall(HEADER.pack(0x84, header[1], stream, opcode, len(body))
                                   + body[:len(body) - fault.missing])
                    if fault.missing:
                        return
                elif isinstance(fault, Replaced):
                    client.sendall(fault.change(header, body))
                elif fault:
                    self.refuse(client, stream, fault.body)
                else:
                    client.sendall(header + body)
