"""Lines from Apache's htpasswd, and the header that logs in with one."""

import base64
import subprocess


def htpasswd(user: str, password: str, flags: str = "-B -C 4") -> str:
    command = ["htpasswd", "-nb", *flags.split(), user, password]
    made = subprocess.run(command, capture_output=True, text=True, check=True)
    return made.stdout.strip() + "\n"


def basic(user: str, password: str) -> dict[str, str]:
    encoded = base64.b64encode(f"{user}:{password}".encode()).decode()
    return {"Authorization": f"Basic {encoded}"}
