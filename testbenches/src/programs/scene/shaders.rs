//! A random draw's shaders. They read nothing that is not defined, and write every output.

use std::fmt::Write;

use tesla_isa::graphics::shading::{DEPTH_WORD, DISCARD_WORD, PLANE_WORDS};
use tesla_isa::graphics::{Linkage, Program, State};
use tesla_isa::{WARP_SIZE, assemble};

use super::Studio;

/// A loop whose turns differ from thread to thread, so that warps split and end out of order.
const DAWDLE: &str =
    "and r6, r0, 7\n NAME: iadd r6, r6, -1\n isetp.ge.s p0, r6, 0\n @p0 bra NAME\n";

impl Studio<'_> {
    /// Gives the state its program.
    pub(super) fn shaders(&mut self, state: &mut State) {
        // With many registers an SM has few slots.
        let registers = if self.random.one_in(6) { 8 + self.below(120) } else { 8 };
        let fits = |linkage: &Linkage, registers: u32| {
            self.config
                .occupancy(WARP_SIZE, registers as usize, linkage.batch_bytes() as usize)
                .is_ok()
        };
        let registers = if fits(&state.linkage, registers) { registers } else { 8 };
        if !fits(&state.linkage, registers) {
            (state.linkage.attributes, state.linkage.planes) = (0, 0);
        }
        let vertex = self.vertex_shader(&state.linkage);
        let text = format!(".local 8\n{vertex}{}", self.pixel_shader(&state.linkage));
        let code = assemble("scene.s", &text).expect("a scene's shaders are legal").code;
        (state.linkage.vertex_entry, state.linkage.pixel_entry) =
            (0, vertex.lines().count() as u32);
        let constants =
            [self.sampler(), self.between(-1.5, 1.5).to_bits(), self.between(0.0, 1.0).to_bits()];
        state.program = Program {
            code_base: self
                .upload(&code.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()),
            code_length: code.len() as u32,
            constant_base: self.upload_words(&constants),
            registers,
            local_bytes: 8,
        };
    }

    /// Each line is one instruction.
    fn vertex_shader(&mut self, linkage: &Linkage) -> String {
        let (mut text, words) = (String::new(), 4 * linkage.attributes);
        for word in 0..4 {
            let _ = if words == 0 {
                writeln!(text, "mov r{word}, c0[{}]", 4 + word / 2 * 4)
            } else {
                writeln!(text, "lda r{word}, [{word}]")
            };
        }
        if self.flag() {
            text += &DAWDLE.replace("NAME", "vertex");
        }
        if self.random.one_in(4) {
            text += "st.local [4], r1\n ld.local r1, [4]\n";
        }
        text += "out.128 [0], r0\n";
        for word in 4..linkage.outputs {
            let _ = match self.below(words + 2).checked_sub(2) {
                Some(input) => writeln!(text, "lda r4, [{input}]"),
                None => writeln!(text, "fmad r4, r{}, c0[4], r2", self.below(2)),
            };
            let _ = writeln!(text, "out [{word}], r4");
        }
        text + "exit\n"
    }

    fn pixel_shader(&mut self, linkage: &Linkage) -> String {
        let mut text = "mov r7, c0[8]\n".to_owned();
        for register in 0..6 {
            let word = PLANE_WORDS * self.below(linkage.planes.max(1));
            let _ = match self.below(5) {
                _ if linkage.planes == 0 => writeln!(text, "fmul r{register}, r7, c0[4]"),
                0 => writeln!(text, "lda r{register}, [{}]", word + self.below(3)),
                _ => writeln!(text, "ipa r{register}, [{word}], r7"),
            };
        }
        if self.flag() {
            text += &DAWDLE.replace("NAME", "pixel");
        }
        let steps = [
            "ddx r1, r2\n",
            "ddy r2, r0\n",
            "mov r6, c0[0]\n smp.2d.128 r0, [r6], r4\n",
            "mov r6, c0[0]\n smpl.2d.64 r0, [r6], r0\n",
            "mov r6, c0[0]\n fsetp.lt p0, r0, r1\n @p0 smpb.2d r2, [r6], r0\n",
            "frnd.rm r6, r3\n fadd r3, r3, -r6\n",
        ];
        text.extend(steps.into_iter().filter(|_| self.random.one_in(4)));
        text += if self.flag() {
            "out.128 [0], r0\n"
        } else {
            "out.64 [2], r2\n out [1], r1\n out [0], r0\n"
        };
        let _ =
            writeln!(text, "out [{DEPTH_WORD}], r4\n fsetp.gt p0, r5, 0.25\n sel r5, r5, 0, p0");
        text + &format!("out [{DISCARD_WORD}], r5\n exit\n")
    }
}
