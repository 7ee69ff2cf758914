// The C interface of a Verilated design. The engine defines `TESLA_THREADS`, and supplies
// `ports.inc`, with one line `TESLA_PORT(name)` for each port of the top module.

#include <cstring>

#include "Vtop.h"
#include "verilated.h"
#include "verilated_syms.h"

namespace {
VerilatedContext* with_threads(VerilatedContext* context) {
    context->threads(TESLA_THREADS);
    return context;
}
}  // namespace

struct Model {
    VerilatedContext context;
    Vtop top{with_threads(&context)};
};

#define TESLA_EXPORT extern "C" __attribute__((visibility("default")))

TESLA_EXPORT Model* tesla_new() { return new Model; }

TESLA_EXPORT void tesla_delete(Model* model) {
    // Verilator's destructors find their context through the thread.
    Verilated::threadContextp(&model->context);
    model->top.final();
    delete model;
}

TESLA_EXPORT void tesla_eval(Model* model) { model->top.eval(); }

// The storage of a port (if `scope` is empty) or of a public variable, and its size in bytes.
TESLA_EXPORT void* tesla_find(Model* model, const char* scope, const char* name, size_t* size) {
    if (*scope == '\0') {
#define TESLA_PORT(port)                    \
    if (std::strcmp(name, #port) == 0) {    \
        *size = sizeof model->top.port;     \
        return &model->top.port;            \
    }
#include "ports.inc"
        return nullptr;
    }
    const VerilatedScope* found = model->context.scopeFind(scope);
    const VerilatedVar* variable = found ? found->varFind(name) : nullptr;
    if (!variable) return nullptr;
    *size = variable->totalSize();
    return variable->datap();
}
