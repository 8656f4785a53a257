# cuda: liboutcore_gpu.so, for NVIDIA cards.
# host: liboutcore_gpu_host.so, the same source on the CPU, for tests. It needs only CUDA's headers.
# kit:  a folder with which verify.sh checks a card on a machine that has no Go.
CUDA_HOME ?= /usr/local/cuda
OUT ?= ../bin
ARCHS ?= 80 90

SOURCES := native/kernels.cu $(wildcard native/*.h)
HEADERS := $(wildcard $(CUDA_HOME)/include/cccl $(CUDA_HOME)/targets/*/include/cccl $(CUDA_HOME)/include $(CUDA_HOME)/targets/*/include)
NEWEST := $(lastword $(ARCHS))

.PHONY: cuda host kit
cuda: $(OUT)/liboutcore_gpu.so
host: $(OUT)/liboutcore_gpu_host.so

$(OUT)/liboutcore_gpu.so: $(SOURCES)
	mkdir -p $(OUT)
	$(CUDA_HOME)/bin/nvcc -std=c++17 -O2 -shared -cudart static -Werror all-warnings \
		-Xcompiler -fPIC,-fvisibility=hidden,-Wall,-Wextra,-Werror,-static-libstdc++,-static-libgcc \
		$(foreach arch,$(ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
		-gencode arch=compute_$(NEWEST),code=compute_$(NEWEST) $(NVCCFLAGS) $< -ldl -o $@

$(OUT)/liboutcore_gpu_host.so: $(SOURCES)
	mkdir -p $(OUT)
	$(CXX) -x c++ -std=c++17 -O2 -shared -fPIC -fvisibility=hidden -Wall -Wextra -Werror \
		-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP $(addprefix -isystem ,$(HEADERS)) $(CXXFLAGS) $< -o $@

kit:
	mkdir -p $(OUT)/gpu-kit
	go test -c -ldflags='-s -w' -o $(OUT)/gpu-kit/gpu.test ../internal/exec/cuda
	go build -ldflags='-s -w' -o $(OUT)/gpu-kit/submit ../cmd/submit
	gzip -f $(OUT)/gpu-kit/submit
	cp -r Makefile native verify.sh jobs.sh torch_benchmark.py $(OUT)/gpu-kit/
