/* The C interface of outcore's GPU library. Every pointer is to host memory, and no transfer outlasts its call.
 *
 * A session has its own streams and pool, and is used by one thread at a time, which may change between calls. */
#ifndef OUTCORE_GPU_H
#define OUTCORE_GPU_H

#include <stdint.h>

#define OUTCORE_API extern "C" __attribute__((visibility("default")))

enum { OUTCORE_ABI = 2, OUTCORE_MAX_RANK = 32, OUTCORE_TEXT = 256 };

/* What a call returns. One that is declined lacks room, or cuBLAS. After a fault the session is of no more use. */
enum { OUTCORE_DONE = 0, OUTCORE_DECLINED = 1, OUTCORE_FAULT = 2 };

/* How elements become keys: the fields of kernel.Codec. */
struct outcore_codec {
  int64_t flip, negate, shift, last, low_zero;
};

OUTCORE_API int32_t outcore_abi(void);
OUTCORE_API int32_t outcore_is_host(void);

/* Every text is OUTCORE_TEXT bytes, and gets the reason for a fault. Describe otherwise puts the card's name there. It
 * takes none of the card's memory. */
OUTCORE_API int32_t outcore_describe(int32_t card, int32_t* cards, int64_t* total_bytes, char* text);
OUTCORE_API int32_t outcore_free_bytes(int32_t card, int64_t* free_bytes, char* text);
OUTCORE_API int32_t outcore_open(int32_t card, int64_t pool_bytes, void** session, char* text);
OUTCORE_API void outcore_close(void* session);

/* Pins whole pages for all cards. No transfer may then lie partly inside them. */
OUTCORE_API int32_t outcore_pin(void* session, void* memory, int64_t bytes, char* text);
OUTCORE_API int32_t outcore_unpin(void* session, void* memory, char* text);

/* Sorts each run of lane words of 4, 8 or 16 bytes. If it is declined, some lanes may be sorted. */
OUTCORE_API int32_t outcore_sort(void* session, void* words, int64_t count, int64_t width, int64_t lane, char* text);

/* Gathers words into the buckets between splitters, and gives where each starts and the last ends. */
OUTCORE_API int32_t outcore_partition(void* session, void* words, int64_t count, int64_t width, const void* splitters,
                                      int64_t splitter_count, int64_t* starts, char* text);

/* Gives the first k pairs of each run of lane elements, whose positions start at first. */
OUTCORE_API int32_t outcore_topk(void* session, void* pairs, const void* elements, int64_t count, int64_t size,
                                 int64_t lane, int64_t first, int64_t k, const outcore_codec* codec, char* text);

/* Fills a C-order array. Offsets has a table for each axis in turn, and an element is the one of src at the sum of its
 * entries; but an entry of -1 or -2 makes it the first or second of fills. */
OUTCORE_API int32_t outcore_gather(void* session, void* dst, const void* src, int64_t src_count, int64_t size,
                                   int64_t rank, const int64_t* shape, const int64_t* offsets, const void* fills,
                                   char* text);

/* What is made of each row of a product: exec.RowFold. */
enum {
  OUTCORE_KEEP = 0, /* its floats */
  OUTCORE_ADD,      /* the same, added to those that are there */
  OUTCORE_BEST,     /* its first k pairs, as by outcore_topk */
  OUTCORE_SUM,      /* this and the rest: a double, and the int64 position of an extreme */
  OUTCORE_MIN,
  OUTCORE_MAX,
  OUTCORE_NAN_MIN,
  OUTCORE_NAN_MAX
};

/* The products of each of some rows of floats with each of some columns. Both are dense, with the inner axis last or
 * first. The positions of the columns start at first. */
struct outcore_product {
  int64_t rows, columns, inner, rows_inner_first, columns_inner_first, fold, first, k;
  outcore_codec codec;
};

OUTCORE_API int32_t outcore_multiply(void* session, void* results, const void* rows, const void* columns,
                                     const outcore_product* product, char* text);

/* A session may instead hold one lane of words, which are put in pieces, sorted, and got in pieces. Sorting gives the sum
 * of their hashes. */
OUTCORE_API int32_t outcore_hold(void* session, int64_t bytes, char* text);
OUTCORE_API int32_t outcore_put(void* session, int64_t offset, const void* words, int64_t bytes, char* text);
OUTCORE_API int32_t outcore_sort_held(void* session, int64_t count, int64_t width, uint64_t* checksum, char* text);
OUTCORE_API int32_t outcore_get(void* session, int64_t offset, void* words, int64_t bytes, char* text);

#endif
