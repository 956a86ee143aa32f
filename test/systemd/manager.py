"""Starts a command as systemd would, and prints what it sends to NOTIFY_SOCKET, a datagram a line."""

import ctypes
import errno
import json
import os
import socket
import sys


def allow_only(calls):
    """As SystemCallFilter does, with SystemCallErrorNumber=EPERM. The constants are those of seccomp.h."""
    refuse, allow = ctypes.c_uint32(0x00050000 | errno.EPERM), ctypes.c_uint32(0x7FFF0000)
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(refuse))
    for call in calls:
        seccomp.seccomp_rule_add(rules, allow, seccomp.seccomp_syscall_resolve_name(call.encode()), 0)
    if seccomp.seccomp_load(rules) != 0:
        sys.exit("this kernel does not filter system calls")


path, *command = sys.argv[1:]
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind(path)
pid = os.getpid()

# The command keeps this pid, so that the test's signals reach it.
if os.fork() != 0:
    journal = os.fstat(1)
    own = {"NOTIFY_SOCKET": path, "WATCHDOG_PID": str(pid), "JOURNAL_STREAM": f"{journal.st_dev}:{journal.st_ino}"}
    os.dup2(1, 2)
    if "ALLOWED_CALLS" in os.environ:
        allow_only(os.environ["ALLOWED_CALLS"].split())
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
