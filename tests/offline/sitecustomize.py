"""Refuses every address but this machine's own, in the tests and in each Python that they start."""

import socket
import sys

OWN = {None, "", "localhost", "127.0.0.1", "::1", "0.0.0.0", "::", socket.gethostname()}


def refuse_other_hosts(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in OWN:
        raise PermissionError(f"Tests may not reach {host}")


sys.addaudithook(refuse_other_hosts)
