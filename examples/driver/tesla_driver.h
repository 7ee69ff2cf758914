/* A small driver for the chip, in C99. It allocates nothing, and reaches the chip only through a bus
 * that you supply. Addresses are the device's own: the driver leaves paging off. */
#ifndef TESLA_DRIVER_H
#define TESLA_DRIVER_H

#include <stddef.h>
#include <stdint.h>

#include "tesla_registers.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The way to the chip. Each function gets `context` first. */
struct tesla_bus {
    void *context;
    /* A register on the AXI4-Lite port. */
    uint32_t (*read)(void *context, uint32_t address);
    void (*write)(void *context, uint32_t address, uint32_t value);
    /* The memory behind one of the AXI ports, at the address that the port uses. */
    void (*load)(void *context, unsigned port, uint32_t address, void *to, size_t bytes);
    void (*store)(void *context, unsigned port, uint32_t address, const void *from, size_t bytes);
};

/* What the driver needs of a kernel image from `tesla asm`. It points into the image. */
struct tesla_kernel {
    uint32_t registers, shared_bytes, local_bytes, parameter_bytes;
    const uint8_t *code, *literals;
    uint32_t instructions, literal_count;
};

struct tesla_launch {
    uint32_t grid[3], block[3];
    /* Shared memory for each block, after the kernel's own. */
    uint32_t dynamic_shared_bytes;
    /* The kernel's parameters, as they lie in constant bank 0. */
    const void *parameters;
    size_t parameter_bytes;
    /* The kernel may use the memory from `data_base` up to `data_limit`, which are multiples of 16. */
    uint32_t data_base, data_limit;
    /* A multiple of 512, where the driver may use `tesla_workspace_bytes`. Constant bank 1, which is
     * yours to fill, starts TESLA_CONSTANT_BANK_BYTES into that. */
    uint32_t workspace;
};

struct tesla_outcome {
    /* One of TESLA_FAULT_*, with the SM or the partition, and for a thread's fault its instruction. */
    uint32_t fault, unit, pc;
    uint64_t shader_cycles;
};

enum tesla_result {
    TESLA_OK,
    /* The bus leads to no chip, or to another one than this driver was exported with. */
    TESLA_WRONG_CHIP,
    TESLA_BAD_IMAGE,
    /* Too few or too many parameters, a misaligned address, or a grid that this chip cannot have. */
    TESLA_BAD_LAUNCH,
    /* A launch still runs. */
    TESLA_BUSY,
    /* A launch has faulted. Only a reset of the chip ends that. */
    TESLA_FAULTED
};

/* Checks that the bus leads to this chip. */
enum tesla_result tesla_probe(const struct tesla_bus *bus);

/* Copies to and from device memory, whichever ports it lies behind. */
void tesla_copy_in(const struct tesla_bus *bus, uint32_t address, const void *from, size_t bytes);
void tesla_copy_out(const struct tesla_bus *bus, uint32_t address, void *to, size_t bytes);

/* Reads a kernel image, and checks its checksum. */
enum tesla_result tesla_open_kernel(struct tesla_kernel *kernel, const void *image, size_t bytes);

/* The memory for a kernel's constants, its code and its threads' local memory. */
uint64_t tesla_workspace_bytes(const struct tesla_kernel *kernel);

/* Puts a kernel in memory, and starts it. */
enum tesla_result tesla_start(const struct tesla_bus *bus, const struct tesla_kernel *kernel,
                              const struct tesla_launch *launch);

/* Gives TESLA_BUSY until the launch has ended, and then lowers `irq`. Call it in a loop with a time
 * limit of your own, or when `irq` rises. */
enum tesla_result tesla_poll(const struct tesla_bus *bus, struct tesla_outcome *outcome);

#ifdef __cplusplus
}
#endif

#endif
