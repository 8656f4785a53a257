// All that needs a card: streams, transfers, CUB and cuBLAS. link_host.h has the same names without one.
#ifndef OUTCORE_LINK_H
#define OUTCORE_LINK_H

#include <cuda_runtime.h>
#include <dlfcn.h>
#include <thrust/system/cuda/execution_policy.h>

#include <algorithm>
#include <cub/device/device_segmented_sort.cuh>
#include <stdexcept>
#include <string>

#include "outcore_gpu.h"
#include "pool.h"

#define BOTH __host__ __device__

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // a thread keeps its last error, which Thrust would take for its own. One that sticks comes again.
  std::string reason = cudaGetErrorString(status);
  if (status == cudaErrorInsufficientDriver) {
    reason += "; install a driver for CUDA " + std::to_string(CUDART_VERSION / 1000) + ", or build with an older toolkit";
  } else if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion) {
    reason += "; build the library with this card among its ARCHS";
  }
  throw std::runtime_error(reason);
}

inline std::string describe(int card, int32_t* cards, int64_t* total_bytes) {
  cudaDeviceProp properties;
  check(cudaGetDeviceCount(cards));
  check(cudaGetDeviceProperties(&properties, card));
  *total_bytes = static_cast<int64_t>(properties.totalGlobalMem);
  return properties.name;
}

inline int64_t free_bytes_of(int card) {
  size_t available = 0, total = 0;
  check(cudaSetDevice(card));
  check(cudaMemGetInfo(&available, &total));
  return static_cast<int64_t>(available);
}

// Blas is the functions of cuBLAS, which is loaded for the first product. Its enumerations are ints.
struct Blas {
  static constexpr int kPlain = 0, kTransposed = 1, kPedanticMath = 2;  // the last rules out TF32, whatever the environment says

  int (*create)(void**) = nullptr;
  int (*destroy)(void*) = nullptr;
  int (*set_stream)(void*, cudaStream_t) = nullptr;
  int (*set_math_mode)(void*, int) = nullptr;
  int (*sgemm)(void*, int, int, int, int, int, const float*, const float*, int, const float*, int, const float*, float*, int) = nullptr;

  static const Blas& get() {
    static const Blas blas;
    if (!(blas.create && blas.destroy && blas.set_stream && blas.set_math_mode && blas.sgemm)) throw Declined();
    return blas;
  }

  static void check(int status) {
    constexpr int kAllocFailed = 3;
    if (status == kAllocFailed) throw Declined();
    if (status != 0) throw std::runtime_error("cuBLAS failed with status " + std::to_string(status));
  }

 private:
  Blas() {
    void* library = dlopen(("libcublas.so." + std::to_string(CUDART_VERSION / 1000)).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library) return;
    const auto find = [library](auto& function, const char* name) {
      function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, name));
    };
    find(create, "cublasCreate_v2");
    find(destroy, "cublasDestroy_v2");
    find(set_stream, "cublasSetStream_v2");
    find(set_math_mode, "cublasSetMathMode");
    find(sgemm, "cublasSgemm_v2");
  }
};

// Each block counts in shared memory the digits of a stretch of one lane.
template <class Digit>
__global__ void count_digits_kernel(uint32_t* counts, int64_t lane, int64_t stretch, int64_t stretches, Digit digit) {
  __shared__ uint32_t own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  const int64_t which = blockIdx.x / stretches, from = blockIdx.x % stretches * stretch;
  for (int64_t i = from + threadIdx.x; i < from + stretch && i < lane; i += 256) {
    if (const int d = digit(which, which * lane + i); d >= 0) atomicAdd(&own[d], 1u);
  }
  __syncthreads();
  if (own[threadIdx.x]) atomicAdd(&counts[which * 256 + threadIdx.x], own[threadIdx.x]);
}

// Link has a stream each for uploads, kernels and downloads. Work goes through them in batches, which take turns in two
// sets of buffers, so that one batch's kernels overlap the upload of the next and the download of the last.
class Link {
 public:
  enum Stream { kUp, kRun, kDown };

  Link() = default;
  Link(const Link&) = delete;

  void open(int card, Pool& pool) {
    card_ = card;
    enter();
    for (int stream : {kUp, kRun, kDown}) {
      check(cudaStreamCreateWithFlags(&streams_[stream], cudaStreamNonBlocking));
      for (cudaEvent_t& event : events_[stream]) check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    }
    check(cudaMalloc(&memory_, static_cast<size_t>(pool.size)));
    pool.base = static_cast<char*>(memory_);
  }

  ~Link() {
    cudaSetDevice(card_);
    if (blas_) Blas::get().destroy(blas_);
    if (memory_) cudaFree(memory_);
    for (int stream : {kUp, kRun, kDown}) {
      for (cudaEvent_t event : events_[stream]) {
        if (event) cudaEventDestroy(event);
      }
      if (streams_[stream]) cudaStreamDestroy(streams_[stream]);
    }
  }

