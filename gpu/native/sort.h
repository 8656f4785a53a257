// Sorts and partitions of words, which give the same bits as those of the Go package kernel.
#ifndef OUTCORE_SORT_H
#define OUTCORE_SORT_H

#include <thrust/binary_search.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>
#include <thrust/transform.h>

#include <cuda/std/functional>
#include <type_traits>

#include "session.h"

namespace kernels {

using Index = thrust::counting_iterator<int64_t>;

struct alignas(16) Pair {
  int64_t hi;
  uint64_t lo;
  BOTH bool operator<(const Pair& other) const { return hi < other.hi || (hi == other.hi && lo < other.lo); }
};

constexpr uint64_t kSign = uint64_t{1} << 63;

// A segmented sort gives each lane to one block of threads at most, so a longer one is sorted on its own.
constexpr int64_t kLongLane = 1 << 18;

// The bytes that sorting takes for each lane, besides the lane itself.
inline int64_t sort_work(int64_t lane, int64_t width) { return 3 * lane * width + 32; }

struct Multiples {
  int64_t step;
  BOTH int64_t operator()(int64_t i) const { return i * step; }
};

// Integers are sorted as unsigned ones, because the host's radix sort in CCCL 3.0 puts a negative int last.
struct FlipSign {
  template <class Bits>
  BOTH Bits operator()(Bits bits) const {
    return bits ^ Bits{1} << (8 * sizeof(Bits) - 1);
  }
};

struct SplitPairs {
  const Pair* pairs;
  uint64_t *hi, *lo;
  BOTH void operator()(int64_t i) const { hi[i] = static_cast<uint64_t>(pairs[i].hi) ^ kSign, lo[i] = pairs[i].lo; }
};

struct JoinPairs {
  const uint64_t *hi, *lo;
  BOTH Pair operator()(int64_t i) const { return {static_cast<int64_t>(hi[i] ^ kSign), lo[i]}; }
};

template <class Word>
void sort_lane(Session& s, Word* words, int64_t count) {
  if constexpr (std::is_integral_v<Word>) {
    auto* bits = reinterpret_cast<std::make_unsigned_t<Word>*>(words);
    thrust::transform(s.policy(), bits, bits + count, bits, FlipSign{});
    thrust::sort(s.policy(), bits, bits + count);
    thrust::transform(s.policy(), bits, bits + count, bits, FlipSign{});
  } else {
    thrust::sort(s.policy(), words, words + count);
  }
}

template <class Word>
void sort_lanes(Session& s, Word* words, int64_t lanes, int64_t lane) {
  if (lanes == 1 || lane >= kLongLane) {
    for (int64_t i = 0; i < lanes; i++) sort_lane(s, words + i * lane, lane);
    return;
  }
  const Pool::Scope scope(s.pool);
  const int64_t count = lanes * lane;
  int64_t* offsets = s.take<int64_t>(lanes + 1);
  thrust::tabulate(s.policy(), offsets, offsets + lanes + 1, Multiples{lane});
  if constexpr (std::is_integral_v<Word>) {
    using Bits = std::make_unsigned_t<Word>;
    Bits *bits = reinterpret_cast<Bits*>(words), *sorted = s.take<Bits>(count);
    thrust::transform(s.policy(), bits, bits + count, bits, FlipSign{});
    s.link.sort_segments(s.pool, count, lanes, offsets, bits, sorted);
    thrust::transform(s.policy(), sorted, sorted + count, bits, FlipSign{});
  } else {  // by the low halves into the pairs' own memory, and then stably by the high ones
    uint64_t *hi = s.take<uint64_t>(count), *lo = s.take<uint64_t>(count);
    uint64_t *other_hi = reinterpret_cast<uint64_t*>(words), *other_lo = other_hi + count;
    thrust::for_each_n(s.policy(), Index(0), count, SplitPairs{words, hi, lo});
    s.link.sort_segments(s.pool, count, lanes, offsets, lo, other_lo, hi, other_hi);
    s.link.sort_segments(s.pool, count, lanes, offsets, other_hi, hi, other_lo, lo);
    thrust::tabulate(s.policy(), words, words + count, JoinPairs{hi, lo});
  }
}

template <class Word>
void partition(Session& s, void* host, int64_t count, const void* host_splitters, int64_t splitter_count, int64_t* host_starts) {
  Word* words = s.upload<Word>(host, count);
  const Word* splitters = s.upload<Word>(host_splitters, splitter_count);
  int32_t* buckets = s.take<int32_t>(count);
  int64_t* starts = s.take<int64_t>(splitter_count + 2);
  thrust::upper_bound(s.policy(), splitters, splitters + splitter_count, words, words + count, buckets);
  thrust::stable_sort_by_key(s.policy(), buckets, buckets + count, words);
  const thrust::counting_iterator<int32_t> numbers(0);
  thrust::lower_bound(s.policy(), buckets, buckets + count, numbers, numbers + (splitter_count + 2), starts);
  s.download(host, words, count);
  s.download(host_starts, starts, splitter_count + 2);
}

// Hash is the Go package cuda's hash of a word.
struct Hash {
  BOTH uint64_t operator()(int64_t word) const {
    const uint64_t product = static_cast<uint64_t>(word) * 0x9e3779b97f4a7c15u;
    return product ^ product >> 29;
  }
  BOTH uint64_t operator()(const Pair& pair) const { return (*this)(static_cast<int64_t>((*this)(pair.hi) + pair.lo)); }
};

}  // namespace kernels

#endif
