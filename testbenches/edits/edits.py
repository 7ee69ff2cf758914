#!/usr/bin/env python3
"""Measures how many random edits of a block's exported Verilog its two judges catch.

    testbenches/edits/edits.py --tesla target/release/tesla -o /tmp/edits sp crossbar

The judges are `tesla verify --verilog` and the take-away testbench. Each place where the text of
the design can be edited is equally likely; assertions and the contents of ROMs are left alone.
One build holds all edits, and the variable EDIT switches one on. An edit counts if it has a witness
that it changes behaviour at the block's ports: a judge, or a longer testbench from another seed.
A property that looks at a module within the block can catch an edit, but is no such witness.
"""

import argparse
import os
import random
import re
import shutil
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# By block, the cases of each property in the long testbench.
LONG_CASES = {"sp": 100, "warp-scheduler": 30, "register-file": 100, "crossbar": 100, "rop": 100}
# The edits that are built for each one that is wanted, since many change nothing.
SURPLUS = 2.5
# The percentage that each judge has to catch.
TARGETS = {"verify": 95, "testbench": 90}
HANG_SECONDS = 120
# The properties that test a module within the block.
WITHIN = re.compile(r"warp-scheduler/(?!runs-each-thread|serves-a-lone-warp)")

# An `initial` runs after the state has been scrambled.
SWITCH = """
  reg [31:0] edit_;
  initial edit_ = $c32("std::atoi(std::getenv(\\"EDIT\\"))");"""
NOT_DESIGN = re.compile(r"//[^\n]*|`ifndef SYNTHESIS(?:`ifdef.*?`endif|.)*?`endif", re.DOTALL)
EXPRESSION = re.compile(
    r"""^\ *(?:wire|assign)\ [^=;]*=\s+(?P<net>[^;]*);
      | (?:^\ *|(?<=\)\ ))\w+(?:\[\w+\])?\ <=\s+(?P<load>[^;]*);
      | \bif\ \((?P<condition>[^;]*?)\)(?=\s+(?:begin|case|\w+(?:\[\w+\])?\ <=))
      | ^\ *\.\w+\((?P<pin>[^;]*?)\)(?=,\s*\.|\s*\);)""",
    re.MULTILINE | re.VERBOSE,
)
OPERATORS = ["&& ||", "& | ^", "+ -", "* +", "<< >>", "== !=", "< <= > >="]


@dataclass(frozen=True)
class Edit:
    """Other text for a span within an expression of a file."""

    file: str
    expression: tuple[int, int]
    span: tuple[int, int]
    kind: str
    text: str

    def describe(self, source: str) -> str:
        (first, last), (start, end) = self.expression, self.span
        before, after = source[max(first, start - 60) : start], source[end : min(last, end + 40)]
        line = source.count("\n", 0, start) + 1
        change = f"{before}«{source[start:end]} → {self.text}»{after}"
        return f"{self.file}:{line}: {self.kind}: {' '.join(change.split())}"


def condition_start(text: str, end: int) -> int:
    """Where the operand that ends at `end` begins."""
    depth = 0
    for at in reversed(range(end)):
        depth += (text[at] in ")]}") - (text[at] in "([{")
        if depth < 0 or (depth == 0 and text[at].isspace()):
            return at + 1
    return 0


def changes(
    text: str, is_condition: bool, widths: dict[str, int], codes: dict[str, str]
) -> Iterator[tuple[tuple[int, int], str, list[str]]]:
    """Each span of an expression that can be edited, its kind, and what may take its place."""
    for it in re.finditer(r"(?<=\s)[-+*&|^<>=!]+(?=\s)|[&|^](?=[\w({])", text):
        family = next(family.split() for family in OPERATORS if it[0] in family.split())
        yield it.span(), "operator", [other for other in family if other != it[0]]
    for it in re.finditer(r"[!~](?!=)", text):
        yield it.span(), "negation", [""]
    for it in re.finditer(r"(\d+)'([bdh])([0-9a-f]+)", text):
        value = int(it[3], {"b": 2, "d": 10, "h": 16}[it[2]])
        yield it.span(), "constant", [f"{it[1]}'h{value ^ 1 << n:x}" for n in range(int(it[1]))]
    for it in re.finditer(r"\w+", text):
        if it[0] in codes:
            alike = (name for name in codes if codes[name] == codes[it[0]])
            yield it.span(), "constant", [name for name in alike if name != it[0]]
    for it in re.finditer(r"(\w+)\[(\d+(?::\d+)?)\]", text):
        moved = [[int(bound) + step for bound in it[2].split(":")] for step in (-1, 1)]
        fitting = [bounds for bounds in moved if bounds[-1] >= 0 and bounds[0] < widths[it[1]]]
        yield it.span(2), "index", [":".join(map(str, bounds)) for bounds in fitting]
    ends = [it.start() for it in re.finditer(r"\s+\?", text)]
    spans = [(condition_start(text, end), end) for end in ends] + [(0, len(text))] * is_condition
    for start, end in spans:
        yield (start, end), "condition", [f"!({text[start:end]})", "1'b0", "1'b1"]


