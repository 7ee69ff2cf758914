// EXPECT prints the line of each condition that fails; main ends with `return verdict()`.
#include <stdio.h>

static int failures;

#define EXPECT(...) ((__VA_ARGS__) || (failures++, printf("line %d: %s\n", __LINE__, #__VA_ARGS__)))
#define OK(...) EXPECT((__VA_ARGS__) == cudaSuccess)

static int verdict(void) {
    puts(failures ? "FAIL" : "PASS");
    return failures != 0;
}
