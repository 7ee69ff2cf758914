/* Streams and events. All work is done in the call that queues it, which is an order that every
 * stream allows, so there is never anything to wait for. */
#include "shim.h"

struct CUevent_st {
    bool timed, recorded;
    /* Simulated time. */
    uint64_t picoseconds;
};

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    USABLE;
    REQUIRE(stream, cudaErrorInvalidValue);
    static _Atomic uintptr_t last = (uintptr_t)cudaStreamPerThread;
    *stream = (cudaStream_t)++last;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    REQUIRE(flags <= cudaStreamNonBlocking, cudaErrorInvalidValue);
    return cudaStreamCreate(stream);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
    (void)priority;
    return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    USABLE;
    if (least) *least = 0;
    if (greatest) *greatest = 0;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    USABLE;
    REQUIRE(stream, cudaErrorInvalidResourceHandle);
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    (void)stream;
    return cudaDeviceSynchronize();
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    (void)stream, (void)flags;
    USABLE;
    REQUIRE(event, cudaErrorInvalidResourceHandle);
    return cudaSuccess;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data, unsigned flags) {
    REQUIRE(callback && !flags, cudaErrorInvalidValue);
    const cudaError_t status = cudaStreamSynchronize(stream);
    callback(stream, status, data);
    return status;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
    REQUIRE(function, cudaErrorInvalidValue);
    TRY(cudaStreamSynchronize(stream));
    function(data);
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    USABLE;
    REQUIRE(event, cudaErrorInvalidValue);
    *event = tesla_new(sizeof **event);
    (*event)->timed = !(flags & cudaEventDisableTiming);
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    USABLE;
    REQUIRE(event, cudaErrorInvalidResourceHandle);
    free(event);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    (void)stream;
    REQUIRE(event, cudaErrorInvalidResourceHandle);
    struct exchange it = EXCHANGE(CALL_TIME, 0);
    TRY(tesla_ask(&it));
    event->recorded = true, event->picoseconds = it.reply.values[0];
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    REQUIRE(event, cudaErrorInvalidResourceHandle);
    return cudaDeviceSynchronize();
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    USABLE;
    REQUIRE(milliseconds, cudaErrorInvalidValue);
    REQUIRE(start && end && start->timed && end->timed && start->recorded && end->recorded,
            cudaErrorInvalidResourceHandle);
    *milliseconds = (int64_t)(end->picoseconds - start->picoseconds) * 1e-9;
    return cudaSuccess;
}
