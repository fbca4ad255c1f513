"""`enter.py OPTIONS ROOT COMMAND...` does a container runtime's last steps.

It must start in mount and PID namespaces of its own. Options are named as Docker's.
"""

import argparse
import ctypes
import json
import os
import subprocess
from pathlib import Path

import seccomp

PR_CAPBSET_DROP = 24
CAPABILITIES = {"KILL": 5, "SETGID": 6, "SETUID": 7, "PERFMON": 38, "BPF": 39}


def mount(*words: str | Path) -> None:
    subprocess.run(["mount", *words], check=True)


def mount_all(
    root: Path, volumes: list[str], tmpfs: list[str], read_only: bool
) -> None:
    mount("--bind", *(["--read-only"] if read_only else []), root, root)
    mount("--types=proc", "proc", root / "proc")
    mount("--bind", "--read-only", "/sys", root / "sys")
    for path in tmpfs:
        mount("--types=tmpfs", "tmpfs", f"{root}{path}")
    for volume in volumes:
        source, target = volume.split(":")
        mount("--bind", "--read-only", source, f"{root}{target}")


def compile_profile(path: Path, capabilities: list[str]) -> seccomp.SyscallFilter:
    profile = json.loads(path.read_text())

    def action(name: str, error: int | None) -> int:
        if name == "SCMP_ACT_ERRNO":
            return seccomp.ERRNO(error)
        return getattr(seccomp, name.removeprefix("SCMP_ACT_"))

    def condition(index: int, op: str, value: int, valueTwo: int = 0) -> seccomp.Arg:
        comparison = getattr(seccomp, op.removeprefix("SCMP_CMP_"))
        return seccomp.Arg(index, comparison, value, valueTwo)

    default = action(profile["defaultAction"], profile["defaultErrnoRet"])
    compiled = seccomp.SyscallFilter(default)
    held = {f"CAP_{name}" for name in capabilities}
    for rule in profile["syscalls"]:
        if not held.issuperset(rule.get("includes", {}).get("caps", ())):
            continue
        outcome = action(rule["action"], rule.get("errnoRet"))
        for name in rule["names"]:
            conditions = (condition(**each) for each in rule.get("args", ()))
            compiled.add_rule(outcome, name, *conditions)
    return compiled


def drop_capabilities(kept: list[str]) -> None:
    last = int(Path("/proc/sys/kernel/cap_last_cap").read_text())
    libc = ctypes.CDLL(None, use_errno=True)
    for number in set(range(last + 1)) - {CAPABILITIES[name] for name in kept}:
        if libc.prctl(PR_CAPBSET_DROP, ctypes.c_ulong(number)) != 0:
            raise OSError(ctypes.get_errno(), "cannot drop a capability")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--user", default="0:0")
    parser.add_argument("--workdir", default="/")
    parser.add_argument("--env", action="append", default=[])
    parser.add_argument("--volume", action="append", default=[])
    parser.add_argument("--read-only", action="store_true")
    parser.add_argument("--tmpfs", action="append", default=[])
    parser.add_argument("--seccomp", type=Path, help="also drops all capabilities")
    parser.add_argument("--cap-add", action="append", default=[])
    parser.add_argument("root", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    assert os.getpid() == 1, "not in a PID namespace of its own"

    mount_all(options.root, options.volume, options.tmpfs, options.read_only)
    profile = options.seccomp and compile_profile(options.seccomp, options.cap_add)
    environment = dict(pair.split("=", 1) for pair in options.env)
    # execvpe would import a module, which the new root lacks.
    search_path = os.get_exec_path(environment)
    os.chroot(options.root)
    os.chdir(options.workdir)
    if profile:
        drop_capabilities(options.cap_add)
        profile.load()
    uid, gid = map(int, options.user.split(":"))
    os.setgroups([])
    os.setgid(gid)
    os.setuid(uid)
    programs = (Path(folder, options.command[0]) for folder in search_path)
    os.execve(next(filter(Path.exists, programs)), options.command, environment)


if __name__ == "__main__":
    main()
