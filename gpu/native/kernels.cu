// Outcore's kernels, written once with Thrust. They give the same bits as those of the Go package kernel.
#include <thrust/binary_search.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/remove.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>

#include <cstdio>
#include <memory>
#include <type_traits>

#include "outcore_gpu.h"
#include "session.h"

namespace kernels {

struct alignas(16) Pair {
  int64_t hi;
  uint64_t lo;
  BOTH bool operator<(const Pair& other) const { return hi < other.hi || (hi == other.hi && lo < other.lo); }
};

struct LaneOf {
  int64_t lane;
  BOTH int64_t operator()(int64_t i) const { return i / lane; }
};

// Many lanes are sorted as one, and then put back in their lanes by a stable sort.
template <class Word>
void sort_plain(Session& s, Word* words, int64_t count, int64_t lane) {
  if (lane == count) {
    thrust::sort(s.policy(), words, words + count);
    return;
  }
  int64_t* lanes = s.take<int64_t>(count);
  thrust::tabulate(s.policy(), lanes, lanes + count, LaneOf{lane});
  thrust::stable_sort_by_key(s.policy(), words, words + count, lanes);
  thrust::stable_sort_by_key(s.policy(), lanes, lanes + count, words);
}

struct FlipSign {
  template <class Bits>
  BOTH void operator()(Bits& bits) const {
    bits ^= Bits{1} << (8 * sizeof(Bits) - 1);
  }
};

// Integers are sorted as unsigned ones, because the host's radix sort in CCCL 3.0 puts a negative int last.
template <class Word>
void sort_lanes(Session& s, Word* words, int64_t count, int64_t lane) {
  if constexpr (std::is_integral_v<Word>) {
    auto* bits = reinterpret_cast<std::make_unsigned_t<Word>*>(words);
    thrust::for_each(s.policy(), bits, bits + count, FlipSign{});
    sort_plain(s, bits, count, lane);
    thrust::for_each(s.policy(), bits, bits + count, FlipSign{});
  } else {
    sort_plain(s, words, count, lane);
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

// Encode is Codec.Encode for the form Pairs.
template <class T>
struct Encode {
  const T* elements;
  int64_t lane, first;
  outcore_codec codec;

  BOTH Pair operator()(int64_t i) const {
    const T flipped = static_cast<T>(elements[i] ^ static_cast<T>(codec.flip));
    const uint64_t negated = static_cast<uint64_t>(flipped < 0 ? flipped ^ codec.negate : flipped);
    const int64_t key = static_cast<T>(negated + static_cast<uint64_t>(codec.shift));
    const int64_t position = first + i % lane;
    if (key > codec.last) return {codec.last + 1 + position, static_cast<uint64_t>(key)};
    const bool low_zero = key == codec.low_zero && key < 0;
    return {key + low_zero, static_cast<uint64_t>(position) << 1 | low_zero};
  }
};

constexpr int64_t kSampleStep = 64;

struct Sample {
  const Pair* pairs;
  BOTH Pair operator()(int64_t i) const { return pairs[i * kSampleStep]; }
};

struct After {
  const Pair* bound;
  BOTH bool operator()(const Pair& pair) const { return *bound < pair; }
};

// Drops pairs that cannot be among a lane's first k, as they come after the first k of a sample. Returns how many stay.
int64_t narrow(Session& s, Pair* pairs, int64_t count, int64_t k) {
  const int64_t sampled = count / kSampleStep;
  if (sampled < 2 * k) return count;
  Pair* sample = s.take<Pair>(sampled);
  thrust::tabulate(s.policy(), sample, sample + sampled, Sample{pairs});
  thrust::sort(s.policy(), sample, sample + narrow(s, sample, sampled, k));
  return thrust::remove_if(s.policy(), pairs, pairs + count, After{sample + k - 1}) - pairs;
}

struct Heads {
  const Pair* pairs;
  int64_t lane, k;
  BOTH Pair operator()(int64_t i) const { return pairs[i / k * lane + i % k]; }
};

template <class T>
struct Gather {
  const T *src, *fills;
  const int64_t* offsets_end;
  int64_t rank, shape[OUTCORE_MAX_RANK];

  BOTH T operator()(int64_t i) const {
    const int64_t* table = offsets_end;
    int64_t sum = 0;
    for (int64_t axis = rank - 1; axis >= 0; i /= shape[axis--]) {
      table -= shape[axis];
      const int64_t offset = table[i % shape[axis]];
      if (offset < 0) return fills[-1 - offset];
      sum += offset;
    }
    return src[sum];
  }
};

// of_size calls a generic function with a value of the one of some types that has a size.
template <class... Types, class Function>
void of_size(int64_t size, Function function) {
  if (!((size == static_cast<int64_t>(sizeof(Types)) && (function(Types{}), true)) || ...)) {
    throw std::invalid_argument("no kernel takes elements of this size");
  }
}

// guarded keeps every exception from reaching Go.
template <class Function>
int32_t guarded(char* text, Function function) {
  try {
    function();
    return OUTCORE_DONE;
  } catch (const std::bad_alloc&) {
    return OUTCORE_NO_ROOM;
  } catch (const std::exception& error) {
    std::snprintf(text, OUTCORE_TEXT, "%s", error.what());
    return OUTCORE_FAULT;
  }
}

template <class... Types, class Function>
int32_t run(void* session, int64_t size, char* text, Function function) {
  return guarded(text, [&] {
    Session& s = *static_cast<Session*>(session);
    s.link.enter();
    s.pool.reset(s.pool_bytes);
    of_size<Types...>(size, [&](auto type) { function(s, type); });
  });
}

}  // namespace kernels

using namespace kernels;

int32_t outcore_abi(void) { return OUTCORE_ABI; }

int32_t outcore_is_host(void) { return THRUST_DEVICE_SYSTEM != THRUST_DEVICE_SYSTEM_CUDA; }

int32_t outcore_describe(int32_t card, int64_t* free_bytes, char* text) {
  return guarded(text, [&] { std::snprintf(text, OUTCORE_TEXT, "%s", describe(card, free_bytes).c_str()); });
}

int32_t outcore_open(int32_t card, int64_t pool_bytes, void** session, char* text) {
  return guarded(text, [&] {
    auto s = std::make_unique<Session>();
    s->pool_bytes = pool_bytes;
    s->link.open(card, pool_bytes, s->pool);
    *session = s.release();
  });
}

void outcore_close(void* session) { delete static_cast<Session*>(session); }

int32_t outcore_sort(void* session, void* words, int64_t count, int64_t width, int64_t lane, char* text) {
  return run<int32_t, int64_t, Pair>(session, width, text, [&](Session& s, auto word) {
    auto* device = s.upload<decltype(word)>(words, count);
    sort_lanes(s, device, count, lane);
    s.download(words, device, count);
  });
}

int32_t outcore_partition(void* session, void* words, int64_t count, int64_t width, const void* splitters,
                          int64_t splitter_count, int64_t* starts, char* text) {
  return run<int32_t, int64_t, Pair>(session, width, text, [&](Session& s, auto word) {
    partition<decltype(word)>(s, words, count, splitters, splitter_count, starts);
  });
}

int32_t outcore_topk(void* session, void* pairs, const void* elements, int64_t count, int64_t size, int64_t lane,
                     int64_t first, int64_t k, const outcore_codec* codec, char* text) {
  return run<int8_t, int16_t, int32_t, int64_t>(session, size, text, [&](Session& s, auto element) {
    using T = decltype(element);
    const int64_t kept = count / lane * k;
    Pair *all = s.take<Pair>(count), *heads = s.take<Pair>(kept);
    const T* device = s.upload<T>(elements, count);
    thrust::tabulate(s.policy(), all, all + count, Encode<T>{device, lane, first, *codec});
    if (count == lane && k > 0) count = lane = narrow(s, all, count, k);
    sort_lanes(s, all, count, lane);
    thrust::tabulate(s.policy(), heads, heads + kept, Heads{all, lane, k});
    s.download(pairs, heads, kept);
  });
}

int32_t outcore_gather(void* session, void* dst, const void* src, int64_t src_count, int64_t size, int64_t rank,
                       const int64_t* shape, const int64_t* offsets, const void* fills, char* text) {
  return run<int8_t, int16_t, int32_t, int64_t, Pair>(session, size, text, [&](Session& s, auto element) {
    using T = decltype(element);
    if (rank > OUTCORE_MAX_RANK) throw NoRoom();
    Gather<T> gather{s.upload<T>(src, src_count), s.upload<T>(fills, 2), nullptr, rank, {}};
    int64_t count = 1, entries = 0;
    for (int64_t axis = 0; axis < rank; axis++) {
      gather.shape[axis] = shape[axis];
      count *= shape[axis];
      entries += shape[axis];
    }
    gather.offsets_end = s.upload<int64_t>(offsets, entries) + entries;
    T* result = s.take<T>(count);
    thrust::tabulate(s.policy(), result, result + count, gather);
    s.download(dst, result, count);
  });
}
