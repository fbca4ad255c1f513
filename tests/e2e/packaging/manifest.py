"""The parts of the Kubernetes manifest."""

import json
from collections.abc import Mapping
from typing import Any

import yaml

from tests.harness import REPOSITORY

_TEXT = (REPOSITORY / "packaging/kubernetes/velocity.yaml").read_text()

OBJECTS = {each["kind"]: each for each in yaml.safe_load_all(_TEXT)}
POD = OBJECTS["Deployment"]["spec"]["template"]["spec"]
[CONTAINER] = POD["containers"]
[(CONFIG_NAME, CONFIG_TEXT)] = OBJECTS["ConfigMap"]["data"].items()
PORTS = {port["name"]: port["containerPort"] for port in CONTAINER["ports"]}
FLAGS = [flag for flag in CONTAINER["args"] if not flag.startswith("--config=")]


def environment(redis_url: str) -> dict[str, str]:
    """The container's variables, when the Secret holds this URL."""
    [variable] = CONTAINER["env"]
    assert "secretKeyRef" in variable["valueFrom"]
    return {variable["name"]: redis_url}


def settings(php_values: Mapping[str, object] | None = None) -> dict[str, Any]:
    """The ConfigMap's settings for the harness, on loopback."""
    webserver = json.loads(CONFIG_TEXT)["Q"]["webserver"]
    webserver["admin"]["listen"] = "127.0.0.1:0"
    webserver["php"]["values"].update(php_values or {})
    return webserver