def draw(sources: dict[str, str], count: int, seed: str) -> list[Edit]:
    """Edits at distinct places. A larger count gives the same ones first."""
    chance, edits = random.Random(seed), []
    for file, source in sorted(sources.items()):
        design = NOT_DESIGN.sub(lambda it: re.sub(r".", " ", it[0]), source)
        nets = re.findall(r"(?:wire|reg) +\[(\d+):0\] *(\w+)", design)
        widths = {name: int(high) + 1 for high, name in nets}
        codes = {name: high for high, name in re.findall(r"localparam \[(\d+):0\] (\w+)", design)}
        for found in EXPRESSION.finditer(design):
            role = str(found.lastgroup)
            whole = found.span(role)
            for span, kind, texts in changes(found[role], role == "condition", widths, codes):
                if texts:
                    place = whole[0] + span[0], whole[0] + span[1]
                    edits.append(Edit(file, whole, place, kind, chance.choice(texts)))
    chance.shuffle(edits)
    return edits[:count]


def plant(file: str, source: str, edits: list[Edit]) -> str:
    """A file with each of its edits behind a switch. They are numbered from 1."""
    choices: dict[tuple[int, int], str] = defaultdict(str)
    for number, edit in enumerate(edits, 1):
        if edit.file == file:
            (first, last), (start, end) = edit.expression, edit.span
            edited = source[first:start] + edit.text + source[end:last]
            choices[first, last] += f"(edit_ == {number}) ? ({edited}) : "
    for (first, last), choice in sorted(choices.items(), reverse=True):
        source = f"{source[:first]}{choice}({source[first:last]}){source[last:]}"
    return source.replace("\n);", "\n);" + SWITCH, 1) if choices else source


class Trouble(Exception):
    """A program has crashed, hung or refused its input. That is never a catch."""


def run(
    command: list[str], folder: Path, edit: int = 0, most_status: int = 0
) -> subprocess.CompletedProcess[str]:
    """Only a run with an edit has a time limit: the others may build."""
    where = f"EDIT={edit} {' '.join(command)}"
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | {"EDIT": str(edit)},
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS if edit else None,
        )
    except subprocess.TimeoutExpired:
        raise Trouble(f"{where}: it hangs") from None
    if not 0 <= done.returncode <= most_status:
        raise Trouble(f"{where}: status {done.returncode}\n{done.stdout}{done.stderr}")
    return done


class Testbench:
    """An export with its testbench."""

    def __init__(self, tesla: str, block: str, folder: Path, options: list[str]) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        command = [tesla, "export", "--block", block, "--gpu", "mini", "--testbench"]
        said = run([*command, *options, "-o", folder.name], folder.parent).stdout
        self.vectors = int(re.findall(r"(\d+) vectors", said)[0])
        self.folder, self.top = folder, next(folder.glob("*_tb.v")).stem
        files = (it for it in folder.glob("*.v") if it.stem != self.top)
        self.sources = {it.name: it.read_text() for it in files}

    def build(self, edits: list[Edit]) -> None:
        for file, source in self.sources.items():
            (self.folder / file).write_text(plant(file, source, edits))
        flags = "--binary --timing -Wno-fatal -MAKEFLAGS OPT_FAST=-O1 -o bench -f files.f"
        run(["verilator", *flags.split(), "--top-module", self.top, f"{self.top}.v"], self.folder)
        if self.fails(0):
            raise Trouble(f"{self.folder}: the testbench fails with no edit")

    def fails(self, edit: int) -> bool:
        printed = run(["obj_dir/bench"], self.folder, edit).stdout
        verdicts = set(re.findall(r"^(PASS|FAIL|ASSERTION FAILED)", printed, re.MULTILINE))
        if not verdicts:
            raise Trouble(f"{self.folder}: the testbench gives no verdict on edit {edit}")
        return verdicts != {"PASS"}


@dataclass
class Judgement:
    """What `tesla verify` makes of an edit."""

    # A property of the block's own ports fails, or one of a module within it.
    fails_at_ports: bool = False
    fails_within: bool = False
    # A property of our own timing gives a note.
    notes: bool = False
    # It crashed or hung, which counts as an edit that it has missed.
    has_trouble: bool = False

    @property
    def fails(self) -> bool:
        return self.fails_at_ports or self.fails_within

    @property
    def is_witness(self) -> bool:
        """Whether the edit has to count.

        >>> [it.is_witness for it in (Judgement(has_trouble=True), Judgement(fails_within=True))]
        [True, False]
        """
        return self.fails_at_ports or self.notes or self.has_trouble

    @property
    def remark(self) -> str:
        """For the edit's line in the log.

        >>> [it.remark for it in (Judgement(notes=True), Judgement(has_trouble=True))]
        [' (verify notes it)', '']
        """
        return " (verify notes it)" if self.notes and not self.fails else ""


