"""Serves an application in classic mode and then warm, and tells what differs."""

import contextlib
import difflib
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from unittest import mock

from tests.e2e.generated.answers import (
    GERMAN,
    PLAIN,
    STALE,
    TICK_SECONDS,
    UNWELCOME,
    VISITORS,
    Observer,
    Visitor,
)
from tests.e2e.generated.behaviour import Step
from tests.e2e.generated.catalogue import FIRST_BOOT
from tests.e2e.generated.framework import Framework, has
from tests.e2e.generated.project import Project, running_service
from tests.harness import Site, Velocity, wait_until
from tests.harness.velocity import DEFAULT

WHOLLY_WARM = "the whole boot is warm"
PARTLY_WARM = "the boot is warm up to"

# What happened, by the name of each moment in an application's day.
Record = dict[str, list[str]]

_DEPLOYED = "after the deployment"
_INI = "output_buffering = 4096\nexpose_php = On\n"
# The last is Laravel's own error page, when a provider throws before the translator's.
_EXPECTED_ERRORS = ["turned away", "NotFoundHttpException", '"translator" does not']


@dataclass(frozen=True)
class Outcome:
    steps: Sequence[Step]
    classic: Record
    other: Record
    log: str

    @property
    def differences(self) -> list[str]:
        return [
            "\n".join([f"{at}: - is classic, and + is warm", *_changed(lines, other)])
            for at, lines in self.classic.items()
            if (other := self.other[at]) != lines
        ]

    @property
    def faults(self) -> list[str]:
        """A server that gave up at once would show no difference, so the log counts."""
        reports = {each for each in (WHOLLY_WARM, PARTLY_WARM) if each in self.log}
        if not reports:
            return [*self.differences, f"The log has no report:\n{self.log}"]
        if PARTLY_WARM in reports and all(s.keeps_the_boot_pure for s in self.steps):
            return [*self.differences, f"A pure boot is not wholly warm:\n{self.log}"]
        return self.differences


class Comparison:
    """One classic server serves every application, so it compiles libraries once."""

    def __init__(self, framework: Framework, stack: contextlib.ExitStack) -> None:
        self.framework = framework
        # On a disk, deleting each application can take longer than serving it.
        with mock.patch("tempfile.tempdir", "/dev/shm"):
            self._site = stack.enter_context(Site())
        self._aside = stack.enter_context(Site())
        socket = self._aside.scratch / "service"
        self._project = Project(self._site, framework, socket)
        self._project.write({"public/clear.php": "<?php apcu_clear_cache();"})
        self._empty = self._project.save()
        stack.enter_context(
            running_service(socket, self._site.directory, framework.storage)
        )
        self._classic = stack.enter_context(self._server(None, is_prompt=True))

    def run(self, steps: Sequence[Step], warm: bool = True) -> Outcome:
        """Without `warm`, the other server is classic too."""
        self._deploy(steps)
        deployed = self._project.save()
        classic = self._record(self._classic, steps)
        self._wait_for_classic()
        classic["at the end"] = self._shutdowns()
        _check_reference(classic, self._classic.log)

        self._project.restore(deployed)
        deploys = any(step.behaviour.deploys for step in steps)
        warmup = self.framework.name if warm else None
        with self._server(warmup, is_prompt=deploys) as server:
            other = self._record(server, steps, classic)
        other["at the end"] = self._shutdowns()
        return Outcome(steps, classic, other, server.log)

    def _server(self, warmup: str | None, is_prompt: bool) -> Velocity:
        """A prompt one looks at files often, and cannot meet a new one by learning."""
        ini = _INI + "opcache.revalidate_freq = 0\n" * is_prompt
        directory = self._aside.write(f"{is_prompt}/generated.ini", ini).parent
        return Velocity(
            self._site.root,
            "--workers=1",
            settings={
                "warmup": warmup or DEFAULT,
                "warmupLearn": False if is_prompt else DEFAULT,
                "proxy.trusted": ["127.0.0.1"],
            },
            environment={"PHP_INI_SCAN_DIR": f"{os.pathsep}{directory}"},
            expected_errors=_EXPECTED_ERRORS,
        )

    def _deploy(self, steps: Sequence[Step]) -> None:
        self._wait_for_classic()
        self._project.restore(self._empty)
        self._project.write(self.framework.files(steps))
        self._project.change_state(0)
        self._project.save()
        self._artisan([each for step in steps for each in step.behaviour.commands])
        if not has(FIRST_BOOT, steps):
            Observer(self._classic).visit(PLAIN, "first")
        self._wait_for_classic()
        self._project.take_effects()
        self._shutdowns()

    def _artisan(self, commands: Sequence[str]) -> None:
        for command in commands:
            answer = self._classic.get(f"/artisan.php?command={command}")
            assert "SUCCEEDED" in answer.text, f"{command} failed: {answer.text}"
            self._wait_for_classic()

    def _wait_for_classic(self) -> None:
        """Its one worker takes this request when the last has wholly ended."""
        assert self._classic.get("/clear.php").status == 200

    def _shutdowns(self) -> list[str]:
        """These are written after the answer, so they cannot be read along with it."""
        lines = self._project.take_lines("STORAGE/shutdowns")
        return sorted(line for line in lines if not line.endswith(_DEPLOYED))

    def _record(
        self, server: Velocity, steps: Sequence[Step], expected: Record | None = None
    ) -> Record:
        behaviours = [step.behaviour for step in steps]
        next_second = int(time.time()) + 1 + TICK_SECONDS
        observer = Observer(server)
        record = {"at the start": self._project.take_effects()}

        def observe(visitor: Visitor, name: str) -> list[str]:
            record[name] = observer.visit(visitor, name) + self._project.take_effects()
            return record[name]

        def visit(visitor: Visitor) -> None:
            self._project.change_state(len(record))
            observe(visitor, f"{len(record)}. {visitor}")

        for visitor in VISITORS:
            visit(visitor)
        for target in (target for each in behaviours for target in each.targets):
            visit(Visitor(target))
        if any(each.deploys for each in behaviours):
            for each in behaviours:
                self._project.write(each.deployed)
                self._artisan(each.deployed_commands)
            # Twice at least, since an answer may show what the one before it left.
            observe(PLAIN, _DEPLOYED)
            with contextlib.suppress(TimeoutError):
                wait_until(
                    lambda: observe(PLAIN, _DEPLOYED)
                    == (expected or record)[_DEPLOYED],
                    "the deployment to show",
                )
        if expected and any(each.reads_whole_seconds for each in behaviours):
            wait_until(lambda: time.time() > next_second, "the next second")
        visit(GERMAN)
        for each in behaviours:
            if each.switched:
                self._project.write(each.switched)
                visit(PLAIN)
        return record


def _changed(classic: list[str], other: list[str]) -> list[str]:
    return list(difflib.unified_diff(classic, other, n=0, lineterm=""))[2:40]


def _check_reference(classic: Record, log: str) -> None:
    """An application that is broken in both modes would agree and prove nothing."""
    for at, lines in classic.items():
        text = "\n".join(lines)
        is_broken = "status 500" in lines and str(UNWELCOME) not in at
        if is_broken or STALE in text:
            raise AssertionError(f"classic mode, {at}:\n{text}\n{log[-1000:]}")
