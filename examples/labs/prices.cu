// Works out a table of prices, and leaves the stock as it is. It has a bug.
#include <stdio.h>

const int N = 64;

__global__ void set_prices(int *prices, int n) {
    int item = blockIdx.x * blockDim.x + threadIdx.x;
    if (item > n) return;
    prices[item] = 100 + 5 * item;
}

int main() {
    int *prices, *stock, first_stock;
    cudaMalloc(&prices, N * sizeof(int));
    cudaMalloc(&stock, N * sizeof(int));
    cudaMemset(stock, 0, N * sizeof(int));
    set_prices<<<2, 48>>>(prices, N);
    cudaMemcpy(&first_stock, stock, sizeof(int), cudaMemcpyDeviceToHost);
    printf("stock[0] is %d\n", first_stock);
    puts(first_stock ? "FAIL" : "PASS");
    return first_stock != 0;
}
