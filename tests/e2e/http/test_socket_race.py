"""A directory on the socket's path becomes a link between the check and the bind."""

import subprocess

from tests.harness import Velocity

SWAP_BEFORE_BIND = """
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

int bind(int fd, const struct sockaddr *address, socklen_t size) {
  const struct sockaddr_un *local = (const struct sockaddr_un *)address;
  if (address->sa_family == AF_UNIX && local->sun_path[0] != 0) {
    rename(SCRATCH "/run", SCRATCH "/moved");
    symlink("elsewhere", SCRATCH "/run");
  }
  return syscall(SYS_bind, fd, address, size);
}
"""


def test_the_socket_is_made_in_the_directory_that_was_checked(site):
    scratch, library = site.scratch, site.scratch / "swap.so"
    command = ["cc", "-shared", "-fPIC", f'-DSCRATCH="{scratch}"', "-o", library]
    subprocess.run([*command, "-xc", "-"], input=SWAP_BEFORE_BIND.encode(), check=True)
    for name in ("run", "elsewhere"):
        (scratch / name).mkdir()
    environment = {
        "LD_PRELOAD": str(library),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    with Velocity(
        site.root, f"--socket={scratch}/run/http.sock", environment=environment
    ):
        assert (scratch / "moved/http.sock").is_socket()
        assert list((scratch / "elsewhere").iterdir()) == []
