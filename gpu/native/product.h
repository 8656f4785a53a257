// Matrix products, and what is made of their rows before they leave the card.
#ifndef OUTCORE_PRODUCT_H
#define OUTCORE_PRODUCT_H

#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>

#include "select.h"

namespace kernels {

struct Folded {
  double value;
  int64_t position;
};

struct RowOf {
  int64_t columns;
  BOTH int64_t operator()(int64_t i) const { return i / columns; }
};

struct Unfolded {
  const float* products;
  int64_t columns, first;
  BOTH Folded operator()(int64_t i) const { return {products[i], first + i % columns}; }
};

// Fold adds, or keeps the first extreme. A NaN beats every number, except in the folds that leave NaNs out.
struct Fold {
  int64_t kind;

  BOTH Folded operator()(const Folded& a, const Folded& b) const {
    if (kind == OUTCORE_SUM) return {a.value + b.value, 0};
    const bool a_is_nan = a.value != a.value, b_is_nan = b.value != b.value;
    if (a_is_nan != b_is_nan) return a_is_nan == (kind == OUTCORE_MIN || kind == OUTCORE_MAX) ? a : b;
    if (a_is_nan || a.value == b.value) return a.position < b.position ? a : b;
    return (a.value < b.value) == (kind == OUTCORE_MIN || kind == OUTCORE_NAN_MIN) ? a : b;
  }
};

inline void multiply(Session& s, void* host_results, const void* host_rows, const void* host_columns, const outcore_product& p) {
  const float *rows = s.upload<float>(host_rows, p.rows * p.inner), *columns = s.upload<float>(host_columns, p.columns * p.inner);
  const int64_t row_bytes = 4 * p.columns;
  Session::Lanes lanes{p.rows, host_results, 0, host_results, row_bytes, 0};
  if (p.fold == OUTCORE_ADD) {
    lanes.input_bytes = row_bytes, lanes.result_bytes = 0;
  } else if (p.fold == OUTCORE_BEST) {
    lanes.result_bytes = 16 * p.k, lanes.work_bytes = row_bytes + select_work(p.columns, p.k);
  } else if (p.fold != OUTCORE_KEEP) {
    lanes.result_bytes = sizeof(Folded), lanes.work_bytes = row_bytes + row_bytes / 8;
  }
  s.pipeline(lanes, [&](int64_t from, int64_t count, char*, char* results) {
    const bool folds = p.fold != OUTCORE_KEEP && p.fold != OUTCORE_ADD;
    float* products = folds ? s.take<float>(count * p.columns) : reinterpret_cast<float*>(results);
    s.link.multiply(products, rows, columns, p, from, count);
    if (p.fold == OUTCORE_BEST) {
      const Encode<int32_t> encode{reinterpret_cast<const int32_t*>(products), p.columns, p.first, p.codec};
      select(s, reinterpret_cast<Pair*>(results), encode, count, p.k);
    } else if (folds) {
      const auto keys = thrust::make_transform_iterator(Index(0), RowOf{p.columns});
      const auto values = thrust::make_transform_iterator(Index(0), Unfolded{products, p.columns, p.first});
      thrust::reduce_by_key(s.policy(), keys, keys + count * p.columns, values, thrust::make_discard_iterator(),
                            reinterpret_cast<Folded*>(results), ::cuda::std::equal_to<int64_t>(), Fold{p.fold});
    }
  });
}

}  // namespace kernels

#endif
