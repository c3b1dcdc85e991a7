libkernels.a: fill.o
	ar rcs $@ $^
%.o: %.cu
	$(NVCC) -gencode arch=compute_$(ARCH),code=sm_$(ARCH) --options-file flags.txt -dc $< -o $@
