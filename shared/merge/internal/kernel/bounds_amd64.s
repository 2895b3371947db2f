//go:build !purego

#include "textflag.h"

// KEYS32 and KEYS64 load values and order them. Y15 is flip, and Y14 is zero.
#define KEYS32(from, keys) \
	VMOVDQU from, keys     \
	VPSRAD  $31, keys, Y13 \
	VPAND   Y15, Y13, Y13  \
	VPXOR   Y13, keys, keys

#define KEYS64(from, keys) \
	VMOVDQU  from, keys     \
	VPCMPGTQ keys, Y14, Y13 \
	VPAND    Y15, Y13, Y13  \
	VPXOR    Y13, keys, keys

// AVX2 has no minimum or maximum of longs.
#define WIDEN64(keys, low, high) \
	VPCMPGTQ  keys, low, Y12      \
	VPBLENDVB Y12, keys, low, low \
	VPCMPGTQ  high, keys, Y11     \
	VPBLENDVB Y11, keys, high, high

// func bounds32Vectors(values []int32, flip int32, lanes *[16]int32)
TEXT ·bounds32Vectors(SB), NOSPLIT, $0-40
	MOVQ         values_base+0(FP), SI
	MOVQ         values_len+8(FP), CX
	MOVL         flip+24(FP), AX
	VMOVD        AX, X15
	VPBROADCASTD X15, Y15
	KEYS32((SI), Y0)
	VMOVDQA      Y0, Y1

loop:
	KEYS32((SI), Y2)
	VPMINSD Y2, Y0, Y0
	VPMAXSD Y2, Y1, Y1
	ADDQ    $32, SI
	SUBQ    $8, CX
	JGT     loop

	MOVQ    lanes+32(FP), DI
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	VZEROUPPER
	RET

// func bounds64Vectors(values []int64, flip int64, lanes *[16]int64)
TEXT ·bounds64Vectors(SB), NOSPLIT, $0-40
	MOVQ         values_base+0(FP), SI
	MOVQ         values_len+8(FP), CX
	VPBROADCASTQ flip+24(FP), Y15
	VPXOR        Y14, Y14, Y14
	KEYS64((SI), Y0)
	VMOVDQA      Y0, Y1
	VMOVDQA      Y0, Y2
	VMOVDQA      Y0, Y3

loop:
	KEYS64((SI), Y4)
	KEYS64(32(SI), Y5)
	WIDEN64(Y4, Y0, Y1)
	WIDEN64(Y5, Y2, Y3)
	ADDQ $64, SI
	SUBQ $8, CX
	JGT  loop

	MOVQ    lanes+32(FP), DI
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	VMOVDQU Y2, 64(DI)
	VMOVDQU Y3, 96(DI)
	VZEROUPPER
	RET
