// The C interface of a Verilated design. The engine defines `TESLA_THREADS`, and supplies
// `ports.inc`, with one line `TESLA_PORT(name)` for each port of the top module.

#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <string>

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
    // The lines of the assertions that failed in the last evaluation.
    std::string failures;
};

static thread_local Model* evaluated;

// Verilator's runtime prints through this, on the thread that evaluates. It gives what a `$display`
// has made as one argument. Anything else is its own message, and is passed on.
int tesla_printf(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (evaluated && std::strcmp(format, "%s") == 0) {
        evaluated->failures += va_arg(arguments, const char*);
    } else {
        std::vfprintf(stderr, format, arguments);
    }
    va_end(arguments);
    return 0;
}

#define TESLA_EXPORT extern "C" __attribute__((visibility("default")))

TESLA_EXPORT Model* tesla_new() { return new Model; }

TESLA_EXPORT void tesla_delete(Model* model) {
    // Verilator's destructors find their context through the thread.
    Verilated::threadContextp(&model->context);
    model->top.final();
    delete model;
}

// Gives the lines of the assertions that failed. They last until the next call.
TESLA_EXPORT const char* tesla_eval(Model* model) {
    model->failures.clear();
    evaluated = model;
    model->top.eval();
    evaluated = nullptr;
    return model->failures.c_str();
}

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
