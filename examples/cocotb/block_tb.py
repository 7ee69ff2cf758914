"""A cocotb test of an exported block, which plays the vectors in the .hex file of the same name.

    pip install cocotb
    make SIM=cocotb

Add tests of your own beside `gives_its_vectors`. The simulator is Icarus Verilog, or the one that
COCOTB_SIM names.
"""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import Timer
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

HERE = Path(__file__).resolve()


@dataclass
class Vector:
    """One clock edge, by the names of the pins."""

    rising: list[str]
    inputs: dict[str, int]
    outputs: dict[str, int]
    """Only those that are checked just before the edge."""


def read_vectors(path: Path) -> tuple[list[str], Iterator[Vector]]:
    """The block's clocks, and its vectors."""
    lines = path.read_text().splitlines()
    pins, roles = (
        next(line for line in lines if line.startswith(f"// {key}: ")).split()[2:]
        for key in ("Pins", "Roles")
    )
    clocks, inputs, outputs = (
        [pin for pin, role in zip(pins, roles, strict=True) if role == wanted]
        for wanted in ("clock", "input", "output")
    )

    def parse(line: str) -> Vector:
        _, *fields, checked = (int(field, 16) for field in line.split("_"))
        values = dict(zip(pins, fields, strict=True))
        return Vector(
            rising=[pin for pin in clocks if values[pin]],
            inputs={pin: values[pin] for pin in inputs},
            outputs={pin: values[pin] for bit, pin in enumerate(outputs) if checked >> bit & 1},
        )

    return clocks, (parse(line) for line in lines if line.startswith("1"))


@cocotb.test()
async def gives_its_vectors(dut: Any) -> None:
    clocks, vectors = read_vectors(HERE.with_suffix(".hex"))
    played = 0
    for vector in vectors:
        for pin, value in (dict.fromkeys(clocks, 0) | vector.inputs).items():
            dut[pin].value = value
        await Timer(5, "ns")
        for pin, wanted in vector.outputs.items():
            found = dut[pin].value
            is_right = found.is_resolvable and int(found) == wanted
            assert is_right, f"vector {played}: {pin} is {found}, not {wanted:b}"
        for pin in vector.rising:
            dut[pin].value = 1
        await Timer(5, "ns")
        played += 1
    assert played > 0, "there are no vectors"


def main() -> int:
    top, build = HERE.stem.removesuffix("_tb"), HERE.with_suffix(".build")
    sources = [HERE.with_name(name) for name in HERE.with_name("files.f").read_text().split()]
    waves = "--waves" in sys.argv
    runner = get_runner(os.environ.get("COCOTB_SIM", "icarus"))
    runner.build(
        sources=sources,
        hdl_toplevel=top,
        build_dir=build,
        timescale=("1ns", "1ps"),
        always=True,
        waves=waves,
    )
    results = runner.test(test_module=HERE.stem, hdl_toplevel=top, build_dir=build, waves=waves)
    tests, failures = get_results(results)
    passed = tests > 0 and failures == 0
    print(f"PASS: {top} passed its cocotb tests" if passed else f"FAIL: {top} is wrong")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
