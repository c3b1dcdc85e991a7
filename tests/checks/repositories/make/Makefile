NVCC := $(shell which nvcc)
STAMP := $(shell touch stamp)
ARCH := $(shell __nvcc_device_query)
export NVCC ARCH

app: main.o kernels/libkernels.a
	$(NVCC) -o $@ main.o -Lkernels -lkernels -lcublas
main.o: main.cpp
	g++ -I/usr/local/cuda/include -c $<
kernels/libkernels.a:
	$(MAKE) -C kernels
run: app
	./app 64 >output.txt 2>&1
