#!/usr/bin/env python3
"""Runs piglit's tests of OpenGL 2.1 and ES 2.0 on the model, and checks them against failures.txt.

The exit status is 1 if a test fails that is not listed there, or passes though it is.
"""

import argparse
import os
import random
import re
import shlex
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from common import HERE, gist, parser, stem, tesla_gl

PIGLIT = next(Path("/usr/lib").glob("*/piglit"), Path("/usr/lib/piglit"))
VERDICT = re.compile(r'^PIGLIT: {"result": "(\w+)"', re.MULTILINE)
REFUSAL = re.compile("^error: (the chip cannot draw|a shader cannot be compiled)", re.MULTILINE)


class Result(NamedTuple):
    verdict: str
    """pass, fail, warn or skip, as piglit says; or refused, crash or timeout."""
    seconds: float
    command: str
    note: str


def options() -> argparse.Namespace:
    options = parser(__doc__)
    add = options.add_argument
    add("--piglit", type=Path, default=PIGLIT, help="piglit's folder (default: Debian's)")
    add("--commands", type=Path, default=HERE / "commands.txt", help="the list of tests")
    add("--streams", type=Path, metavar="DIR", help="keep the tests' streams, for replay.py")
    given = options.parse_args()
    if not (given.piglit / "bin/shader_runner").exists():
        options.error(f"{given.piglit} has no piglit: `apt install piglit`, or give --piglit")
    given.piglit = given.piglit.resolve()
    return given


def known_failures() -> set[str]:
    """The commands of failures.txt, which lists them under their causes."""
    lines = (HERE / "failures.txt").read_text().splitlines()
    return {line for line in lines if line and not line.startswith("#")}


def judge(status: int | None, output: str) -> str:
    verdicts = VERDICT.findall(output)
    if status is None:
        return "timeout"
    if status == 2 and REFUSAL.search(output):
        return "refused"
    if not verdicts or status != (verdicts[-1] == "fail"):
        return "crash"
    return str(verdicts[-1])


def run(given: argparse.Namespace, command: str) -> Result:
    began = time.monotonic()
    arguments = ["--engine", "model", "--watchdog", "0"]
    kept = given.streams and given.streams.resolve() / stem(command)
    if kept:
        arguments += [f"--record={kept}.tgl", f"--checksums={kept}.txt", f"--stats={kept}.json"]
    environment = {
        "PATH": f"{given.piglit / 'bin'}:{os.environ['PATH']}",
        "PIGLIT_PLATFORM": "surfaceless_egl",
        "PIGLIT_SOURCE_DIR": str(given.piglit),
        # So that a run does not depend on those before it.
        "MESA_SHADER_CACHE_DISABLE": "true",
    }
    arguments += ["--", *shlex.split(command), "-auto", "-fbo"]
    status, output = tesla_gl(given, arguments, given.piglit, environment)
    verdict = judge(status, output)
    if kept and verdict in ["refused", "crash", "timeout"]:
        Path(f"{kept}.tgl").unlink(missing_ok=True)
    note = "" if verdict == "pass" else gist(output)
    return Result(verdict, round(time.monotonic() - began, 2), command, note)


def main() -> int:
    given, known = options(), known_failures()
    commands = [it for it in given.commands.read_text().splitlines() if re.search(given.match, it)]
    if given.sample is not None:
        commands = random.Random(given.seed).sample(commands, min(given.sample, len(commands)))
    if not commands:
        sys.exit("no command is chosen")
    if given.streams:
        given.streams.mkdir(parents=True, exist_ok=True)
    counts, surprises = Counter[str](), 0
    with open(given.results, "w") as table, ThreadPoolExecutor(given.jobs) as pool:
        for it in pool.map(lambda command: run(given, command), commands):
            counts[it.verdict] += 1
            print(*it, sep="\t", file=table, flush=True)
            if it.verdict not in (["fail", "refused"] if it.command in known else ["pass"]):
                surprises += 1
                print(f"unexpected {it.verdict}: {it.command}\n    {it.note}", flush=True)
    print(f"Of {len(commands)}:", ", ".join(f"{n} {what}" for what, n in counts.most_common()))
    return int(surprises > 0)


if __name__ == "__main__":
    sys.exit(main())
