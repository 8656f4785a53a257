/* The C interface of outcore's GPU library. Every pointer is to host memory, and none is kept after a call.
 *
 * A session has its own stream, staging buffers and pool, and is used by one thread at a time, which may change
 * between calls. A kernel changes the caller's memory only after it has succeeded on the device. */
#ifndef OUTCORE_GPU_H
#define OUTCORE_GPU_H

#include <stdint.h>

#define OUTCORE_API extern "C" __attribute__((visibility("default")))

enum { OUTCORE_ABI = 1, OUTCORE_MAX_RANK = 32, OUTCORE_TEXT = 256 };

/* What a call returns. After a fault the session is of no more use. */
enum { OUTCORE_DONE = 0, OUTCORE_NO_ROOM = 1, OUTCORE_FAULT = 2 };

/* How elements become keys: the fields of kernel.Codec. */
struct outcore_codec {
  int64_t flip, negate, shift, last, low_zero;
};

OUTCORE_API int32_t outcore_abi(void);
OUTCORE_API int32_t outcore_is_host(void);

/* Every text is OUTCORE_TEXT bytes. It gets the reason for a fault, and here else the card's name. */
OUTCORE_API int32_t outcore_describe(int32_t card, int64_t* free_bytes, char* text);
OUTCORE_API int32_t outcore_open(int32_t card, int64_t pool_bytes, void** session, char* text);
OUTCORE_API void outcore_close(void* session);

/* Sorts each run of lane words of 4, 8 or 16 bytes. */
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

#endif
