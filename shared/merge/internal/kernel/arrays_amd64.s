//go:build !purego

#include "textflag.h"

// MOVE copies from SI+CX to DI+DX until DX reaches R8, and leaves it there.
#define MOVE \
move:                        \
	VMOVDQU (SI)(CX*1), Y0   \
	VMOVDQU 32(SI)(CX*1), Y1 \
	VMOVDQU Y0, (DI)(DX*1)   \
	VMOVDQU Y1, 32(DI)(DX*1) \
	ADDQ    $64, CX          \
	ADDQ    $64, DX          \
	CMPQ    DX, R8           \
	JLT     move             \
	MOVQ    R8, DX

// func gatherVectors(dst []byte, offsets []uint32, src []byte, bounds []uint32, indexes []int32) int
TEXT ·gatherVectors(SB), NOSPLIT, $0-128
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R9
	SUBQ $64, R9                  // the last end in dst
	MOVQ offsets_base+24(FP), BX
	MOVQ src_base+48(FP), SI
	MOVQ src_len+56(FP), R10
	SUBQ $64, R10                 // the last end in src
	MOVQ bounds_base+72(FP), R11
	MOVQ bounds_len+80(FP), R12
	DECQ R12                      // the arrays in src
	MOVQ indexes_base+96(FP), R13
	MOVL (BX), DX
	XORQ AX, AX

next:
	CMPQ AX, indexes_len+104(FP)
	JGE  done
	MOVL (R13)(AX*4), CX
	CMPQ CX, R12
	JGE  done
	MOVL 4(R11)(CX*4), R8
	MOVL (R11)(CX*4), CX
	CMPQ R8, R10
	JGT  done
	SUBQ CX, R8
	JLT  done
	ADDQ DX, R8
	CMPQ R8, R9
	JGT  done
	MOVE
	INCQ AX
	MOVL DX, (BX)(AX*4)
	JMP  next

done:
	MOVQ AX, ret+120(FP)
	VZEROUPPER
	RET

// func stripVectors(data []byte, offsets []uint32, gap int) int
TEXT ·stripVectors(SB), NOSPLIT, $0-64
	MOVQ data_base+0(FP), DI
	MOVQ DI, SI
	MOVQ data_len+8(FP), R10
	SUBQ $64, R10                // the last end
	MOVQ offsets_base+24(FP), BX
	MOVQ offsets_len+32(FP), R12
	DECQ R12
	MOVL (BX), DX
	MOVQ gap+48(FP), R11
	ADDQ DX, R11                 // where the next length is
	XORQ AX, AX

next:
	CMPQ AX, R12
	JGE  done
	CMPQ R11, R10
	JGT  done
	MOVL (SI)(R11*1), R8
	LEAQ 4(R11), CX
	LEAQ (CX)(R8*1), R11
	CMPQ R11, R10
	JGT  done
	ADDQ DX, R8
	MOVE
	INCQ AX
	MOVL DX, (BX)(AX*4)
	JMP  next

done:
	MOVQ AX, ret+56(FP)
	VZEROUPPER
	RET

// func prefixVectors(dst, src []byte, bounds []uint32) int
TEXT ·prefixVectors(SB), NOSPLIT, $0-80
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R9
	SUBQ $64, R9                 // the last end in dst
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), R10
	SUBQ $64, R10                // the last end in src
	MOVQ bounds_base+48(FP), R11
	MOVQ bounds_len+56(FP), R12
	DECQ R12
	XORQ DX, DX
	XORQ AX, AX

next:
	CMPQ AX, R12
	JGE  done
	MOVL (R11)(AX*4), CX
	MOVL 4(R11)(AX*4), BX
	CMPQ BX, R10
	JGT  done
	SUBQ CX, BX
	JLT  done
	LEAQ 4(DX)(BX*1), R8
	CMPQ R8, R9
	JGT  done
	MOVL BX, (DI)(DX*1)
	ADDQ $4, DX
	MOVE
	INCQ AX
	JMP  next

done:
	MOVQ AX, ret+72(FP)
	VZEROUPPER
	RET