  // The current card belongs to the thread, and Go may call from any.
  void enter() { check(cudaSetDevice(card_)); }

  // Waits for every stream, even if one has failed, as the caller's memory may go once the call returns.
  void leave() {
    cudaError_t first = cudaGetLastError();
    for (cudaStream_t stream : streams_) {
      if (const cudaError_t status = cudaStreamSynchronize(stream); first == cudaSuccess) first = status;
    }
    check(first);
  }

  // Makes what a stream is given from now on wait for all that another had been given when it was last marked in a turn.
  void mark(Stream stream, int turn) { check(cudaEventRecord(events_[stream][turn], streams_[stream])); }
  void wait(Stream stream, Stream other, int turn) { check(cudaStreamWaitEvent(streams_[stream], events_[other][turn], 0)); }

  void pin(void* memory, int64_t bytes) {
    if (cudaHostRegister(memory, static_cast<size_t>(bytes), cudaHostRegisterPortable) == cudaSuccess) return;
    cudaGetLastError();
    throw Declined();
  }

  void unpin(void* memory) { check(cudaHostUnregister(memory)); }

  void upload(Stream stream, void* device, const void* host, int64_t bytes) {
    if (bytes > 0) check(cudaMemcpyAsync(device, host, static_cast<size_t>(bytes), cudaMemcpyHostToDevice, streams_[stream]));
  }

  void download(Stream stream, void* host, const void* device, int64_t bytes) {
    if (bytes > 0) check(cudaMemcpyAsync(host, device, static_cast<size_t>(bytes), cudaMemcpyDeviceToHost, streams_[stream]));
  }

  auto policy(Pool& pool) { return thrust::cuda::par_nosync(pool).on(streams_[kRun]); }

  // Sorts the keys between each offset and the next, of which there are fewer than 2^31. With values, it is stable.
  template <class Key, class... Values>
  void sort_segments(Pool& pool, int64_t count, int64_t segments, const int64_t* offsets, const Key* keys, Key* sorted, Values*... values) {
    const auto sort = [&](void* room, size_t& bytes) {
      if constexpr (sizeof...(Values) == 0) {
        return cub::DeviceSegmentedSort::SortKeys(room, bytes, keys, sorted, count, segments, offsets, offsets + 1, streams_[kRun]);
      } else {
        return cub::DeviceSegmentedSort::StableSortPairs(room, bytes, keys, sorted, values..., count, segments, offsets, offsets + 1,
                                                         streams_[kRun]);
      }
    };
    const Pool::Scope scope(pool);
    size_t bytes = 0;
    check(sort(nullptr, bytes));
    check(sort(pool.allocate(static_cast<std::ptrdiff_t>(bytes)), bytes));
  }

  // Adds to each lane's 256 counts the digits of its elements. A digit below zero is not counted.
  template <class Digit>
  void count_digits(uint32_t* counts, int64_t lanes, int64_t lane, Digit digit) {
    constexpr int64_t kStretch = 1 << 14;
    const int64_t stretches = (lane + kStretch - 1) / kStretch;
    count_digits_kernel<<<static_cast<unsigned>(lanes * stretches), 256, 0, streams_[kRun]>>>(counts, lane, kStretch, stretches, digit);
    check(cudaGetLastError());
  }

  // Sets count rows of a product, from one on, or adds to them. cuBLAS goes by columns, so it is given the transpose.
  void multiply(float* results, const float* rows, const float* columns, const outcore_product& p, int64_t from, int64_t count) {
    const Blas& blas = Blas::get();
    if (std::max({p.rows, p.columns, p.inner}) > INT32_MAX) throw Declined();
    if (!blas_) Blas::check(blas.create(&blas_));
    Blas::check(blas.set_stream(blas_, streams_[kRun]));
    Blas::check(blas.set_math_mode(blas_, Blas::kPedanticMath));
    const float one = 1, kept = p.fold == OUTCORE_ADD;
    const int m = static_cast<int>(count), n = static_cast<int>(p.columns), k = static_cast<int>(p.inner);
    Blas::check(blas.sgemm(blas_, p.columns_inner_first ? Blas::kPlain : Blas::kTransposed,
                           p.rows_inner_first ? Blas::kTransposed : Blas::kPlain, n, m, k, &one, columns, p.columns_inner_first ? n : k,
                           rows + (p.rows_inner_first ? from : from * k), p.rows_inner_first ? static_cast<int>(p.rows) : k, &kept, results, n));
  }

 private:
  int card_ = 0;
  cudaStream_t streams_[3] = {};
  cudaEvent_t events_[3][2] = {};
  void *memory_ = nullptr, *blas_ = nullptr;
};

#endif
