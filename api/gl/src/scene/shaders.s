// The demo's two shaders, in one image. The pixel shader starts after the first `exit`.
// Constants: a matrix by rows at 0, the way to the light at 64, the half-way vector at 76,
// the sampler's address at 88 and the strength of the highlight at 92.

.kernel scene

// A vertex. Its attributes are the position at word 0, the normal at 4 and the texture's place at 8.
    lda r4, [0]
    lda r5, [1]
    lda r6, [2]
    mov r0, c0[12]              // The position in clip space is the matrix times (x, y, z, 1).
    mov r1, c0[28]
    mov r2, c0[44]
    mov r3, c0[60]
    fmad r0, r4, c0[0], r0
    fmad r1, r4, c0[16], r1
    fmad r2, r4, c0[32], r2
    fmad r3, r4, c0[48], r3
    fmad r0, r5, c0[4], r0
    fmad r1, r5, c0[20], r1
    fmad r2, r5, c0[36], r2
    fmad r3, r5, c0[52], r3
    fmad r0, r6, c0[8], r0
    fmad r1, r6, c0[24], r1
    fmad r2, r6, c0[40], r2
    fmad r3, r6, c0[56], r3
    lda r8, [8]
    lda r9, [9]
    lda r10, [4]
    lda r11, [5]
    lda r7, [6]
    out.128 [0], r0
    out.128 [4], r8             // The texture's place and the normal go on to the pixels.
    out [8], r7
    exit

// A pixel. Its planes, four words each, are 1 / w and then those five outputs over w.
    movi r7, 1.0
    ipa r7, [0], r7
    rcp r7, r7                  // w, which undoes the division in the other planes.
    ipa r4, [4], r7
    ipa r5, [8], r7
    mov r6, c0[88]
    smp.2d.128 r0, [r6], r4     // The texture unit works while the light is worked out.
    ipa r8, [12], r7
    ipa r9, [16], r7
    ipa r10, [20], r7
    fmul r7, r8, r8
    fmul r11, r8, c0[64]
    fmul r8, r8, c0[76]
    fmad r7, r9, r9, r7
    fmad r11, r9, c0[68], r11
    fmad r8, r9, c0[80], r8
    fmad r7, r10, r10, r7
    fmad r11, r10, c0[72], r11
    fmad r8, r10, c0[84], r8
    rsqrt r7, r7                // Both dot products are divided by the normal's length.
    fmul.sat r11, r11, r7
    fmul.sat r8, r8, r7
    fadd r11, r11, 0.25         // Diffuse light, and some from all around.
    lg2 r8, r8
    fmul r8, r8, 48.0
    rrex2 r8, r8
    ex2 r8, r8                  // The highlight is the 48th power.
    fmul r8, r8, c0[92]
    fmad r0, r0, r11, r8
    fmad r1, r1, r11, r8
    fmad r2, r2, r11, r8
    out.128 [0], r0
    exit
