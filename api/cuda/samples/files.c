/* Arrays of any type of number: comparing them, and their files of text, PGM and PPM. */
#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <unistd.h>

#include <tesla/samples.h>

#define BYTE __TESLA_TYPE(unsigned char)
#define EACH_TYPE(act)                                                                                       \
    act(float) act(double) act(long double) act(int8_t) act(uint8_t) act(int16_t) act(uint16_t) act(int32_t) \
    act(uint32_t) act(int64_t) act(uint64_t)

static size_t size_of(int type) { return type % __TESLA_REAL; }

static long double get(int type, const void *items, size_t index) {
#define GET(Item) if (type == __TESLA_TYPE(Item)) return ((const Item *)items)[index];
    EACH_TYPE(GET)
    return NAN;
}

static void put(int type, void *items, size_t index, long double value) {
#define PUT(Item) if (type == __TESLA_TYPE(Item)) ((Item *)items)[index] = value;
    EACH_TYPE(PUT)
}

/* Says why a file cannot be used, closes it if it is open, and gives false. */
static int refuse(FILE *stream, const char *file, const char *why) {
    fprintf(stderr, "%s: %s\n", file ? file : "a file that was not found", why);
    if (stream) fclose(stream);
    return 0;
}

static FILE *open_file(const char *file, const char *mode) {
    FILE *stream = file ? fopen(file, mode) : NULL;
    if (!stream) refuse(NULL, file, file ? strerror(errno) : "it has no name");
    return stream;
}

static int finish(FILE *stream, const char *file) {
    const int failed = ferror(stream);
    return fclose(stream) || failed ? refuse(NULL, file, strerror(errno)) : 1;
}

/* Skips white space and comments, and gives the character that follows. */
static int peek(FILE *stream) {
    int next, in_comment = 0;
    while ((next = getc(stream)) != EOF && (in_comment || next == '#' || isspace(next)))
        in_comment = next == '#' || (in_comment && next != '\n');
    return ungetc(next, stream);
}

int __tesla_compare(int type, const void *wanted, const void *got, size_t count, double epsilon, float share) {
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        const long double a = get(type, wanted, i), b = get(type, got, i);
        wrong += !(a == b || fabsl(a - b) <= epsilon);
    }
    return !wrong || wrong < count * share;
}

char *__tesla_find_file(const char *file, const char *program) {
    program = program ? program : "";
    const char *name = strrchr(program, '/') ? strrchr(program, '/') + 1 : program;
    /* Beside the program, and where the SDK's programs find their sources from bin/linux/release. */
    const struct { const char *before, *middle; int length; const char *after; } places[] = {
        {"", "", 0, "data/"}, {"", "", 0, ""}, {"", program, name - program, "data/"}, {"", program, name - program, ""},
        {"../../../projects/", name, INT_MAX, "/data/"}, {"../../../src/", name, INT_MAX, "/data/"}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        char *path;
        if (asprintf(&path, "%s%.*s%s%s", places[i].before, places[i].length, places[i].middle, places[i].after, file) < 0)
            break;
        if (!access(path, R_OK)) return path;
        free(path);
    }
    return NULL;
}

int __tesla_read_file(const char *file, int type, void **items, unsigned *count) {
    FILE *stream = open_file(file, "r");
    if (!stream) return 0;
    unsigned found = 0;
    long double value;
    for (; peek(stream) != EOF; found++)
        if (fscanf(stream, "%Lf", &value) != 1) return refuse(stream, file, "it holds something that is no number");
    if (*items && *count != found) return refuse(stream, file, "it holds another count of numbers than the array");
    if (fseek(stream, 0, SEEK_SET) || (!*items && !(*items = calloc(found + 1, size_of(type)))))
        return refuse(stream, file, strerror(errno));
    for (*count = 0; *count < found && peek(stream) != EOF && fscanf(stream, "%Lf", &value) == 1; ++*count)
        put(type, *items, *count, value);
    return finish(stream, file);
}

int __tesla_write_file(const char *file, int type, const void *items, unsigned count, double epsilon, const char *mode) {
    FILE *stream = open_file(file, mode);
    if (!stream) return 0;
    /* Enough for each number to be read back as it is. */
    const int digits = type == __TESLA_TYPE(float) ? 9 : type == __TESLA_TYPE(double) ? 17 : 21;
    fprintf(stream, "# %g\n", epsilon);
    for (unsigned i = 0; i < count; i++) fprintf(stream, "%.*Lg ", digits, get(type, items, i));
    fputc('\n', stream);
    return finish(stream, file);
}

int __tesla_load_image(const char *file, int type, int channels, void **items, unsigned *width, unsigned *height) {
    FILE *stream = open_file(file, "rb");
    if (!stream) return 0;
    const int kind = getc(stream) == 'P' ? getc(stream) : 0, stored = kind == '6' ? 3 : 1;
    unsigned columns, rows, greatest;
    if ((kind != '5' && kind != '6') || peek(stream) == EOF || fscanf(stream, "%9u", &columns) != 1 ||
        peek(stream) == EOF || fscanf(stream, "%9u", &rows) != 1 || peek(stream) == EOF ||
        fscanf(stream, "%9u", &greatest) != 1 || greatest > 255 || !isspace(getc(stream)))
        return refuse(stream, file, "it is no binary PGM or PPM image of 8 bits");
    channels = channels ? channels : stored;
    if ((channels == 1) != (stored == 1)) return refuse(stream, file, stored == 1 ? "it is grey" : "it is not grey");
    /* Only for bytes do programs state the size of an array that they bring. */
    if (*items && type == BYTE && (*width != columns || *height != rows))
        return refuse(stream, file, "it has another size than the array");
    const size_t count = (size_t)columns * rows * channels;
    if (!*items && !(*items = calloc(count + 1, size_of(type)))) return refuse(stream, file, strerror(errno));
    *width = columns, *height = rows;
    for (size_t i = 0; i < count; i++) {
        const int byte = i % channels < (size_t)stored ? getc(stream) : 0;
        if (byte == EOF) return refuse(stream, file, "it is cut short");
        put(type, *items, i, type & __TESLA_REAL ? byte / 255.0f : byte);
    }
    return finish(stream, file);
}

int __tesla_save_image(const char *file, int type, int channels, const void *items, unsigned width, unsigned height) {
    FILE *stream = open_file(file, "wb");
    if (!stream) return 0;
    fprintf(stream, "P%c\n%u\n%u\n255\n", channels == 1 ? '5' : '6', width, height);
    for (size_t i = 0; i < (size_t)width * height * channels; i++) {
        const float value = get(type, items, i);
        if (i % channels < 3) putc((long)(type & __TESLA_REAL ? value * 255 : value), stream);
    }
    return finish(stream, file);
}

int __tesla_compare_images(const char *got, const char *wanted, int channels, float epsilon, float share) {
    void *items[2] = {NULL, NULL};
    unsigned widths[2], heights[2];
    const int same = __tesla_load_image(wanted, BYTE, channels, &items[0], &widths[0], &heights[0]) &&
                     __tesla_load_image(got, BYTE, channels, &items[1], &widths[1], &heights[1]) &&
                     widths[0] == widths[1] && heights[0] == heights[1] &&
                     __tesla_compare(BYTE, items[0], items[1], (size_t)widths[0] * heights[0] * channels,
                                     __tesla_below(epsilon), share);
    free(items[0]), free(items[1]);
    return same;
}
