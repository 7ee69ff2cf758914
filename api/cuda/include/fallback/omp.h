/* For .cu files when clang has no <omp.h> of its own. The host compiler's -fopenmp links these. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
void omp_set_num_threads(int);
void omp_set_dynamic(int);
int omp_get_num_threads(void);
int omp_get_max_threads(void);
int omp_get_thread_num(void);
int omp_get_num_procs(void);
double omp_get_wtime(void);
#ifdef __cplusplus
}
#endif
