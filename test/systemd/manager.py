"""Starts a command as systemd would, and prints what it sends to NOTIFY_SOCKET, a datagram a line."""

import json
import os
import socket
import sys

path, *command = sys.argv[1:]
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind(path)
pid = os.getpid()

# The command keeps this pid, so that the test's signals reach it.
if os.fork() != 0:
    journal = os.fstat(1)
    own = {"NOTIFY_SOCKET": path, "WATCHDOG_PID": str(pid), "JOURNAL_STREAM": f"{journal.st_dev}:{journal.st_ino}"}
    os.dup2(1, 2)
    os.execvpe(command[0], command, {**os.environ, **own})

listener.settimeout(0.2)
while True:
    try:
        message = listener.recv(4096).decode()
    except socket.timeout:
        if os.getppid() != pid:
            break
        continue
    if message != "BARRIER=1":
        os.write(1, f"notified {json.dumps(message.splitlines())}\n".encode())
