//go:build !purego

#include "textflag.h"

// MOVE copies R4 bytes from R1+R3 to R0+R2.
#define MOVE \
	ADD    R1, R3, R5                                \
	ADD    R0, R2, R6                                \
move:                                                \
	VLD1.P 64(R5), [V0.B16, V1.B16, V2.B16, V3.B16] \
	VST1.P [V0.B16, V1.B16, V2.B16, V3.B16], 64(R6) \
	SUBS   $64, R4                                   \
	BGT    move

// func gatherVectors(dst []byte, offsets []uint32, src []byte, bounds []uint32, indexes []int32) int
TEXT ·gatherVectors(SB), NOSPLIT, $0-128
	MOVD  dst_base+0(FP), R0
	MOVD  dst_len+8(FP), R9
	SUB   $64, R9                  // the last end in dst
	MOVD  offsets_base+24(FP), R15
	MOVD  src_base+48(FP), R1
	MOVD  src_len+56(FP), R10
	SUB   $64, R10                 // the last end in src
	MOVD  bounds_base+72(FP), R11
	MOVD  bounds_len+80(FP), R12
	SUB   $1, R12                  // the arrays in src
	MOVD  indexes_base+96(FP), R13
	MOVD  indexes_len+104(FP), R14
	MOVWU (R15), R2
	MOVD  ZR, R7

next:
	CMP   R14, R7
	BGE   done
	MOVWU (R13)(R7<<2), R3
	CMP   R12, R3
	BGE   done
	ADD   R3<<2, R11, R3
	LDPW  (R3), (R3, R4)
	CMP   R10, R4
	BGT   done
	SUBS  R3, R4
	BLT   done
	ADD   R2, R4, R8
	CMP   R9, R8
	BGT   done
	MOVE
	MOVD  R8, R2
	ADD   $1, R7
	MOVW  R2, (R15)(R7<<2)
	B     next

done:
	MOVD R7, ret+120(FP)
	RET

// func stripVectors(data []byte, offsets []uint32, gap int) int
TEXT ·stripVectors(SB), NOSPLIT, $0-64
	MOVD  data_base+0(FP), R0
	MOVD  R0, R1
	MOVD  data_len+8(FP), R10
	SUB   $64, R10                 // the last end
	MOVD  offsets_base+24(FP), R15
	MOVD  offsets_len+32(FP), R14
	SUB   $1, R14
	MOVWU (R15), R2
	MOVD  gap+48(FP), R11
	ADD   R2, R11                  // where the next length is
	MOVD  ZR, R7

next:
	CMP   R14, R7
	BGE   done
	CMP   R10, R11
	BGT   done
	MOVWU (R1)(R11), R4
	ADD   $4, R11, R3
	ADD   R3, R4, R11
	CMP   R10, R11
	BGT   done
	ADD   R2, R4, R8
	MOVE
	MOVD  R8, R2
	ADD   $1, R7
	MOVW  R2, (R15)(R7<<2)
	B     next

done:
	MOVD R7, ret+56(FP)
	RET

// func prefixVectors(dst, src []byte, bounds []uint32) int
TEXT ·prefixVectors(SB), NOSPLIT, $0-80
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R9
	SUB  $64, R9                 // the last end in dst
	MOVD src_base+24(FP), R1
	MOVD src_len+32(FP), R10
	SUB  $64, R10                // the last end in src
	MOVD bounds_base+48(FP), R11
	MOVD bounds_len+56(FP), R14
	SUB  $1, R14
	MOVD ZR, R2
	MOVD ZR, R7

next:
	CMP  R14, R7
	BGE  done
	ADD  R7<<2, R11, R3
	LDPW (R3), (R3, R4)
	CMP  R10, R4
	BGT  done
	SUBS R3, R4
	BLT  done
	ADD  R2, R4, R8
	ADD  $4, R8
	CMP  R9, R8
	BGT  done
	MOVW R4, (R0)(R2)
	ADD  $4, R2
	MOVE
	MOVD R8, R2
	ADD  $1, R7
	B    next

done:
	MOVD R7, ret+72(FP)
	RET
