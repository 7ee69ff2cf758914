"""A host for `tesla_gpu`, made of cocotbext-axi's bus models and the manual's register map."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam, AxiResp

IDENTITY, CONTROL, STATUS, CYCLES, BLOCKS_DONE, FAULT_KIND = 0x0, 0x8, 0xC, 0x10, 0x1C, 0x20
PARTITIONS, LAUNCH, TOTALS = 0x108, 0x200, 0x400
START, ACKNOWLEDGE = 1, 2
DONE, FAULTED = 2, 3

STRIPE = 256
# Where this host puts things. Any aligned addresses would do.
CODE, CONSTANTS, DATA = 0x1000, 0x1_0000, 0x4_0000
CONSTANT_BANK = 0x1_0000


@dataclass
class Kernel:
    """The start of an image from `tesla asm`, which is all that a plain kernel needs."""

    registers: int
    shared_bytes: int
    code: bytes

    @classmethod
    def read(cls, path: Path) -> "Kernel":
        image = path.read_bytes()
        magic, version, registers, shared_bytes, _, name = struct.unpack_from("<8s5I", image)
        if (magic, version) != (b"\x7fTESLAK\n", 1):
            raise ValueError(f"{path} is no kernel image of version 1")
        (length,) = struct.unpack_from("<I", image, 28 + name)
        return cls(registers, shared_bytes, image[32 + name :][: 8 * length])


class Host:
    """Clocks the chip, and gives it a memory behind each of its AXI4 ports."""

    def __init__(self, dut: Any) -> None:
        self.dut = dut
        self.memories: list[AxiRam] = []
        dut.rst_n.value = 0
        for clock, period in [(dut.core_clk, 1740), (dut.shader_clk, 740), (dut.mem_clk, 1112)]:
            Clock(clock, period, unit="ps").start()

    async def reset(self) -> None:
        """Attaches the bus models only once reset has defined the chip's outputs."""
        dut = self.dut
        await ClockCycles(dut.core_clk, 8)
        self.registers = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), dut.core_clk)
        while hasattr(dut, f"m{len(self.memories)}_axi_arvalid"):
            bus = AxiBus.from_prefix(dut, f"m{len(self.memories)}_axi")
            self.memories.append(AxiRam(bus, dut.mem_clk, size=1 << 32))
        await ClockCycles(dut.core_clk, 2)
        dut.rst_n.value = 1
        await ClockCycles(dut.core_clk, 4)

    async def read(self, register: int) -> int:
        answer = await self.registers.read(register, 4)
        assert answer.resp == AxiResp.OKAY, f"a read of {register:#x} was refused"
        return int.from_bytes(answer.data, "little")

    async def write(self, register: int, value: int) -> None:
        answer = await self.registers.write(register, value.to_bytes(4, "little"))
        assert answer.resp == AxiResp.OKAY, f"a write to {register:#x} was refused"

    def _stripe(self, address: int) -> tuple[AxiRam, int]:
        row, partition = divmod(address // STRIPE, len(self.memories))
        return self.memories[partition], row * STRIPE

    def store(self, address: int, data: bytes) -> None:
        """Writes device memory, from an address that is a multiple of 256."""
        for offset in range(0, len(data), STRIPE):
            memory, at = self._stripe(address + offset)
            memory.write(at, data[offset : offset + STRIPE])

    def load(self, address: int, length: int) -> bytes:
        """Reads it likewise."""
        stripes = (self._stripe(address + offset) for offset in range(0, length, STRIPE))
        return b"".join(memory.read(at, STRIPE) for memory, at in stripes)[:length]

    async def launch(
        self, kernel: Kernel, blocks: int, threads: int, parameters: list[int], data_bytes: int
    ) -> int:
        """Runs a kernel that may use `data_bytes` from `DATA` up, and gives the chip's status."""
        self.store(CODE, kernel.code)
        self.store(CONSTANTS, struct.pack(f"<{len(parameters)}I", *parameters))
        launch_registers = {
            "code_base": CODE,
            "code_length": len(kernel.code) // 8,
            "constant_base": CONSTANTS,
            "local_base": 0,
            "local_bytes": 0,
            "local_shift": 9,
            "memory_base": DATA,
            "memory_limit": DATA + data_bytes,
            "grid_x": blocks,
            "grid_y": 1,
            "block_x": threads,
            "block_y": 1,
            "block_z": 1,
            "registers": kernel.registers,
            "shared_bytes": kernel.shared_bytes,
        }
        for index, value in enumerate(launch_registers.values()):
            await self.write(LAUNCH + 4 * index, value)
        await self.write(CONTROL, START)
        await with_timeout(RisingEdge(self.dut.irq), 20, "us")
        status = await self.read(STATUS)
        await self.write(CONTROL, ACKNOWLEDGE)
        return status
