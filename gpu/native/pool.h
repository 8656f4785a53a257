// A session's memory on its card.
#ifndef OUTCORE_POOL_H
#define OUTCORE_POOL_H

#include <cstdint>
#include <memory>
#include <new>
#include <vector>

struct Declined : std::bad_alloc {};

// Pool hands out a fixed amount of device memory as a stack. Thrust takes its temporary storage from it too, so a session
// never holds more than it was opened with. Kernels run in order, so their memory can be used again once it is given back.
class Pool {
 public:
  using value_type = char;

  char* allocate(std::ptrdiff_t bytes) {
    const int64_t start = size - free(), end = start + ((bytes + 256) & ~int64_t{255});
    if (end > size) throw Declined();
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

  int64_t free() const { return size - (blocks_.empty() ? 0 : blocks_.back().end); }

  // Scope gives back, at its end, all that has been taken since its start.
  class Scope {
   public:
    explicit Scope(Pool& pool) : pool_(pool), mark_(pool.blocks_.size()) {}
    Scope(const Scope&) = delete;
    ~Scope() {
      while (pool_.blocks_.size() > mark_) pool_.blocks_.pop_back();
    }

   private:
    Pool& pool_;
    size_t mark_;
  };

  char* base = nullptr;
  int64_t size = 0;

 private:
  struct Block {
    char* memory;
    int64_t end;
    bool used;
    std::unique_ptr<char[]> own;
  };

  std::vector<Block> blocks_;
};

#endif
