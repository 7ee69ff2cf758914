// A host for the chip with `single_port`: Verilator's model, a memory, and the bus that the driver needs.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <iterator>
#include <vector>

#include "Vtesla_gpu.h"
#include "tesla_driver.h"

#define CHECK(claim) ((claim) ? void() : (std::printf("FAIL: line %d: %s\n", __LINE__, #claim), std::exit(1)))

constexpr uint32_t BEAT_BYTES = 16;

struct Board {
    Vtesla_gpu gpu;
    std::vector<uint8_t> memory = std::vector<uint8_t>(1 << 20);
    // The address of each beat that is still to be read or written, and for a read whether it is the last.
    std::deque<std::pair<uint32_t, bool>> reads;
    std::deque<uint32_t> writes;
    unsigned responses = 0;

    // One period of all three clocks.
    void clock() {
        gpu.m0_axi_arready = gpu.m0_axi_awready = 1;
        gpu.m0_axi_wready = !writes.empty();
        gpu.m0_axi_bvalid = responses > 0;
        gpu.m0_axi_rvalid = !reads.empty();
        if (!reads.empty()) {
            std::memcpy(gpu.m0_axi_rdata.data(), &memory.at(reads.front().first), BEAT_BYTES);
            gpu.m0_axi_rlast = reads.front().second;
        }
        gpu.eval();
        if (gpu.rst_n) serve();
        for (int level : {1, 0}) {
            gpu.core_clk = gpu.shader_clk = gpu.mem_clk = level;
            gpu.eval();
        }
    }

    // Does what the coming edge's handshakes ask for.
    void serve() {
        if (gpu.m0_axi_rvalid && gpu.m0_axi_rready) reads.pop_front();
        if (gpu.m0_axi_bvalid && gpu.m0_axi_bready) responses--;
        if (gpu.m0_axi_wvalid && gpu.m0_axi_wready) {
            for (uint32_t byte = 0; byte < BEAT_BYTES; byte++) {
                if (gpu.m0_axi_wstrb >> byte & 1) memory.at(writes.front() + byte) = gpu.m0_axi_wdata[byte / 4] >> byte % 4 * 8;
            }
            writes.pop_front();
            responses += gpu.m0_axi_wlast;
        }
        for (uint32_t beat = 0; gpu.m0_axi_arvalid && beat <= gpu.m0_axi_arlen; beat++) {
            reads.emplace_back(gpu.m0_axi_araddr + BEAT_BYTES * beat, beat == gpu.m0_axi_arlen);
        }
        for (uint32_t beat = 0; gpu.m0_axi_awvalid && beat <= gpu.m0_axi_awlen; beat++) {
            writes.push_back(gpu.m0_axi_awaddr + BEAT_BYTES * beat);
        }
    }

    void await(const uint8_t &pin) {
        gpu.eval();
        for (int clocks = 0; !pin; clocks++) {
            CHECK(clocks < 100000);
            clock();
        }
    }

    void reset() {
        gpu.s_axil_wstrb = 15;
        gpu.s_axil_rready = gpu.s_axil_bready = 1;
        for (int clocks = 0; clocks < 16; clocks++) {
            gpu.rst_n = clocks >= 8;
            clock();
        }
    }

    // The chip takes a write's address and data at one edge.
    uint32_t access(bool is_write, uint32_t address, uint32_t value) {
        gpu.s_axil_araddr = gpu.s_axil_awaddr = address;
        gpu.s_axil_wdata = value;
        gpu.s_axil_arvalid = !is_write;
        gpu.s_axil_awvalid = gpu.s_axil_wvalid = is_write;
        await(is_write ? gpu.s_axil_awready : gpu.s_axil_arready);
        clock();
        gpu.s_axil_arvalid = gpu.s_axil_awvalid = gpu.s_axil_wvalid = 0;
        await(is_write ? gpu.s_axil_bvalid : gpu.s_axil_rvalid);
        CHECK((is_write ? gpu.s_axil_bresp : gpu.s_axil_rresp) == 0);
        const uint32_t answer = gpu.s_axil_rdata;
        clock();
        return answer;
    }
};

