/* Preloaded into the program. Mesa 22 knows only one name for the server's socket, which all users
 * of a machine would share. This sends it to VTEST_SOCKET_NAME, which later versions read. */

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* _GNU_SOURCE would define this, but also give `connect` another signature. */
#ifndef RTLD_NEXT
#define RTLD_NEXT ((void *)-1)
#endif

int connect(int socket, const struct sockaddr *to, socklen_t length) {
    int (*next)(int, const void *, socklen_t) = dlsym(RTLD_NEXT, "connect");
    const char *ours = getenv("VTEST_SOCKET_NAME");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!ours || !to || length != sizeof address || to->sa_family != AF_UNIX ||
        strcmp(((const struct sockaddr_un *)to)->sun_path, "/tmp/.virgl_test"))
        return next(socket, to, length);
    strncpy(address.sun_path, ours, sizeof address.sun_path - 1);
    return next(socket, &address, sizeof address);
}
