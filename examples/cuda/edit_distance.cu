// The edit distance of two strings by dynamic programming: a wavefront of anti-diagonals, with a
// barrier between each and the next, over bytes and 16-bit words.
#include "example.h"

const int N = 60;

// Thread i fills row i + 1. Three diagonals are kept, each indexed by row.
__global__ void edit_distance(const char *a, const char *b, int *distance) {
    __shared__ char across[N];
    __shared__ short diagonals[3][N + 1];
    int row = threadIdx.x + 1;
    char down = a[row - 1];
    across[row - 1] = b[row - 1];
    for (int d = 0; d <= 2 * N; d++) {
        short *now = diagonals[d % 3], *last = diagonals[(d + 2) % 3], *earlier = diagonals[(d + 1) % 3];
        int column = d - row;
        if (row == 1) now[0] = d;
        if (column == 0) now[row] = d;
        if (column > 0 && column <= N)
            now[row] = min(min(last[row - 1], last[row]) + 1, earlier[row - 1] + (down != across[column - 1]));
        __syncthreads();
    }
    if (row == N) *distance = diagonals[2 * N % 3][N];
}

int main() {
    std::vector<char> a(N), b(N);
    for (int i = 0; i < N; i++) a[i] = "ACGT"[random_below(4)], b[i] = "ACGT"[random_below(4)];
    DeviceArray<char> first(a), second(b);
    DeviceArray<int> distance(1);
    edit_distance<<<1, N>>>(first, second, distance);

    int table[N + 1][N + 1];
    for (int i = 0; i <= N; i++)
        for (int j = 0; j <= N; j++)
            table[i][j] = i == 0 || j == 0 ? i + j
                                           : min(min(table[i - 1][j], table[i][j - 1]) + 1,
                                                 table[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
    return verdict(distance.read()[0] == table[N][N]);
}
