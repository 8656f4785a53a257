// A session's memory and transfers: on a card with nvcc, and in plain memory with a host compiler.
#ifndef OUTCORE_SESSION_H
#define OUTCORE_SESSION_H

#include <thrust/execution_policy.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef __CUDACC__
#include <cuda_runtime.h>
#include <thrust/system/cuda/execution_policy.h>
#define BOTH __host__ __device__
#else
#include <thrust/system/cpp/execution_policy.h>
#define BOTH
#endif

struct NoRoom : std::bad_alloc {};

// Pool hands out a fixed amount of device memory as a stack, and takes it all back after each call. Thrust takes its
// temporary storage from it too, so a session never holds more than it was opened with. Work on one stream runs in
// order, so memory can be used again as soon as it is given back.
class Pool {
 public:
  using value_type = char;

  char* allocate(std::ptrdiff_t bytes) {
    const int64_t start = blocks_.empty() ? 0 : blocks_.back().end, end = start + ((bytes + 256) & ~int64_t{255});
    if (end > size_) throw NoRoom();
#ifdef __CUDACC__
    blocks_.push_back({base + start, end, true, nullptr});
#else
    // Separate allocations let AddressSanitizer see a kernel that strays.
    auto own = std::make_unique<char[]>(bytes);
    blocks_.push_back({own.get(), end, true, std::move(own)});
#endif
    return blocks_.back().memory;
  }

  void deallocate(char* memory, size_t) {
    for (Block& block : blocks_) block.used = block.used && block.memory != memory;
    while (!blocks_.empty() && !blocks_.back().used) blocks_.pop_back();
  }

  void reset(int64_t size) {
    size_ = size;
    blocks_.clear();
  }

  char* base = nullptr;

 private:
  struct Block {
    char* memory;
    int64_t end;
    bool used;
    std::unique_ptr<char[]> own;
  };

  int64_t size_ = 0;
  std::vector<Block> blocks_;
};

#ifdef __CUDACC__

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

inline std::string describe(int card, int64_t* free_bytes) {
  cudaDeviceProp properties;
  size_t available = 0, total = 0;
  check(cudaGetDeviceProperties(&properties, card));
  check(cudaSetDevice(card));
  check(cudaMemGetInfo(&available, &total));
  *free_bytes = static_cast<int64_t>(available);
  return properties.name;
}

// Link moves data through two pinned buffers: the host fills or empties one while the card works on the other. Each
// session has its own stream, so one task's transfers also overlap the others' kernels.
class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;

  void open(int card, int64_t pool_bytes, Pool& pool) {
    card_ = card;
    enter();
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    check(cudaMalloc(&memory_, static_cast<size_t>(pool_bytes)));
    pool.base = static_cast<char*>(memory_);
    for (int i = 0; i < 2; i++) {
      check(cudaMallocHost(&pinned_[i], kStage));
      check(cudaEventCreateWithFlags(&moved_[i], cudaEventDisableTiming));
    }
  }

  ~Link() {
    cudaSetDevice(card_);
    for (int i = 0; i < 2; i++) {
      if (moved_[i]) cudaEventDestroy(moved_[i]);
      if (pinned_[i]) cudaFreeHost(pinned_[i]);
    }
    if (memory_) cudaFree(memory_);
    if (stream_) cudaStreamDestroy(stream_);
  }

  // The current card belongs to the thread, and Go may call from any.
  void enter() { check(cudaSetDevice(card_)); }

  auto policy(Pool& pool) { return thrust::cuda::par_nosync(pool).on(stream_); }

  void upload(void* device, const void* host, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += kStage) {
      const int i = turn(at);
      check(cudaEventSynchronize(moved_[i]));
      std::memcpy(pinned_[i], static_cast<const char*>(host) + at, piece(at, bytes));
      check(cudaMemcpyAsync(static_cast<char*>(device) + at, pinned_[i], piece(at, bytes), cudaMemcpyHostToDevice, stream_));
      check(cudaEventRecord(moved_[i], stream_));
    }
  }

  void download(void* host, const void* device, int64_t bytes) {
    check(cudaStreamSynchronize(stream_));
    for (int64_t at = 0; at < bytes + kStage; at += kStage) {
      if (at < bytes) {
        check(cudaMemcpyAsync(pinned_[turn(at)], static_cast<const char*>(device) + at, piece(at, bytes),
                              cudaMemcpyDeviceToHost, stream_));
        check(cudaEventRecord(moved_[turn(at)], stream_));
      }
      if (const int64_t before = at - kStage; before >= 0) {
        check(cudaEventSynchronize(moved_[turn(before)]));
        std::memcpy(static_cast<char*>(host) + before, pinned_[turn(before)], piece(before, bytes));
      }
    }
  }

 private:
  static constexpr int64_t kStage = 1 << 20;
  static int turn(int64_t at) { return static_cast<int>(at / kStage % 2); }
  static size_t piece(int64_t at, int64_t bytes) { return static_cast<size_t>(std::min(kStage, bytes - at)); }

  int card_ = 0;
  cudaStream_t stream_ = nullptr;
  void* memory_ = nullptr;
  void* pinned_[2] = {};
  cudaEvent_t moved_[2] = {};
};

#else

inline std::string describe(int card, int64_t* free_bytes) {
  if (card != 0) throw std::runtime_error("invalid device ordinal");
  *free_bytes = int64_t{1} << 30;
  return "host build";
}

// Link stands in for a card. For tests, the call whose number is in OUTCORE_GPU_HOST_FAULT faults.
class Link {
 public:
  void open(int, int64_t, Pool&) {
    if (const char* number = std::getenv("OUTCORE_GPU_HOST_FAULT")) calls_left_ = std::atoll(number);
  }

  void enter() {
    if (--calls_left_ == 0) throw std::runtime_error("a simulated fault");
  }

  auto policy(Pool& pool) { return thrust::cpp::par(pool); }

  void upload(void* device, const void* host, int64_t bytes) { download(device, host, bytes); }

  void download(void* host, const void* device, int64_t bytes) {
    if (bytes > 0) std::memcpy(host, device, static_cast<size_t>(bytes));
  }

 private:
  int64_t calls_left_ = 0;
};

#endif

struct Session {
  int64_t pool_bytes = 0;
  Pool pool;
  Link link;

  auto policy() { return link.policy(pool); }

  template <class T>
  T* take(int64_t count) {
    return reinterpret_cast<T*>(pool.allocate(count * static_cast<int64_t>(sizeof(T))));
  }

  template <class T>
  T* upload(const void* host, int64_t count) {
    T* device = take<T>(count);
    link.upload(device, host, count * static_cast<int64_t>(sizeof(T)));
    return device;
  }

  template <class T>
  void download(void* host, const T* device, int64_t count) {
    link.download(host, device, count * static_cast<int64_t>(sizeof(T)));
  }
};

#endif
