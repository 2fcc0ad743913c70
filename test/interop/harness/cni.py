"""Hands network namespaces to a ztunnel, as Istio's CNI agent does. Node can neither open this kind of socket nor
send a file descriptor. After the socket's path, each argument is a message in hex, then perhaps `:` and a file."""

import os
import socket
import sys

ACK = bytes.fromhex("0a00")

server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
server.bind(sys.argv[1])
server.listen()
print("listening", flush=True)
ztunnel, _ = server.accept()
hello = ztunnel.recv(1024)
for argument in sys.argv[2:]:
    message, *files = argument.split(":")
    socket.send_fds(ztunnel, [bytes.fromhex(message)], [os.open(file, os.O_RDONLY) for file in files])
    answer = ztunnel.recv(1024)
    if answer != ACK:
        sys.exit(f"ztunnel answered {answer!r}")
ztunnel.recv(1024)
