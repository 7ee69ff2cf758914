#include "tesla_driver.h"

#include <string.h>

/* Code and local memory start at multiples of two to this power. */
#define UNIT_SHIFT 9
#define UNIT (1u << UNIT_SHIFT)
#define WARP_SIZE 32

static uint32_t get(const struct tesla_bus *bus, uint32_t address) {
    return bus->read(bus->context, address);
}

static void set(const struct tesla_bus *bus, uint32_t address, uint32_t value) {
    bus->write(bus->context, address, value);
}

enum tesla_result tesla_probe(const struct tesla_bus *bus) {
    int fits = get(bus, TESLA_REG_IDENTITY) == TESLA_IDENTITY && get(bus, TESLA_REG_VERSION) == TESLA_VERSION &&
               get(bus, TESLA_CONFIG_TPCS) * get(bus, TESLA_CONFIG_SMS_PER_TPC) == TESLA_SMS &&
               get(bus, TESLA_CONFIG_WARPS) == TESLA_WARPS;
    return fits ? TESLA_OK : TESLA_WRONG_CHIP;
}

/* Stripe `s` of memory is stripe `s / ports` of port `s % ports`. One of `from` and `to` is null. */
static void copy(const struct tesla_bus *bus, uint32_t address, const uint8_t *from, uint8_t *to, size_t bytes) {
    for (size_t done = 0, part; done < bytes; done += part, address += (uint32_t)part) {
        uint32_t stripe = address / TESLA_STRIPE_BYTES, offset = address % TESLA_STRIPE_BYTES;
        uint32_t there = stripe / TESLA_MEMORY_PORTS * TESLA_STRIPE_BYTES + offset;
        part = TESLA_STRIPE_BYTES - offset < bytes - done ? TESLA_STRIPE_BYTES - offset : bytes - done;
        if (from) {
            bus->store(bus->context, stripe % TESLA_MEMORY_PORTS, there, from + done, part);
        } else {
            bus->load(bus->context, stripe % TESLA_MEMORY_PORTS, there, to + done, part);
        }
    }
}

void tesla_copy_in(const struct tesla_bus *bus, uint32_t address, const void *from, size_t bytes) {
    copy(bus, address, (const uint8_t *)from, NULL, bytes);
}

void tesla_copy_out(const struct tesla_bus *bus, uint32_t address, void *to, size_t bytes) {
    copy(bus, address, NULL, (uint8_t *)to, bytes);
}

/* The rest of an image. `at` becomes null if more is taken than there is. */
struct reader {
    const uint8_t *at;
    size_t left;
};

static const uint8_t *take(struct reader *reader, uint64_t bytes) {
    const uint8_t *start = bytes <= reader->left ? reader->at : NULL;
    reader->at = start ? start + bytes : NULL;
    reader->left = start ? reader->left - (size_t)bytes : 0;
    return start;
}

static uint32_t word(struct reader *reader) {
    const uint8_t *at = take(reader, 4);
    return at ? at[0] | at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24 : 0;
}

static uint32_t crc32(const uint8_t *bytes, size_t count) {
    uint32_t crc = 0xffffffffu;
    for (size_t bit = 0; bit < 8 * count; bit++) {
        crc = crc >> 1 ^ ((crc ^ bytes[bit / 8] >> bit % 8) & 1 ? 0xedb88320u : 0);
    }
    return ~crc;
}

enum tesla_result tesla_open_kernel(struct tesla_kernel *kernel, const void *image, size_t bytes) {
    struct reader reader = {(const uint8_t *)image, bytes};
    const uint8_t *magic = take(&reader, 8);
    if (!magic || memcmp(magic, "\177TESLAK\n", 8) != 0 || word(&reader) != 1) return TESLA_BAD_IMAGE;
    struct reader last = {magic + bytes - 4, 4};
    if (word(&last) != crc32(magic, bytes - 4)) return TESLA_BAD_IMAGE;

    kernel->registers = word(&reader);
    kernel->shared_bytes = word(&reader);
    kernel->local_bytes = word(&reader);
    take(&reader, word(&reader)); /* The name. */
    kernel->instructions = word(&reader);
    kernel->code = take(&reader, 8 * (uint64_t)kernel->instructions);
    kernel->parameter_bytes = 0;
    for (uint32_t count = word(&reader); count > 0 && reader.at; count--) {
        take(&reader, word(&reader));
        uint32_t end = word(&reader);
        end += word(&reader);
        if (end > kernel->parameter_bytes) kernel->parameter_bytes = end;
    }
    kernel->literal_count = word(&reader);
    kernel->literals = take(&reader, 4 * (uint64_t)kernel->literal_count);
    int fits = kernel->literal_count <= (TESLA_CONSTANT_BANK_BYTES - TESLA_PARAMETER_BYTES) / 4;
    return reader.at && fits ? TESLA_OK : TESLA_BAD_IMAGE;
}

/* With room to spare, since an SM may fetch the word after the last. */
static uint32_t code_bytes(const struct tesla_kernel *kernel) {
    return (8 * kernel->instructions + UNIT) / UNIT * UNIT;
}

