/* Prints the GFLOP/s of one core on independent multiply-adds, at its best of 20 tries. */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
enum { LANES = 16 };
#elif defined(__AVX2__)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
enum { SUMS = 14, ROUNDS = 5000000 };

typedef float vec __attribute__((vector_size(4 * LANES)));

int main(void) {
    volatile float opaque = 0.5f;
    double best = 0;
    for (int try = 0; try < 20; try++) {
        vec sums[SUMS], x = opaque + (vec){0};
        for (int i = 0; i < SUMS; i++) sums[i] = x + (float)i;
        clock_t start = clock();
        for (int round = 0; round < ROUNDS; round++)
            _Pragma("GCC unroll 14") for (int i = 0; i < SUMS; i++) sums[i] = sums[i] * x + x;
        for (int i = 1; i < SUMS; i++) sums[0] += sums[i];
        for (int lane = 0; lane < LANES; lane++) opaque = sums[0][lane] / (2 * SUMS);
        double rate = 2e-9 * LANES * SUMS * ROUNDS * CLOCKS_PER_SEC / (double)(clock() - start);
        best = rate > best ? rate : best;
    }
    printf("%.1f\n", best);
}
