"""Reading gfx942 assembly, on a listing that is written by hand."""

from collector.simulator.explaining.isa import Access, IrBlock, Listing

IR = """define amdgpu_kernel void @k(ptr addrspace(1) %v0) {
v1:
  br label %v2
v2:
  %v3 = load float, ptr addrspace(1) %v0
  %v4 = load float, ptr addrspace(1) %v0
  store float %v3, ptr addrspace(3) @tile
  ret void
}
""" + "".join(
    f'filename: "k.hip", directory: ""), discriminator: {number})\nline: {number}\n'
    for number in (3, 5, 6, 7, 8)
)
ASSEMBLY = """k:
.Lfunc_begin0:
; %bb.0: ; %v1
	s_load_dwordx2 s[0:1], s[0:1], 0x0
.LBB0_1: ; %v2
	; =>This Inner Loop Header: Depth=1
	.loc 1 5 0 discriminator 5
	global_load_dwordx2 v[0:1], v2, s[0:1]
	s_waitcnt vmcnt(1) lgkmcnt(0)
	v_pk_fma_f32 v[0:1], v[0:1], v[0:1], v[0:1]
	v_rcp_f32_e32 v0, v0
	v_mfma_f32_16x16x16_bf16 a[0:3], v[0:1], v[0:1], a[0:3]
; %bb.2: ; %Flow
	; in Loop: Header=BB0_1 Depth=1
	.loc 1 0 0
	ds_write2_b32 v3, v0, v1 offset1:16
.Lfunc_end0:
"""


def test_each_instruction_has_its_block_its_cost_and_its_access():
    listing = Listing(IR, ASSEMBLY)
    load, wait, packed, reciprocal, matrix, store = listing.blocks[IrBlock("k", "v2")]
    assert wait.spot.left == (1, 0)
    assert (packed.work.vector, packed.work.multiply_adds, reciprocal.work.vector) == (1, 2, 4)
    assert matrix.work.matrix_flops == {"bfloat16": 2 * 16**3}
    assert (load.width, store.width, store.pieces) == (8, 4, 2)
    # The second load was joined to the first, and the store finds its access with no number.
    assert listing.by_access() == {Access(5, "load"): [load], Access(7, "store"): [store]}
