#!/usr/bin/env python3
"""Replays on the RTL the streams that `run.py --streams` has kept. It needs no Mesa and no piglit.

The exit status is 1 unless all that is read back has the model's checksums.
"""

import argparse
import gzip
import hashlib
import json
import random
import re
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import gist, parser, tesla_gl

HEADING = b"tesla-gl-stream 1\n"
# Building the engine takes longer than most tests, so this many share one.
TOGETHER = 40


def options() -> argparse.Namespace:
    options = parser(__doc__)
    options.add_argument("streams", type=Path, metavar="DIR")
    options.add_argument(
        "--instructions",
        type=float,
        default=640e6,
        metavar="N",
        help="leave out tests whose threads run more (default: 5 million cycles' worth on g80)",
    )
    return options.parse_args()


def packets(stream: Path) -> bytes:
    return gzip.decompress(stream.read_bytes().removeprefix(HEADING))


def checksums(file: Path) -> list[str]:
    return file.read_text().splitlines()[1:]


def instructions(stream: Path) -> int:
    return json.loads(stream.with_suffix(".json").read_text())["thread_instructions"] or 0


def replay(given: argparse.Namespace, streams: list[Path]) -> list[tuple[Path, str, str]]:
    """Each stream's verdict and a note. Its clients all hang up, so the next can simply follow."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        joined = gzip.compress(b"".join(map(packets, streams)), compresslevel=1)
        (folder / "all.tgl").write_bytes(HEADING + joined)
        arguments = ["--replay=all.tgl", "--checksums=all.txt"]
        status, output = tesla_gl(given, arguments, folder, tests=len(streams))
        wanted = [line for it in streams for line in checksums(it.with_suffix(".txt"))]
        if status == 0 and checksums(folder / "all.txt") == wanted:
            return [(it, "same", "") for it in streams]
    if len(streams) == 1:
        verdict = {None: "timeout", 0: "differs"}.get(status, "error")
        return [(streams[0], verdict, gist(output))]
    singly = [result for it in streams for result in replay(given, [it])]
    if all(verdict == "same" for _, verdict, _ in singly):
        return [(it, "differs", f"only when replayed together: {gist(output)}") for it in streams]
    return singly


def main() -> int:
    given = options()
    streams = sorted(it for it in given.streams.glob("*.tgl") if re.search(given.match, it.name))
    if given.sample is not None:
        streams = random.Random(given.seed).sample(streams, min(given.sample, len(streams)))
    if not streams:
        sys.exit(f"{given.streams} has no stream that is chosen")
    # Only the first of equal streams is replayed, and its verdict is theirs.
    equals: dict[bytes, list[Path]] = {}
    for stream in streams:
        if instructions(stream) <= given.instructions:
            equals.setdefault(hashlib.sha256(packets(stream)).digest(), []).append(stream)
    twins = {group[0]: group for group in equals.values()}
    firsts, counts = list(twins), Counter[str]()
    size = min(TOGETHER, len(firsts) // given.jobs + 1)
    batches = [firsts[start : start + size] for start in range(0, len(firsts), size)]
    with open(given.results, "w") as table, ThreadPoolExecutor(given.jobs) as pool:
        for results in pool.map(lambda batch: replay(given, batch), batches):
            for first, verdict, note in results:
                counts[verdict] += len(twins[first])
                for stream in twins[first]:
                    print(verdict, stream.stem, note, sep="\t", file=table, flush=True)
                if verdict != "same":
                    print(f"{verdict}: {first}\n    {note}", flush=True)
    verdicts = ", ".join(f"{n} {what}" for what, n in counts.most_common())
    long = len(streams) - counts.total()
    print(f"Of {len(streams)}, in {len(firsts)} replays: {verdicts}; {long} left out as too long")
    return int(set(counts) != {"same"})


if __name__ == "__main__":
    sys.exit(main())
