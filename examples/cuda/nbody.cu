// Gravity between all pairs of bodies: float4 loads, tiles in dynamic shared memory, and the SFU's rsqrt.
#include "example.h"

const int BODIES = 128, THREADS = 64;
const float SOFTENING = 0.01f;

// A body is x, y, z and its mass.
__global__ void accelerate(const float4 *bodies, float3 *accelerations) {
    extern __shared__ float4 tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 me = bodies[i];
    float3 sum = make_float3(0, 0, 0);
    for (int first = 0; first < BODIES; first += blockDim.x) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < blockDim.x; j++) {
            float dx = tile[j].x - me.x, dy = tile[j].y - me.y, dz = tile[j].z - me.z;
            float nearness = rsqrtf(dx * dx + dy * dy + dz * dz + SOFTENING);
            float pull = tile[j].w * nearness * nearness * nearness;
            sum.x += dx * pull, sum.y += dy * pull, sum.z += dz * pull;
        }
        __syncthreads();
    }
    accelerations[i] = sum;
}

int main() {
    std::vector<float4> bodies(BODIES);
    for (float4 &body : bodies) body = {random_unit(), random_unit(), random_unit(), random_unit()};
    DeviceArray<float4> in(bodies);
    DeviceArray<float3> out(BODIES);
    accelerate<<<BODIES / THREADS, THREADS, THREADS * sizeof(float4)>>>(in, out);
    std::vector<float3> got = out.read();

    bool passed = true;
    for (int i = 0; i < BODIES; i++) {
        double x = 0, y = 0, z = 0;
        for (float4 other : bodies) {
            double dx = other.x - bodies[i].x, dy = other.y - bodies[i].y, dz = other.z - bodies[i].z;
            double pull = other.w / pow(dx * dx + dy * dy + dz * dz + SOFTENING, 1.5);
            x += dx * pull, y += dy * pull, z += dz * pull;
        }
        passed &= is_near(got[i].x, x, 1e-3) && is_near(got[i].y, y, 1e-3) && is_near(got[i].z, z, 1e-3);
    }
    return verdict(passed);
}
