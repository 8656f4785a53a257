// A session: a pool of a card's memory, and the link to that card.
#ifndef OUTCORE_SESSION_H
#define OUTCORE_SESSION_H

#include <thrust/execution_policy.h>

#ifdef __CUDACC__
#include "link_cuda.h"
#else
#include "link_host.h"
#endif

struct Session {
  Pool pool;
  Link link;
  char* held = nullptr;  // the lane that it holds, if it does

  auto policy() { return link.policy(pool); }

  template <class T>
  T* take(int64_t count) {
    return reinterpret_cast<T*>(pool.allocate(count * static_cast<int64_t>(sizeof(T))));
  }

  // These two are in order with the kernels.
  template <class T>
  T* upload(const void* host, int64_t count) {
    T* device = take<T>(count);
    link.upload(Link::kRun, device, host, count * static_cast<int64_t>(sizeof(T)));
    return device;
  }

  template <class T>
  void download(void* host, const T* device, int64_t count) {
    link.download(Link::kRun, host, device, count * static_cast<int64_t>(sizeof(T)));
  }

  // Lanes are the host's side of a pipeline: the bytes of each lane that go up and that come down, and those that a kernel
  // needs for one besides. With no bytes of results, the input is changed in place and comes down.
  struct Lanes {
    int64_t count;
    const void* input;
    int64_t input_bytes;
    void* results;
    int64_t result_bytes, work_bytes;
  };

  // Calls kernel(from, count, input, results) for batches of lanes, and overlaps it with the transfers of their neighbours.
  template <class Kernel>
  void pipeline(const Lanes& lanes, Kernel kernel) {
    constexpr int64_t kLeastBytes = 4 << 20, kMostBytes = 1 << 30, kBatches = 8, kSlack = 64 << 10;
    const int64_t moved = lanes.input_bytes + lanes.result_bytes, each = 2 * moved + lanes.work_bytes;
    const int64_t fitting = std::min(pool.free() - kSlack, kMostBytes) / each;
    const int64_t step = std::clamp<int64_t>(std::min(std::max(lanes.count / kBatches, kLeastBytes / moved), fitting), 1, lanes.count);
    const int64_t down = lanes.result_bytes ? lanes.result_bytes : lanes.input_bytes;
    char *inputs[2] = {}, *results[2] = {};
    for (int turn = 0; turn < (step < lanes.count ? 2 : 1); turn++) {
      inputs[turn] = take<char>(step * lanes.input_bytes);
      results[turn] = lanes.result_bytes ? take<char>(step * lanes.result_bytes) : inputs[turn];
    }
    const auto count_at = [&](int64_t from) { return std::min(step, lanes.count - from); };
    const auto send = [&](int64_t from, int turn) {
      if (from >= 2 * step) link.wait(Link::kUp, Link::kDown, turn);
      link.upload(Link::kUp, inputs[turn], static_cast<const char*>(lanes.input) + from * lanes.input_bytes, count_at(from) * lanes.input_bytes);
      link.mark(Link::kUp, turn);
    };
    send(0, 0);
    for (int64_t from = 0; from < lanes.count; from += step) {
      const int turn = static_cast<int>(from / step % 2);
      if (from + step < lanes.count) send(from + step, 1 - turn);  // first, as a kernel may make the host wait
      link.wait(Link::kRun, Link::kUp, turn);
      const Pool::Scope scope(pool);
      kernel(from, count_at(from), inputs[turn], results[turn]);
      link.mark(Link::kRun, turn);
      link.wait(Link::kDown, Link::kRun, turn);
      link.download(Link::kDown, static_cast<char*>(lanes.results) + from * down, results[turn], count_at(from) * down);
      link.mark(Link::kDown, turn);
    }
  }
};

#endif
