"""Runs the test beside this file on the export in `verilog/`.

    pip install -r requirements.txt
    tesla export --gpu mini --out verilog
    tesla asm ../asm/vector_add.s --out vector_add.tki
    python3 run.py

The simulator is Icarus Verilog, or the one that SIM names.
"""

import os
import sys
from pathlib import Path

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner


def main() -> int:
    here = Path(__file__).resolve().parent
    export, build = here / "verilog", here / "sim_build"
    sources = [export / name for name in (export / "files.f").read_text().split()]
    runner = get_runner(os.environ.get("SIM", "icarus"))
    runner.build(
        sources=sources, hdl_toplevel="tesla_gpu", build_dir=build, timescale=("1ps", "1ps")
    )
    results = runner.test(test_module="test_vector_add", hdl_toplevel="tesla_gpu", build_dir=build)
    tests, failures = get_results(results)
    return 0 if tests and not failures else 1


if __name__ == "__main__":
    sys.exit(main())
