"""Stands before a real server, to cut connections around a statement."""

import socket
import threading
from contextlib import suppress

REQUEST_LOST, REPLY_LOST, LEFT_OPEN = "request lost", "reply lost", "left open"


class Proxy:
    """`faults` maps the number of a sending of `statement`, from 0, to what becomes of it. With
    LEFT_OPEN, the server gets neither it nor a sign that its client is gone. A function is called
    before the statement is passed on."""

    def __init__(self, port, faults, statement=b"COMMIT\0"):
        self.target, self.faults, self.statement = port, dict(faults), statement
        self.seen, self.lock, self.sockets = 0, threading.Lock(), []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for each in [self.listener, *self.sockets]:
            hang_up(each)
            each.close()

    def accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                server = socket.create_connection(("127.0.0.1", self.target))
                self.sockets += [client, server]
                for each in (client, server):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for work in (self.pass_requests, self.pass_replies):
                    threading.Thread(target=work, args=(client, server), daemon=True).start()

    def fault_for(self, data):
        if self.statement not in data:
            return None
        with self.lock:
            self.seen += 1
            fault = self.faults.pop(self.seen - 1, None)
        if callable(fault):
            fault()
            return None
        return fault

    def pass_requests(self, client, server):
        fault = None
        with suppress(OSError):
            while not fault and (data := client.recv(1 << 16)):
                if fault := self.fault_for(data):
                    hang_up(client)
                if fault in (None, REPLY_LOST):
                    server.sendall(data)
            if fault != LEFT_OPEN:
                server.shutdown(socket.SHUT_WR)

    def pass_replies(self, client, server):
        with suppress(OSError):
            while data := server.recv(1 << 16):
                client.sendall(data)
        hang_up(client)


def hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
