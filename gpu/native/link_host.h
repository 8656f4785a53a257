// What stands in for a card in the host build. link_cuda.h says what each function does.
#ifndef OUTCORE_LINK_H
#define OUTCORE_LINK_H

#include <thrust/system/cpp/execution_policy.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <numeric>
#include <stdexcept>
#include <string>

#include "outcore_gpu.h"
#include "pool.h"

#define BOTH

inline int64_t setting(const char* name, int64_t otherwise) {
  const char* text = std::getenv(name);
  return text && *text ? std::atoll(text) : otherwise;
}

constexpr int64_t kHostCardBytes = int64_t{4} << 30;

inline std::string describe(int card, int32_t* cards, int64_t* total_bytes) {
  *cards = static_cast<int32_t>(setting("OUTCORE_GPU_HOST_CARDS", 1));
  if (card < 0 || card >= *cards) throw std::runtime_error("invalid device ordinal");
  *total_bytes = kHostCardBytes;
  return "host build";
}

inline int64_t free_bytes_of(int) { return kHostCardBytes; }

// For tests, every download of at least OUTCORE_GPU_HOST_CORRUPT bytes has a wrong bit.
class Link {
 public:
  enum Stream { kUp, kRun, kDown };

  void open(int, Pool&) { corrupt_from_ = setting("OUTCORE_GPU_HOST_CORRUPT", 0); }
  void enter() {}
  void leave() {}
  void mark(Stream, int) {}
  void wait(Stream, Stream, int) {}

  void pin(void* memory, int64_t bytes) {
    const std::lock_guard<std::mutex> lock(pins_mutex_);
    if (overlap(memory, bytes) > 0) throw std::runtime_error("memory is pinned twice");
    pins_[static_cast<const char*>(memory)] = bytes;
  }

  void unpin(void* memory) {
    const std::lock_guard<std::mutex> lock(pins_mutex_);
    if (pins_.erase(static_cast<const char*>(memory)) == 0) throw std::runtime_error("that memory is not pinned");
  }

  void upload(Stream, void* device, const void* host, int64_t bytes) {
    if (may_move(host, bytes)) std::memcpy(device, host, static_cast<size_t>(bytes));
  }

  void download(Stream, void* host, const void* device, int64_t bytes) {
    if (may_move(host, bytes)) std::memcpy(host, device, static_cast<size_t>(bytes));
    if (corrupt_from_ > 0 && bytes >= corrupt_from_) static_cast<char*>(host)[bytes - 1] ^= 0x40;
  }

  auto policy(Pool& pool) { return thrust::cpp::par(pool); }

  template <class Key>
  void sort_segments(Pool& pool, int64_t count, int64_t segments, const int64_t* offsets, const Key* keys, Key* sorted) {
    const Pool::Scope scope(pool);
    pool.allocate(count * sizeof(Key));  // as CUB does
    std::copy_n(keys, count, sorted);
    for (int64_t i = 0; i < segments; i++) std::sort(sorted + offsets[i], sorted + offsets[i + 1]);
  }

  template <class Key, class Value>
  void sort_segments(Pool& pool, int64_t count, int64_t segments, const int64_t* offsets, const Key* keys, Key* sorted,
                     const Value* values, Value* moved) {
    const Pool::Scope scope(pool);
    auto* order = reinterpret_cast<int64_t*>(pool.allocate(count * (sizeof(Key) + sizeof(Value))));
    std::iota(order, order + count, 0);
    for (int64_t i = 0; i < segments; i++) {
      std::stable_sort(order + offsets[i], order + offsets[i + 1], [keys](int64_t a, int64_t b) { return keys[a] < keys[b]; });
    }
    for (int64_t i = 0; i < count; i++) sorted[i] = keys[order[i]], moved[i] = values[order[i]];
  }

  template <class Digit>
  void count_digits(uint32_t* counts, int64_t lanes, int64_t lane, Digit digit) {
    for (int64_t i = 0; i < lanes * lane; i++) {
      if (const int d = digit(i / lane, i); d >= 0) counts[i / lane * 256 + d]++;
    }
  }

  void multiply(float* results, const float* rows, const float* columns, const outcore_product& p, int64_t from, int64_t count) {
    for (int64_t i = from; i < from + count; i++) {
      for (int64_t j = 0; j < p.columns; j++, results++) {
        float sum = 0;
        for (int64_t t = 0; t < p.inner; t++) {
          sum += rows[p.rows_inner_first ? t * p.rows + i : i * p.inner + t] *
                 columns[p.columns_inner_first ? t * p.columns + j : j * p.inner + t];
        }
        *results = p.fold == OUTCORE_ADD ? *results + sum : sum;
      }
    }
  }

 private:
  // Returns the most bytes that a stretch shares with one that is pinned.
  static int64_t overlap(const void* memory, int64_t bytes) {
    const char* from = static_cast<const char*>(memory);
    int64_t most = 0;
    for (const auto& [start, length] : pins_) most = std::max<int64_t>(most, std::min(from + bytes, start + length) - std::max(from, start));
    return most;
  }

  // A card refuses a transfer that lies partly in pinned memory.
  static bool may_move(const void* host, int64_t bytes) {
    const std::lock_guard<std::mutex> lock(pins_mutex_);
    if (const int64_t pinned = overlap(host, bytes); pinned > 0 && pinned < bytes) throw std::runtime_error("a transfer is partly pinned");
    return bytes > 0;
  }

  static inline std::mutex pins_mutex_;
  static inline std::map<const char*, int64_t> pins_;
  int64_t corrupt_from_ = 0;
};

#endif
