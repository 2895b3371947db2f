//go:build !purego

#include "textflag.h"

// Go's assembler lacks these. The arguments are the numbers of vector registers.
#define NEGATIVE32(n, d) WORD $(0x4EA0A800 | (n)<<5 | (d))            // CMLT Vd.4S, Vn.4S, #0
#define NEGATIVE64(n, d) WORD $(0x4EE0A800 | (n)<<5 | (d))            // CMLT Vd.2D, Vn.2D, #0
#define LEAST32(m, d) WORD $(0x4EA06C00 | (m)<<16 | (d)<<5 | (d))     // SMIN Vd.4S, Vd.4S, Vm.4S
#define GREATEST32(m, d) WORD $(0x4EA06400 | (m)<<16 | (d)<<5 | (d))  // SMAX Vd.4S, Vd.4S, Vm.4S
#define GREATER64(n, m, d) WORD $(0x4EE03400 | (m)<<16 | (n)<<5 | (d)) // CMGT Vd.2D, Vn.2D, Vm.2D

// FLIP orders the values in a register, once V30 marks the negative ones. V31 is flip.
#define FLIP(keys) \
	VAND V31.B16, V30.B16, V30.B16 \
	VEOR V30.B16, keys.B16, keys.B16

// WIDEN64 takes each register by its number, and then by its name.
#define WIDEN64(k, keys, l, low, h, high) \
	NEGATIVE64(k, 30)               \
	FLIP(keys)                      \
	GREATER64(l, k, 29)             \
	VBIT V29.B16, keys.B16, low.B16 \
	GREATER64(k, h, 28)             \
	VBIT V28.B16, keys.B16, high.B16

// func bounds32Vectors(values []int32, flip int32, lanes *[16]int32)
TEXT ·bounds32Vectors(SB), NOSPLIT, $0-40
	MOVD values_base+0(FP), R0
	MOVD values_len+8(FP), R1
	MOVW flip+24(FP), R2
	VDUP R2, V31.S4
	VLD1 (R0), [V0.S4]
	NEGATIVE32(0, 30)
	FLIP(V0)
	VMOV V0.B16, V1.B16
	VMOV V0.B16, V2.B16
	VMOV V0.B16, V3.B16

loop:
	VLD1.P 32(R0), [V4.S4, V5.S4]
	NEGATIVE32(4, 30)
	FLIP(V4)
	LEAST32(4, 0)
	GREATEST32(4, 1)
	NEGATIVE32(5, 30)
	FLIP(V5)
	LEAST32(5, 2)
	GREATEST32(5, 3)
	SUBS   $8, R1
	BGT    loop

	MOVD lanes+32(FP), R0
	VST1 [V0.S4, V1.S4, V2.S4, V3.S4], (R0)
	RET

// func bounds64Vectors(values []int64, flip int64, lanes *[16]int64)
TEXT ·bounds64Vectors(SB), NOSPLIT, $0-40
	MOVD values_base+0(FP), R0
	MOVD values_len+8(FP), R1
	MOVD flip+24(FP), R2
	VDUP R2, V31.D2
	VLD1 (R0), [V0.D2]
	NEGATIVE64(0, 30)
	FLIP(V0)
	VMOV V0.B16, V1.B16
	VMOV V0.B16, V2.B16
	VMOV V0.B16, V3.B16
	VMOV V0.B16, V4.B16
	VMOV V0.B16, V5.B16
	VMOV V0.B16, V6.B16
	VMOV V0.B16, V7.B16

loop:
	VLD1.P 64(R0), [V8.D2, V9.D2, V10.D2, V11.D2]
	WIDEN64(8, V8, 0, V0, 1, V1)
	WIDEN64(9, V9, 2, V2, 3, V3)
	WIDEN64(10, V10, 4, V4, 5, V5)
	WIDEN64(11, V11, 6, V6, 7, V7)
	SUBS   $8, R1
	BGT    loop

	MOVD   lanes+32(FP), R0
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(R0)
	VST1   [V4.D2, V5.D2, V6.D2, V7.D2], (R0)
	RET
