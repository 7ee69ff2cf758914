#!/usr/bin/env python3
"""Runs piglit's tests of OpenGL 2.1 and ES 2.0 on the model, and checks them against failures.txt.

With --rtl, each test's stream is also replayed on the RTL, which must give the model's bytes.
The exit status is 1 if a test fails that is not listed, passes though it is, or differs on the RTL.
"""

import argparse
import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PIGLIT = next(Path("/usr/lib").glob("*/piglit"), Path("/usr/lib/piglit"))
VERDICT = re.compile(r'^PIGLIT: {"result": "(\w+)"', re.MULTILINE)


@dataclass
class Result:
    command: str
    model: str
    """pass, fail, warn or skip, as piglit says; or refused, crash or timeout."""
    rtl: str = "-"
    """same, differs, error, or long if it met the limit on cycles or on time."""
    seconds: float = 0
    note: str = ""


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--tesla", default="tesla", help="the command to test (default: tesla on the path)")
    add("--piglit", type=Path, default=PIGLIT, help="piglit's folder (default: Debian's)")
    add("--commands", type=Path, default=HERE / "commands.txt", help="the list of tests")
    add("--match", default="", metavar="REGEX", help="run only the commands that match")
    add("--sample", type=int, metavar="N", help="run only N of them, picked by --seed")
    add("--seed", type=int, default=0)
    add("--gpu", default="g80")
    add("--rtl", action="store_true", help="compare the RTL's bytes with the model's")
    add("--cycles", type=int, default=5_000_000, help="the most for a command buffer on the RTL")
    add("--timeout", type=float, default=600, metavar="SECONDS", help="for each run of a test")
    add("--jobs", type=int, default=os.cpu_count())
    add("--results", type=Path, metavar="FILE.tsv", help="write a line for each test")
    given = parser.parse_args()
    if not (given.piglit / "bin/shader_runner").exists():
        parser.error(f"{given.piglit} has no piglit: `apt install piglit`, or give --piglit")
    found = shutil.which(given.tesla)
    if not found:
        parser.error(f"there is no command {given.tesla}: `cargo install --path .`, or --tesla")
    given.tesla = os.path.abspath(found)
    return given


def known_failures() -> set[str]:
    """The commands of failures.txt, which lists them under their causes."""
    lines = (HERE / "failures.txt").read_text().splitlines()
    return {line for line in lines if line and not line.startswith("#")}


def tesla_gl(given: argparse.Namespace, folder: Path, *arguments: str) -> tuple[int | None, str]:
    """The exit status, or None after a timeout, and all that was printed."""
    environment = os.environ | {
        "PATH": f"{given.piglit / 'bin'}:{os.environ['PATH']}",
        "PIGLIT_PLATFORM": "surfaceless_egl",
        "PIGLIT_SOURCE_DIR": str(given.piglit),
        "MESA_SHADER_CACHE_DISABLE": "true",
        "TMPDIR": str(folder),
    }
    # With no disk cache of Mesa's, a run does not depend on those before it.
    with subprocess.Popen(
        [given.tesla, "gl", "--gpu", given.gpu, *arguments],
        cwd=given.piglit,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        process_group=0,
    ) as process:
        try:
            output = process.communicate(timeout=given.timeout)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return None, ""
        return process.returncode, output


def judge(status: int | None, output: str) -> str:
    verdicts = VERDICT.findall(output)
    if status is None:
        return "timeout"
    if status == 2 and "error: the chip cannot draw" in output:
        return "refused"
    if not verdicts or status != (verdicts[-1] == "fail"):
        return "crash"
    return str(verdicts[-1])


def gist(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if '"pass"' not in line]
    errors = [line for line in lines if line.startswith("error: ")]
    return " | ".join(errors[:1] or lines[:4])[:300].replace("\t", " ")


def run(given: argparse.Namespace, command: str) -> Result:
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stream, model, rtl = (folder / it for it in ["stream.tgl", "model.txt", "rtl.txt"])
        arguments = ["--engine", "model", "--watchdog", "0"]
        if given.rtl:
            arguments += ["--record", str(stream), "--checksums", str(model)]
        program = [*shlex.split(command), "-auto", "-fbo"]
        status, output = tesla_gl(given, folder, *arguments, "--", *program)
        result = Result(command, judge(status, output))
        if result.model != "pass":
            result.note = gist(output)
        if given.rtl and result.model in ["pass", "fail", "warn", "skip"]:
            arguments = ["--replay", str(stream), "--checksums", str(rtl)]
            status, output = tesla_gl(given, folder, *arguments, "--watchdog", str(given.cycles))
            if status is None or "the watchdog stopped" in output:
                result.rtl = "long"
            elif status != 0:
                result.rtl, result.note = "error", gist(output)
            else:
                result.rtl = "same" if rtl.read_text() == model.read_text() else "differs"
    result.seconds = time.monotonic() - began
    return result


def surprise(result: Result, known: set[str]) -> str | None:
    if result.rtl in ["differs", "error"]:
        return f"RTL {result.rtl}"
    if result.model == "pass":
        return "passes, but is in failures.txt" if result.command in known else None
    is_expected = result.command in known and result.model != "timeout"
    return None if is_expected else result.model


def main() -> int:
    given, known = options(), known_failures()
    commands = [it for it in given.commands.read_text().splitlines() if re.search(given.match, it)]
    if given.sample is not None:
        commands = random.Random(given.seed).sample(commands, min(given.sample, len(commands)))
    if not commands:
        sys.exit("no command is chosen")
    results, surprises = [], 0
    with open(given.results or os.devnull, "w") as table:
        pool = ThreadPoolExecutor(given.jobs)
        try:
            for it in pool.map(lambda command: run(given, command), commands):
                results.append(it)
                row = [it.model, it.rtl, f"{it.seconds:.2f}", it.command, it.note]
                print(*row, sep="\t", file=table, flush=True)
                if what := surprise(it, known):
                    surprises += 1
                    print(f"{what}: {it.command}\n    {it.note}", flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    for engine in ["model", "rtl"][: 1 + given.rtl]:
        counts = Counter(getattr(it, engine) for it in results).most_common()
        print(f"{engine}, of {len(results)}:", ", ".join(f"{n} {what}" for what, n in counts))
    return int(surprises > 0)


if __name__ == "__main__":
    sys.exit(main())
