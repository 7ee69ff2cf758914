"""Runs examples/asm/vector_add.s on the exported chip: out = alpha * x + beta * y."""

import struct
from pathlib import Path
from typing import Any

import cocotb

import host

BLOCKS, THREADS, ITEMS = 3, 32, 90
X, Y, OUT, END = (host.DATA + 0x200 * index for index in range(4))
GLOBAL_ADDRESS = 6


def floats(values: list[float]) -> bytes:
    return struct.pack(f"<{len(values)}f", *values)


@cocotb.test()
async def adds_vectors_and_then_faults(dut: Any) -> None:
    gpu = host.Host(dut)
    await gpu.reset()
    assert await gpu.read(host.IDENTITY) == int.from_bytes(b"TSLA", "big")
    assert await gpu.read(host.PARTITIONS) == len(gpu.memories)

    kernel = host.Kernel.read(Path(__file__).with_name("vector_add.tki"))
    x, y = [float(i) for i in range(ITEMS)], [float(i * i) for i in range(ITEMS)]
    gpu.store(X, floats(x))
    gpu.store(Y, floats(y))
    gpu.store(host.CONSTANTS + host.CONSTANT_BANK, floats([2.0, 0.5]))
    assert await gpu.launch(kernel, BLOCKS, THREADS, [X, Y, OUT, ITEMS], END - X) == host.DONE

    wanted = [2.0 * a + 0.5 * b for a, b in zip(x, y, strict=True)]
    assert gpu.load(OUT, 4 * (ITEMS + 1)) == floats([*wanted, 0.0])
    assert await gpu.read(host.BLOCKS_DONE) == BLOCKS
    assert await gpu.read(host.TOTALS) == BLOCKS * len(kernel.code) // 8, "warp instructions"
    cocotb.log.info("The launch took %d shader cycles", await gpu.read(host.CYCLES))

    # With the output unmapped, the store must fault.
    assert await gpu.launch(kernel, 1, 1, [X, Y, OUT, ITEMS], OUT - X) == host.FAULTED
    assert await gpu.read(host.FAULT_KIND) == GLOBAL_ADDRESS
