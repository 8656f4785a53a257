// The first k of each lane, by a radix selection: a pass for each byte finds the lane's kth key, and one more keeps the
// elements before that, with the earliest of its ties.
#ifndef OUTCORE_SELECT_H
#define OUTCORE_SELECT_H

#include <thrust/fill.h>
#include <thrust/transform_scan.h>

#include "sort.h"

namespace kernels {

// Lanes shorter than this are sorted whole, as their counts would be larger than they are.
constexpr int64_t kLeastSelected = 1024;

// The bytes that selecting takes for each lane.
inline int64_t select_work(int64_t lane, int64_t k) {
  return lane < kLeastSelected ? 16 * lane + sort_work(lane, 16) : 9 * lane + 2048 + sort_work(k, 16);
}

// Encode is Codec.Encode for the form Pairs.
template <class T>
struct Encode {
  const T* elements;
  int64_t lane, first;
  outcore_codec codec;

  BOTH int64_t key(int64_t i) const {
    const T flipped = static_cast<T>(elements[i] ^ static_cast<T>(codec.flip));
    const uint64_t negated = static_cast<uint64_t>(flipped < 0 ? flipped ^ codec.negate : flipped);
    return static_cast<T>(negated + static_cast<uint64_t>(codec.shift));
  }

  BOTH bool is_low_zero(int64_t key) const { return key == codec.low_zero && key < 0; }

  // Returns a key of T's bits that orders as the pairs do, but for their positions.
  BOTH uint64_t rank(int64_t i) const {
    const int64_t own = key(i), joined = own > codec.last ? codec.last + 1 : own + is_low_zero(own);
    return static_cast<uint64_t>(joined) + (uint64_t{1} << (8 * sizeof(T) - 1));
  }

  BOTH Pair operator()(int64_t i) const {
    const int64_t own = key(i), position = first + i % lane;
    if (own > codec.last) return {codec.last + 1 + position, static_cast<uint64_t>(own)};
    return {own + is_low_zero(own), static_cast<uint64_t>(position) << 1 | is_low_zero(own)};
  }
};

// Threshold is the leading bytes of a lane's kth rank, and how many of the elements that have them are kept.
struct Threshold {
  uint64_t prefix;
  int64_t ties;
};

template <class T>
struct NextDigit {
  Encode<T> encode;
  const Threshold* thresholds;
  int shift;

  BOTH int operator()(int64_t lane, int64_t i) const {
    const uint64_t leading = encode.rank(i) >> shift;
    return leading >> 8 == thresholds[lane].prefix ? static_cast<int>(leading & 255) : -1;
  }
};

// Refine adds a byte to a lane's threshold, and clears its counts.
struct Refine {
  Threshold* thresholds;
  uint32_t* counts;

  BOTH void operator()(int64_t lane) const {
    Threshold& t = thresholds[lane];
    uint32_t* own = counts + 256 * lane;
    uint64_t digit = 0;
    for (; digit < 255 && own[digit] < t.ties; digit++) t.ties -= own[digit];
    t.prefix = t.prefix << 8 | digit;
    for (int i = 0; i < 256; i++) own[i] = 0;
  }
};

// Tally counts an element before the threshold in its high half, and a tie in its low one.
template <class T>
struct Tally {
  Encode<T> encode;
  const Threshold* thresholds;

  BOTH uint64_t operator()(int64_t i) const {
    const uint64_t rank = encode.rank(i), kth = thresholds[i / encode.lane].prefix;
    return rank < kth ? uint64_t{1} << 32 : rank == kth;
  }
};

template <class T>
struct Keep {
  Tally<T> tally;
  const uint64_t* tallies;  // of all earlier elements
  Pair* kept;
  int64_t k;

  BOTH void operator()(int64_t i) const {
    const uint64_t own = tally(i);
    if (own == 0) return;
    const int64_t lane = i / tally.encode.lane;
    const uint64_t earlier = tallies[i] - tallies[lane * tally.encode.lane];
    const int64_t before = static_cast<int64_t>(earlier >> 32), ties = static_cast<uint32_t>(earlier);
    if (own > 1) {
      kept[lane * k + before] = tally.encode(i);
    } else if (ties < tally.thresholds[lane].ties) {
      kept[lane * k + k - 1 - ties] = tally.encode(i);
    }
  }
};

struct Heads {
  const Pair* pairs;
  int64_t lane, k;
  BOTH Pair operator()(int64_t i) const { return pairs[i / k * lane + i % k]; }
};

template <class T>
void select(Session& s, Pair* kept, Encode<T> encode, int64_t lanes, int64_t k) {
  const Pool::Scope scope(s.pool);
  const int64_t lane = encode.lane, count = lanes * lane;
  if (count > UINT32_MAX) throw Declined();
  if (lane < kLeastSelected) {
    Pair* all = s.take<Pair>(count);
    thrust::tabulate(s.policy(), all, all + count, encode);
    sort_lanes(s, all, lanes, lane);
    thrust::tabulate(s.policy(), kept, kept + lanes * k, Heads{all, lane, k});
    return;
  }
  Threshold* thresholds = s.take<Threshold>(lanes);
  uint32_t* counts = s.take<uint32_t>(256 * lanes);
  uint64_t* tallies = s.take<uint64_t>(count);
  thrust::fill_n(s.policy(), thresholds, lanes, Threshold{0, k});
  thrust::fill_n(s.policy(), counts, 256 * lanes, 0u);
  for (int shift = 8 * sizeof(T) - 8; shift >= 0; shift -= 8) {
    s.link.count_digits(counts, lanes, lane, NextDigit<T>{encode, thresholds, shift});
    thrust::for_each_n(s.policy(), Index(0), lanes, Refine{thresholds, counts});
  }
  const Tally<T> tally{encode, thresholds};
  thrust::transform_exclusive_scan(s.policy(), Index(0), Index(count), tallies, tally, uint64_t{0}, ::cuda::std::plus<uint64_t>());
  thrust::for_each_n(s.policy(), Index(0), count, Keep<T>{tally, tallies, kept, k});
  sort_lanes(s, kept, lanes, k);
}

}  // namespace kernels

#endif