class Properties:
    """Those that `tesla verify` runs on a folder, taken one at a time."""

    def __init__(self, tesla: str, block: str, folder: Path) -> None:
        self.folder = folder
        self.command = [tesla, "verify", "--gpu", "mini", "--verilog", ".", "--shrink", "0", "-j1"]
        run([*self.command, block], folder)
        timed = run([*self.command, block, "--time"], folder).stdout
        rows = re.findall(r"^ok +(\S+) +([\d.]+) s", timed, re.MULTILINE)
        self.seconds = {name: float(seconds) + 0.05 for name, seconds in rows}
        self.catches = Counter[str]()

    def judge(self, edit: int) -> Judgement:
        found = Judgement()
        for name in sorted(self.seconds, key=lambda it: self.seconds[it] / (1 + self.catches[it])):
            if found.fails_within and WITHIN.match(name):
                continue
            done = run([*self.command, name], self.folder, edit, most_status=1)
            if done.returncode == 1:
                if not re.search(r"^FAIL ", done.stdout, re.MULTILINE):
                    raise Trouble(f"{name} ends with no verdict on edit {edit}: {done.stderr}")
                self.catches[name] += 1
                if not WITHIN.match(name):
                    found.fails_at_ports = True
                    break
                found.fails_within = True
            found.notes |= bool(re.search(r"^note ", done.stdout, re.MULTILINE))
        return found


def measure(tesla: str, block: str, folder: Path, wanted: int, seed: int) -> bool:
    """Prints a block's figures and misses, and says whether it meets the targets."""
    began = time.monotonic()
    folder.mkdir(parents=True, exist_ok=True)
    testbench = Testbench(tesla, block, folder / "testbench", [])
    options = f"--seed {seed} --faults 0 --cases {LONG_CASES[block]}"
    long = Testbench(tesla, block, folder / "long", options.split())
    edits = draw(testbench.sources, int(wanted * SURPLUS), f"{block} {seed}")
    testbench.build(edits)
    long.build(edits)
    properties = Properties(tesla, block, testbench.folder)
    built = time.monotonic()

    counts, findings = Counter[str](), []
    with (folder / "edits.txt").open("w", buffering=1) as log:
        for number, edit in enumerate(edits, 1):
            if counts["witnessed"] == wanted:
                break
            counts["drawn"] += 1
            try:
                judged = properties.judge(number)
            except Trouble as trouble:
                judged = Judgement(has_trouble=True)
                counts["trouble"] += 1
                findings.append(f"TROUBLE: {trouble}")
            caught = {"verify": judged.fails, "testbench": testbench.fails(number)}
            missed = [judge for judge in caught if not caught[judge]]
            verdict = "caught within, with no witness" if judged.fails else "no witness"
            if caught["testbench"] or judged.is_witness or long.fails(number):
                counts.update(["witnessed", *(judge for judge in caught if caught[judge])])
                verdict = f"missed by {' and '.join(missed)}" if missed else "caught"
            else:
                counts["within"] += judged.fails
            where = edit.describe(testbench.sources[edit.file])
            line = f"{number}: {verdict}{judged.remark}: {where}"
            print(line, file=log)
            if verdict.startswith("missed"):
                findings.append(line)

    print(
        f"{block}: {counts['drawn']} edits drawn, {counts['drawn'] - counts['witnessed']} with no "
        f"witness in {long.vectors} more vectors ({counts['within']} of them caught within). "
        f"Of {counts['witnessed']}, verify catches "
        f"{counts['verify']}, and the testbench of {testbench.vectors} vectors "
        f"{counts['testbench']}. Built in {built - began:.0f} s, "
        f"judged in {time.monotonic() - built:.0f} s.",
        *findings,
        sep="\n  ",
        flush=True,
    )
    is_met = all(100 * counts[judge] >= target * wanted for judge, target in TARGETS.items())
    return is_met and not counts["trouble"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("blocks", nargs="+", choices=list(LONG_CASES))
    parser.add_argument("--tesla", default="tesla", help="the program")
    parser.add_argument("-o", "--out", type=Path, required=True, help="for builds and verdicts")
    parser.add_argument("--edits", type=int, default=100, help="how many need a witness")
    parser.add_argument("--seed", type=int, default=1, help="not 0, which is the judges'")
    options = parser.parse_args()
    tesla = shutil.which(options.tesla)
    if tesla is None:
        parser.error(f"there is no program `{options.tesla}`")
    if options.seed < 1 or options.edits < 1:
        parser.error("--seed and --edits must be at least 1")
    try:
        met = [
            measure(os.path.abspath(tesla), block, options.out / block, options.edits, options.seed)
            for block in options.blocks
        ]
    except Trouble as trouble:
        print(f"error: {trouble}", file=sys.stderr)
        return 2
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
