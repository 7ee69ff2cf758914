// Prints which of the file `triangles` each ray of the file `rays` hits first, by Embree 3 or 4.
#if __has_include(<embree4/rtcore.h>)
#include <embree4/rtcore.h>
#else
#include <embree3/rtcore.h>
#endif

#include <algorithm>
#include <array>
#include <numeric>

#include "words.h"

template <class T> T *buffer(RTCGeometry mesh, RTCBufferType type, RTCFormat format, size_t count) {
    return static_cast<T *>(rtcSetNewGeometryBuffer(mesh, type, 0, format, 3 * sizeof(T), count));
}

int main() {
    const std::vector<float> coordinates = read_all<float>("triangles");
    const size_t vertices = coordinates.size() / 3;
    RTCDevice device = rtcNewDevice("threads=1");
    RTCGeometry mesh = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
    std::copy(coordinates.begin(), coordinates.end(), buffer<float>(mesh, RTC_BUFFER_TYPE_VERTEX, RTC_FORMAT_FLOAT3, vertices));
    unsigned *indices = buffer<unsigned>(mesh, RTC_BUFFER_TYPE_INDEX, RTC_FORMAT_UINT3, vertices / 3);
    std::iota(indices, indices + vertices, 0);
    rtcCommitGeometry(mesh);
    RTCScene scene = rtcNewScene(device);
    rtcSetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST);
    rtcAttachGeometry(scene, mesh);
    rtcCommitScene(scene);

    for (const auto &it : read_all<std::array<float, 8>>("rays")) {
        RTCRayHit query = {{it[0], it[1], it[2], it[3], it[4], it[5], it[6], 0, it[7], ~0u}};
        query.hit.geomID = query.hit.primID = RTC_INVALID_GEOMETRY_ID;
#if RTC_VERSION_MAJOR >= 4
        rtcIntersect1(scene, &query);
#else
        RTCIntersectContext context;
        rtcInitIntersectContext(&context);
        rtcIntersect1(scene, &context, &query);
#endif
        print(query.hit.primID);
    }
    return rtcGetDeviceError(device);
}
