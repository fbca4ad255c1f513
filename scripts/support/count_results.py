"""Adds up JUnit reports into one line: `N passed, N failed, N skipped`."""

import sys
from collections import Counter
from collections.abc import Iterator
from xml.etree import ElementTree


def outcomes(report: str) -> Iterator[str]:
    try:
        cases = ElementTree.parse(report).iter("testcase")
    except (OSError, ElementTree.ParseError) as error:
        print(f"A test run ended without its report: {error}", file=sys.stderr)
        yield "failed"
        return
    for case in cases:
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            yield "failed"
        elif "skipped" in tags or case.get("status") == "notrun":
            yield "skipped"
        else:
            yield "passed"


if __name__ == "__main__":
    counts = Counter(outcome for path in sys.argv[1:] for outcome in outcomes(path))
    print(", ".join(f"{counts[k]} {k}" for k in ("passed", "failed", "skipped")))
    sys.exit(1 if counts["failed"] else 0)
