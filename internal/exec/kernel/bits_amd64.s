#include "textflag.h"

// ZEROS adds to AX a bit for each of the 16 bytes at an offset from SI, which is set if the byte is zero.
#define ZEROS(offset) \
	MOVOU    offset(SI), X1 \
	PCMPEQB  X0, X1         \
	PMOVMSKB X1, BX         \
	SHLQ     $offset, BX    \
	ORQ      BX, AX

// func packWords(words []uint64, mask []byte)
TEXT ·packWords(SB), NOSPLIT, $0-48
	MOVQ words_base+0(FP), DI
	MOVQ words_len+8(FP), CX
	MOVQ mask_base+24(FP), SI
	PXOR X0, X0

next:
	SUBQ $1, CX
	JCS  done
	XORQ AX, AX
	ZEROS(0)
	ZEROS(16)
	ZEROS(32)
	ZEROS(48)
	NOTQ AX
	MOVQ AX, (DI)
	ADDQ $64, SI
	ADDQ $8, DI
	JMP  next

done:
	RET
