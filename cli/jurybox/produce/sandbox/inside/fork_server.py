"""Fork a fresh sandbox for each program, which saves starting bubblewrap and Python for each.

The server lives in a bubblewrap of its own, and never reads a job or anything that a program writes. Any step that
fails raises, and so ends the fork before it has a program.
"""

import posix
import sys

from jurybox.produce.sandbox.inside.driver import shell_status

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NEW_MOUNTS, _NEW_CONTROL_GROUPS, _NEW_HOST, _NEW_IPC = 0x20000, 0x2000000, 0x4000000, 0x8000000
_NEW_USERS, _NEW_PROCESSES, _NEW_NETWORK = 0x10000000, 0x20000000, 0x40000000
_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC, _REMOUNT, _BIND, _RECURSIVE, _SLAVE = 1, 2, 4, 8, 32, 4096, 16384, 1 << 19
_DROP_FROM_BOUNDING_SET = 24
_CAPABILITY_VERSION = 0x20080522
_CHANGING_USER = (6, 7)
"""CAP_SETGID and CAP_SETUID, with which the driver leaves root."""
_SET_INTERFACE_FLAGS = 0x8914
_LOOPBACK_UP = b"lo".ljust(16, b"\0") + (1).to_bytes(2, sys.byteorder) + bytes(22)


def serve(settings: "dict[str, Any]") -> None:
    """Returns only in the first process of a new sandbox, whose standard input holds a job."""
    for name in settings["imports"]:
        __import__(name)
    modules = set(sys.modules)
    server = _Server(settings)
    # Hide the server's own imports: `collections.abc`, say, must work only once the program has imported it.
    for name in set(sys.modules) - modules:
        del sys.modules[name]
    server.fork_on_request()
    server.enter_namespaces()
    server.mount_afresh()
    server.give_up_rights()


class _Server:
    def __init__(self, settings: "dict[str, Any]") -> None:
        import _socket
        import ctypes

        self._sockets, self._ctypes = _socket, ctypes
        self._requests = _socket.socket(fileno=settings["requests"])
        self._own_processes = posix.open("/proc/self/ns/pid", posix.O_RDONLY)
        self._as_root, self._scratch = settings["as_root"], settings["scratch"]
        self._scratch_options = f"mode={'1777' if self._as_root else '755'},size={settings['scratch_bytes']}".encode()
        self._user, self._group = posix.getuid(), posix.getgid()
        self._capabilities = range(int(_read("/proc/sys/kernel/cap_last_cap")) + 1)
        points = (line.split()[4] for line in _read("/proc/self/mountinfo").splitlines())
        self._covered = [point for point in points if point.startswith(b"/proc/")]
        """The parts of /proc that bubblewrap made read-only."""
        self._libc = libc = ctypes.CDLL(None, use_errno=True)
        text, number = ctypes.c_char_p, ctypes.c_ulong
        libc.mount.argtypes = [text, text, text, number, text]
        libc.ioctl.argtypes = [ctypes.c_int, number, text]
        libc.prctl.argtypes = [ctypes.c_int, number, number, number, number]
        libc.capset.argtypes = [text, text]

    def fork_on_request(self) -> None:
        """A request is the two pipes of one program, and its answer an exit status. Returns only in a fork."""
        while True:
            _, attached, _, _ = self._requests.recvmsg(1, self._sockets.CMSG_SPACE(8))
            if not attached:
                posix._exit(0)
            job, reports = memoryview(attached[0][2]).cast("i")
            self._call("unshare", _NEW_PROCESSES)  # It holds for this process's children, not for itself.
            child = posix.fork()
            if child == 0:
                self._requests.close()
                posix.close(self._own_processes)
                posix.setpgid(0, 0)
                for source, target in ((job, 0), (reports, 1), (reports, 2)):
                    posix.dup2(source, target)
            posix.close(job)
            posix.close(reports)
            if child == 0:
                return
            self._call("setns", self._own_processes, _NEW_PROCESSES)
            self._requests.send(str(shell_status(posix.waitpid(child, 0)[1])).encode())

    def enter_namespaces(self) -> None:
        self._call("unshare", _NEW_MOUNTS | _NEW_CONTROL_GROUPS | _NEW_HOST | _NEW_IPC | _NEW_NETWORK)
        network = self._sockets.socket(self._sockets.AF_INET, self._sockets.SOCK_DGRAM)
        self._call("ioctl", network.fileno(), _SET_INTERFACE_FLAGS, _LOOPBACK_UP)
        network.close()

    def mount_afresh(self) -> None:
        inert = _NO_SUID | _NO_DEVICES
        self._call("mount", None, b"/", None, _RECURSIVE | _SLAVE, None)
        self._call("mount", b"tmpfs", self._scratch.encode(), b"tmpfs", inert, self._scratch_options)
        self._call("mount", b"proc", b"/proc", b"proc", inert | _NO_EXEC, None)
        for point in self._covered:
            self._call("mount", point, point, None, _BIND, None)
            self._call("mount", None, point, None, _REMOUNT | _BIND | _READ_ONLY | inert | _NO_EXEC, None)
        posix.chdir(self._scratch)

    def give_up_rights(self) -> None:
        if not self._as_root:
            self._enter_user_namespace()
            # Use up the one user namespace allowed, from within which the limit cannot be raised.
            _write("/proc/sys/user/max_user_namespaces", "1")
            self._enter_user_namespace()
            if self._libc.unshare(_NEW_USERS) == 0:
                raise PermissionError("a program could make a user namespace")
        kept = _CHANGING_USER if self._as_root else ()
        for capability in self._capabilities:
            if capability not in kept:
                self._call("prctl", _DROP_FROM_BOUNDING_SET, capability, 0, 0, 0)
        mask = sum(1 << capability for capability in kept)
        self._call("capset", _words(_CAPABILITY_VERSION, 0), _words(mask, mask, mask, 0, 0, 0))

    def _enter_user_namespace(self) -> None:
        self._call("unshare", _NEW_USERS)
        _write("/proc/self/setgroups", "deny")
        _write("/proc/self/uid_map", f"{self._user} {self._user} 1")
        _write("/proc/self/gid_map", f"{self._group} {self._group} 1")

    def _call(self, function: str, *arguments: object) -> None:
        if getattr(self._libc, function)(*arguments) != 0:
            number = self._ctypes.get_errno()
            raise OSError(number, f"{function}: {posix.strerror(number)}")


def _words(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(4, sys.byteorder) for number in numbers)


def _read(path: str) -> bytes:
    with open(path, "rb") as file:  # noqa: PTH123
        return file.read()


def _write(path: str, text: str) -> None:
    descriptor = posix.open(path, posix.O_WRONLY)
    posix.write(descriptor, text.encode())
    posix.close(descriptor)