static Board &board(void *context) { return *static_cast<Board *>(context); }

int main(int count, char **arguments) {
    CHECK(count == 2 && TESLA_MEMORY_PORTS == 1);
    Board chip;
    const tesla_bus bus = {
        &chip,
        [](void *it, uint32_t address) { return board(it).access(false, address, 0); },
        [](void *it, uint32_t address, uint32_t value) { board(it).access(true, address, value); },
        [](void *it, unsigned, uint32_t at, void *to, size_t bytes) { std::memcpy(to, &board(it).memory.at(at), bytes); },
        [](void *it, unsigned, uint32_t at, const void *from, size_t bytes) { std::memcpy(&board(it).memory.at(at), from, bytes); },
    };
    chip.reset();
    CHECK(tesla_probe(&bus) == TESLA_OK);

    std::ifstream file(arguments[1], std::ios::binary);
    const std::vector<char> image(std::istreambuf_iterator<char>(file), {});
    tesla_kernel kernel;
    for (size_t bytes = 0; bytes < image.size(); bytes++) CHECK(tesla_open_kernel(&kernel, image.data(), bytes) == TESLA_BAD_IMAGE);
    CHECK(tesla_open_kernel(&kernel, image.data(), image.size()) == TESLA_OK);

    // out = 2 x + 0.5 y, over several stripes.
    constexpr uint32_t ITEMS = 200, X = 0x1000, Y = 0x2000, OUT = 0x3000, END = 0x4000, WORKSPACE = 0x10000;
    float x[ITEMS], y[ITEMS], out[ITEMS + 1];
    for (uint32_t i = 0; i < ITEMS; i++) x[i] = i, y[i] = i * i;
    const float factors[] = {2, 0.5};
    const uint32_t parameters[] = {X, Y, OUT, ITEMS};
    CHECK(WORKSPACE + tesla_workspace_bytes(&kernel) <= chip.memory.size());
    tesla_copy_in(&bus, X, x, sizeof x);
    tesla_copy_in(&bus, Y, y, sizeof y);
    tesla_copy_in(&bus, WORKSPACE + TESLA_CONSTANT_BANK_BYTES, factors, sizeof factors);
    tesla_launch launch = {{4, 1, 1}, {64, 1, 1}, 0, parameters, sizeof parameters - 4, X, END, WORKSPACE};
    CHECK(tesla_start(&bus, &kernel, &launch) == TESLA_BAD_LAUNCH);
    launch.parameter_bytes = sizeof parameters;

    tesla_outcome outcome;
    CHECK(tesla_start(&bus, &kernel, &launch) == TESLA_OK && tesla_poll(&bus, &outcome) == TESLA_BUSY);
    chip.await(chip.gpu.irq);
    CHECK(tesla_poll(&bus, &outcome) == TESLA_OK);
    tesla_copy_out(&bus, OUT, out, sizeof out);
    for (uint32_t i = 0; i <= ITEMS; i++) CHECK(out[i] == (i < ITEMS ? 2 * x[i] + y[i] / 2 : 0));
    const unsigned long cycles = outcome.shader_cycles;

    // With the output out of reach, the store must fault. It is the last instruction but one.
    launch.data_limit = OUT;
    CHECK(tesla_start(&bus, &kernel, &launch) == TESLA_OK);
    chip.await(chip.gpu.irq);
    CHECK(tesla_poll(&bus, &outcome) == TESLA_FAULTED);
    CHECK(outcome.fault == TESLA_FAULT_GLOBAL_ADDRESS && outcome.pc == kernel.instructions - 2);
    std::printf("PASS: the kernel took %lu shader cycles\n", cycles);
}
