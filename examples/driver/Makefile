# Runs the reference driver against the exported chip, under Verilator:
#
#   tesla export --gpu fpga --set partitions=2 --set single_port=true --out verilog
#   tesla asm ../asm/vector_add.s --out vector_add.tki
#   make

test: build/host
	build/host vector_add.tki

build/host: host.cpp verilog/files.f
	mkdir -p build
	$(CC) -std=c99 -pedantic -Wall -Wextra -Werror -c verilog/tesla_driver.c -o build/driver.o
	verilator --cc --exe --build -j 0 --top-module tesla_gpu -F verilog/files.f --Mdir build -o host \
		-MAKEFLAGS OPT_FAST=-O0 -CFLAGS -I../verilog -LDFLAGS driver.o $(abspath host.cpp)

.PHONY: test
