# As CUDA projects write them: the toolkit by its folder, and one link without nvcc.
NVCC := $(CUDA_PATH)/bin/nvcc -ccbin g++
NVCCFLAGS := -m64 -O3 -g -G -arch=sm_20 -gencode arch=compute_70,code=sm_70 --std=c++11 --threads 0 \
    -use_fast_math -maxrregcount=12 -Xcompiler "-Wall,-fPIC" --ptxas-options=-v -DSCALE=3 -I .

all: by_nvcc by_gcc

by_nvcc: main.c libkernels.a
	$(NVCC) $(NVCCFLAGS) -o $@ $< -L. -lkernels -lcuda -lcudart -lm

by_gcc: main.c scale.o offset.o
	$(CC) -Wall -Werror -std=c99 -I$(CUDA_PATH)/include -o $@ $^ -L$(CUDA_PATH)/lib64 -lcudart

libkernels.a: scale.o offset.o
	$(NVCC) -lib -o $@ $^

%.o: %.cu
	$(NVCC) $(NVCCFLAGS) -MMD -dc $<
