// The library's entry points. The kernels are written once, with Thrust, for a card and for the host.
#include <thrust/transform_reduce.h>

#include <cstdio>
#include <exception>

#include "outcore_gpu.h"
#include "product.h"

namespace kernels {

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
    return OUTCORE_DECLINED;
  } catch (const std::exception& error) {
    std::snprintf(text, OUTCORE_TEXT, "%s", error.what());
    return OUTCORE_FAULT;
  }
}

// in_session returns only when all that a function has started is over, even if it throws.
template <class Function>
int32_t in_session(void* session, char* text, Function function) {
  return guarded(text, [&] {
    Session& s = *static_cast<Session*>(session);
    std::exception_ptr failure;
    s.link.enter();
    try {
      function(s);
    } catch (...) {
      failure = std::current_exception();
    }
    s.link.leave();
    if (failure) std::rethrow_exception(failure);
  });
}

template <class... Types, class Function>
int32_t run(void* session, int64_t size, char* text, Function function) {
  return in_session(session, text, [&](Session& s) {
    const Pool::Scope scope(s.pool);
    of_size<Types...>(size, [&](auto type) { function(s, type); });
  });
}

}  // namespace kernels

using namespace kernels;

int32_t outcore_abi(void) { return OUTCORE_ABI; }

int32_t outcore_is_host(void) { return THRUST_DEVICE_SYSTEM != THRUST_DEVICE_SYSTEM_CUDA; }

int32_t outcore_describe(int32_t card, int32_t* cards, int64_t* total_bytes, char* text) {
  return guarded(text, [&] { std::snprintf(text, OUTCORE_TEXT, "%s", describe(card, cards, total_bytes).c_str()); });
}

int32_t outcore_free_bytes(int32_t card, int64_t* free_bytes, char* text) {
  return guarded(text, [&] { *free_bytes = free_bytes_of(card); });
}

int32_t outcore_open(int32_t card, int64_t pool_bytes, void** session, char* text) {
  return guarded(text, [&] {
    auto s = std::make_unique<Session>();
    s->pool.size = pool_bytes;
    s->link.open(card, s->pool);
    *session = s.release();
  });
}

void outcore_close(void* session) { delete static_cast<Session*>(session); }

int32_t outcore_pin(void* session, void* memory, int64_t bytes, char* text) {
  return in_session(session, text, [&](Session& s) { s.link.pin(memory, bytes); });
}

int32_t outcore_unpin(void* session, void* memory, char* text) {
  return in_session(session, text, [&](Session& s) { s.link.unpin(memory); });
}

int32_t outcore_sort(void* session, void* words, int64_t count, int64_t width, int64_t lane, char* text) {
  return run<int32_t, int64_t, Pair>(session, width, text, [&](Session& s, auto word) {
    s.pipeline({count / lane, words, lane * width, words, 0, sort_work(lane, width)}, [&](int64_t, int64_t lanes, char* batch, char*) {
      sort_lanes(s, reinterpret_cast<decltype(word)*>(batch), lanes, lane);
    });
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
    s.pipeline({count / lane, elements, lane * size, pairs, 16 * k, select_work(lane, k)}, [&](int64_t, int64_t lanes, char* batch, char* kept) {
      select(s, reinterpret_cast<Pair*>(kept), Encode<T>{reinterpret_cast<const T*>(batch), lane, first, *codec}, lanes, k);
    });
  });
}

int32_t outcore_gather(void* session, void* dst, const void* src, int64_t src_count, int64_t size, int64_t rank,
                       const int64_t* shape, const int64_t* offsets, const void* fills, char* text) {
  return run<int8_t, int16_t, int32_t, int64_t, Pair>(session, size, text, [&](Session& s, auto element) {
    using T = decltype(element);
    if (rank > OUTCORE_MAX_RANK) throw Declined();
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

int32_t outcore_multiply(void* session, void* results, const void* rows, const void* columns, const outcore_product* product, char* text) {
  return run<float>(session, sizeof(float), text, [&](Session& s, float) { multiply(s, results, rows, columns, *product); });
}

int32_t outcore_hold(void* session, int64_t bytes, char* text) {
  return in_session(session, text, [&](Session& s) { s.held = s.take<char>(bytes); });
}

int32_t outcore_put(void* session, int64_t offset, const void* words, int64_t bytes, char* text) {
  return in_session(session, text, [&](Session& s) { s.link.upload(Link::kRun, s.held + offset, words, bytes); });
}

int32_t outcore_sort_held(void* session, int64_t count, int64_t width, uint64_t* checksum, char* text) {
  return run<int32_t, int64_t, Pair>(session, width, text, [&](Session& s, auto word) {
    auto* words = reinterpret_cast<decltype(word)*>(s.held);
    sort_lane(s, words, count);
    *checksum = thrust::transform_reduce(s.policy(), words, words + count, Hash{}, uint64_t{0}, ::cuda::std::plus<uint64_t>());
  });
}

int32_t outcore_get(void* session, int64_t offset, void* words, int64_t bytes, char* text) {
  return in_session(session, text, [&](Session& s) { s.download(words, s.held + offset, bytes); });
}
