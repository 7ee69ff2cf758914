// The C interface of a Verilated design. The engine defines `TESLA_THREADS`, and supplies
// `ports.inc`, with one line `TESLA_PORT(name)` for each port of the top module.

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "Vtop.h"
#include "verilated.h"
#include "verilated_syms.h"

namespace {
// With a seed other than 0, the state starts at random.
VerilatedContext* prepared(VerilatedContext* context, int seed) {
    context->threads(TESLA_THREADS);
    context->randReset(seed ? 2 : 0);
    if (seed) context->randSeed(seed);
    Verilated::threadContextp(context);
    return context;
}
}  // namespace

struct Model {
    explicit Model(int seed) : top{prepared(&context, seed)} {}
    VerilatedContext context;
    Vtop top;
    // What the last evaluation printed.
    std::string printed;
};

struct Abandoned {};

static thread_local Model* evaluated;

// Verilator's runtime prints through this, on the thread that evaluates. It gives what a `$display`
// has made as one argument. Anything else is its own message, and is passed on.
int tesla_printf(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (evaluated && std::strcmp(format, "%s") == 0) {
        evaluated->printed += va_arg(arguments, const char*);
    } else {
        std::vfprintf(stderr, format, arguments);
    }
    va_end(arguments);
    return 0;
}

// A user's Verilog may stop or fail. Verilator would then end the process, and these print instead.
void vl_stop(const char* file, int line, const char*) {
    if (evaluated) evaluated->printed += "\nSTOPPED " + std::to_string(line) + " " + file + "\n";
}

void vl_finish(const char* file, int line, const char* scope) { vl_stop(file, line, scope); }

void vl_fatal(const char* file, int line, const char* scope, const char* message) {
    if (!evaluated) {
        std::fprintf(stderr, "%s\n", message);
        std::abort();
    }
    evaluated->printed += std::string("\n%Error: ") + message;
    vl_stop(file ? file : "", line, scope);
    throw Abandoned{};
}

#define TESLA_EXPORT extern "C" __attribute__((visibility("default")))

TESLA_EXPORT Model* tesla_new(int seed) { return new Model(seed); }

TESLA_EXPORT void tesla_delete(Model* model) {
    // Verilator's destructors find their context through the thread.
    Verilated::threadContextp(&model->context);
    model->top.final();
    delete model;
}

// Gives what the design printed. It lasts until the next call.
TESLA_EXPORT const char* tesla_eval(Model* model) {
    model->printed.clear();
    evaluated = model;
    try {
        Verilated::threadContextp(&model->context);
        model->top.eval();
    } catch (const Abandoned&) {
    }
    evaluated = nullptr;
    return model->printed.c_str();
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