/* Each warp slot has two to this power of bytes. */
static uint32_t local_shift(const struct tesla_kernel *kernel) {
    uint32_t shift = UNIT_SHIFT;
    while (UINT64_C(1) << shift < (kernel->local_bytes + UINT64_C(3)) / 4 * 4 * WARP_SIZE) shift++;
    return shift;
}

uint64_t tesla_workspace_bytes(const struct tesla_kernel *kernel) {
    uint64_t slots = kernel->local_bytes ? TESLA_SMS * TESLA_WARPS : 0;
    return 2 * TESLA_CONSTANT_BANK_BYTES + code_bytes(kernel) + (slots << local_shift(kernel));
}

enum tesla_result tesla_start(const struct tesla_bus *bus, const struct tesla_kernel *kernel,
                              const struct tesla_launch *launch) {
    uint32_t status = get(bus, TESLA_REG_STATUS), code_base = launch->workspace + 2 * TESLA_CONSTANT_BANK_BYTES;
    if (status == TESLA_STATUS_RUNNING) return TESLA_BUSY;
    if (status == TESLA_STATUS_FAULTED) return TESLA_FAULTED;
    if (launch->parameter_bytes < kernel->parameter_bytes || launch->parameter_bytes > TESLA_PARAMETER_BYTES ||
        launch->workspace % UNIT || (launch->data_base | launch->data_limit) % 16 ||
        (launch->grid[2] != 1 && !TESLA_GRID_DEPTH)) {
        return TESLA_BAD_LAUNCH;
    }
    tesla_copy_in(bus, launch->workspace, launch->parameters, launch->parameter_bytes);
    tesla_copy_in(bus, launch->workspace + TESLA_PARAMETER_BYTES, kernel->literals, 4 * (size_t)kernel->literal_count);
    tesla_copy_in(bus, code_base, kernel->code, 8 * (size_t)kernel->instructions);

    const uint32_t values[][2] = {
        {TESLA_LAUNCH_CODE_BASE, code_base},
        {TESLA_LAUNCH_CODE_LENGTH, kernel->instructions},
        {TESLA_LAUNCH_CONSTANT_BASE, launch->workspace},
        {TESLA_LAUNCH_LOCAL_BASE, code_base + code_bytes(kernel)},
        {TESLA_LAUNCH_LOCAL_BYTES, kernel->local_bytes},
        {TESLA_LAUNCH_LOCAL_SHIFT, local_shift(kernel)},
        {TESLA_LAUNCH_MEMORY_BASE, launch->data_base},
        {TESLA_LAUNCH_MEMORY_LIMIT, launch->data_limit},
        {TESLA_LAUNCH_GRID_X, launch->grid[0]},
        {TESLA_LAUNCH_GRID_Y, launch->grid[1]},
        {TESLA_LAUNCH_BLOCK_X, launch->block[0]},
        {TESLA_LAUNCH_BLOCK_Y, launch->block[1]},
        {TESLA_LAUNCH_BLOCK_Z, launch->block[2]},
        {TESLA_LAUNCH_REGISTERS, kernel->registers},
        {TESLA_LAUNCH_SHARED_BYTES, kernel->shared_bytes + launch->dynamic_shared_bytes},
        {TESLA_LAUNCH_PAGE_DIRECTORY, 0},
#ifdef TESLA_LAUNCH_GRID_Z
        {TESLA_LAUNCH_GRID_Z, launch->grid[2]},
        {TESLA_LAUNCH_LARGE_L1, 0},
#endif
    };
    for (size_t i = 0; i < sizeof values / sizeof values[0]; i++) set(bus, values[i][0], values[i][1]);
    set(bus, TESLA_REG_CONTROL, TESLA_CONTROL_START);
    return TESLA_OK;
}

enum tesla_result tesla_poll(const struct tesla_bus *bus, struct tesla_outcome *outcome) {
    uint32_t status = get(bus, TESLA_REG_STATUS);
    if (status == TESLA_STATUS_RUNNING) return TESLA_BUSY;
    memset(outcome, 0, sizeof *outcome);
    outcome->shader_cycles = get(bus, TESLA_REG_CYCLES);
    outcome->shader_cycles |= (uint64_t)get(bus, TESLA_REG_UPPER) << 32;
    set(bus, TESLA_REG_CONTROL, TESLA_CONTROL_ACKNOWLEDGE);
    if (status != TESLA_STATUS_FAULTED) return TESLA_OK;

    outcome->fault = get(bus, TESLA_REG_FAULT_KIND);
    outcome->unit = get(bus, TESLA_REG_FAULT_UNIT);
    uint32_t sm = TESLA_SM_BASE + TESLA_SM_STRIDE * outcome->unit;
    if (outcome->unit < TESLA_SMS && get(bus, sm + TESLA_SM_FAULT_KIND) == outcome->fault) {
        outcome->pc = get(bus, sm + TESLA_SM_FAULT_PC);
    }
    return TESLA_FAULTED;
}
