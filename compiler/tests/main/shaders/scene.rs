//! Draws with two shaders on the model.

use tesla_compiler::tgsi::{Parameters, Program, Shader, Texture, Variant, compile};
use tesla_isa::Config;
use tesla_isa::graphics::sampler::Sampler;
use tesla_isa::graphics::{self, Attribute, Commands, Draw, State, Topology, surface};
use tesla_sim::driver::{Device, DeviceKind};

/// The side of the picture.
pub const SIDE: u32 = 16;
pub const PIXELS: usize = (SIDE * SIDE) as usize;
/// What a pixel holds if nothing is drawn there.
pub const BLANK: u32 = 0x0bad_cafe;

pub type Vector = [u32; 4];

pub fn floats(values: [f32; 4]) -> Vector {
    values.map(f32::to_bits)
}

/// Passes a position on, and a second attribute under each name that the tests read.
pub const PASS: &str = "VERT
    DCL IN[0..1]
    DCL OUT[0], POSITION
    DCL OUT[1], GENERIC[0]
    DCL OUT[2], COLOR
    MOV OUT[0], IN[0]
    MOV OUT[1], IN[1]
    MOV OUT[2], IN[1]
    END";

#[derive(Clone, Default)]
pub struct Scene {
    pub vertex: String,
    pub pixel: String,
    pub variant: Variant,
    pub parameters: Parameters,
    /// For both stages.
    pub constants: Vec<Vector>,
    /// For both stages: each unit's sampler, and the colour of each slice of each level.
    pub textures: Vec<(Sampler, Vec<Vec<u32>>)>,
    pub topology: Topology,
    /// The attributes of each vertex.
    pub vertices: Vec<Vec<Vector>>,
}

impl Scene {
    /// One triangle over the whole picture, whose second attribute is `value` of a pixel's coordinates.
    pub fn filled(pixel: &str, value: impl Fn(f32, f32) -> [f32; 4]) -> Self {
        let corners = [(0.0, 0.0), (2.0 * SIDE as f32, 0.0), (0.0, 2.0 * SIDE as f32)];
        let vertices = corners.map(|(x, y)| vec![position(x, y), floats(value(x, y))]).into();
        let (vertex, pixel) = (PASS.into(), pixel.into());
        Self { vertex, pixel, topology: Topology::Triangles, vertices, ..Self::default() }
    }

    pub fn compile(&self) -> Program {
        let parse = |text| Shader::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        compile(&parse(&self.vertex), &parse(&self.pixel), &self.variant, &Config::mini()).unwrap()
    }

    /// The picture, row by row.
    pub fn draw(&self) -> Vec<u32> {
        let program = self.compile();
        let mut device = Device::new(&Config::mini(), DeviceKind::Model).unwrap();
        let mut place = |words: &[u32]| {
            let bytes: Vec<u8> = words.iter().flat_map(|it| it.to_le_bytes()).collect();
            let address = device.memory_mut().allocate(bytes.len() as u64 + 4).unwrap();
            device.memory_mut().write(address, &bytes).unwrap();
            address
        };
        let mut parameters = self.parameters.clone();
        for (unit, (sampler, levels)) in self.textures.iter().enumerate() {
            let (mut sampler, size) = (*sampler, sampler.last.map(|last| last + 1));
            for (level, slices) in levels.iter().enumerate() {
                let words =
                    surface::bytes((size[0] >> level).max(1), (size[1] >> level).max(1)) / 4;
                let texels = slices.iter().flat_map(|&it| vec![it; words as usize]);
                sampler.levels[level] = place(&Vec::from_iter(texels));
            }
            let texture = Texture { descriptor: place(&sampler.to_words()), size };
            parameters.textures.iter_mut().for_each(|units| units[unit] = texture);
        }

        let mut state = fixed_state(&program);
        let code = program.kernel.code.iter().flat_map(|&it| [it as u32, (it >> 32) as u32]);
        state.program.code_base = place(&Vec::from_iter(code));
        let constants = program.constants([self.constants.as_flattened(); 2], &parameters);
        state.program.constant_base = place(&constants);
        let count = self.vertices.len() as u32;
        for (attribute, &element) in state.attributes.iter_mut().zip(&program.elements) {
            let words = self.vertices.iter().flat_map(|it| it[element as usize]);
            let base = place(&Vec::from_iter(words));
            *attribute =
                Attribute { base, stride: 16, vertices: count, last_component: 3, ..*attribute };
        }
        state.targets.colour_base = place(&[BLANK; PIXELS]);

        let mut commands = Commands::default();
        commands.draw(&state, Draw { topology: self.topology, count, ..Draw::default() });
        device.run_commands(&commands).unwrap();
        let pixel = |at: u32| {
            let (offset, mut bytes) = (surface::offset(1, at % SIDE, at / SIDE), [0; 4]);
            device.memory().read(state.targets.colour_base + offset, &mut bytes).unwrap();
            u32::from_le_bytes(bytes)
        };
        (0..SIDE * SIDE).map(pixel).collect()
    }

    /// Asks that each channel of each pixel is within 1/255 of what `colour` gives for its centre.
    #[track_caller]
    pub fn expect(&self, colour: impl Fn(f32, f32) -> Option<[f32; 4]>) {
        for (at, drawn) in (0..).zip(self.draw()) {
            let (x, y) = centre(at);
            let near = |(byte, value): (u8, f32)| {
                (f32::from(byte) - 255.0 * value.clamp(0.0, 1.0)).abs() <= 1.0
            };
            let is_right = colour(x, y)
                .map_or(drawn == BLANK, |it| drawn.to_le_bytes().into_iter().zip(it).all(near));
            assert!(
                is_right,
                "({x}, {y}) is {drawn:#010x}, not {:?}\n{}",
                colour(x, y),
                self.pixel
            );
        }
    }
}

/// All but the addresses.
fn fixed_state(program: &Program) -> State {
    let mut state = State { linkage: program.linkage, ..State::default() };
    state.program.code_length = program.kernel.code.len() as u32;
    state.program.registers = program.kernel.registers;
    state.program.local_bytes = program.kernel.local_bytes;
    state.routes[..program.routes.len()].copy_from_slice(&program.routes);
    let half = SIDE as f32 / 2.0;
    state.viewport = graphics::Viewport {
        scale_x: half,
        scale_y: half,
        scale_z: 0.5,
        offset_x: half,
        offset_y: half,
        offset_z: 0.5,
    };
    state.scissor = graphics::Scissor { left: 0, top: 0, right: SIDE, bottom: SIDE };
    state.raster = graphics::Raster {
        clip_word: program.clip_word,
        clip_distances: program.clip_distances,
        size_word: program.size_word,
        edge_word: program.edge_word,
        front_is_positive: true,
        point_size: 1.0,
        ..state.raster
    };
    (state.targets.has_colour, state.targets.colour_pitch, state.blend.channels) = (true, 1, 15);
    state
}

fn centre(pixel: u32) -> (f32, f32) {
    ((pixel % SIDE) as f32 + 0.5, (pixel / SIDE) as f32 + 0.5)
}

/// A point of the picture in clip space.
pub fn position(x: f32, y: f32) -> Vector {
    floats([2.0 * x / SIDE as f32 - 1.0, 2.0 * y / SIDE as f32 - 1.0, 0.0, 1.0])
}

/// Code that leaves a word in `TEMP[0].x`, given `IN[0]` to `IN[2]`.
pub struct Function<'a> {
    /// Its immediates start at `IMM[2]`.
    pub text: &'a str,
    pub in_vertices: bool,
    pub constants: &'a [Vector],
}

impl Function<'_> {
    /// Draws a point for each case, whose colour's bytes are those of the word.
    pub fn run(&self, cases: &[[Vector; 3]]) -> Vec<u32> {
        let common =
            "DCL TEMP[0..3]\nIMM[0] UINT32 {0, 8, 16, 24}\nIMM[1] UINT32 {255, 0x3b808081}";
        let (vertex, pixel) = match self.in_vertices {
            true => (format!("{}\nMOV OUT[0], TEMP[0]", self.text), "MOV TEMP[0], IN[0]"),
            false => ("MOV OUT[0], IN[0]\nMOV OUT[1], IN[1]\nMOV OUT[2], IN[2]".into(), self.text),
        };
        let vertex = format!(
            "VERT\nDCL IN[0..3]\nDCL OUT[0..2], GENERIC[0]\nDCL OUT[3], POSITION\n{common}
            {vertex}\nMOV OUT[3], IN[3]\nEND"
        );
        let pixel = format!(
            "FRAG\nDCL IN[0..2], GENERIC[0], CONSTANT\nDCL OUT[0], COLOR\n{common}\n{pixel}
            USHR TEMP[0], TEMP[0].xxxx, IMM[0]
            AND TEMP[0], TEMP[0], IMM[1].xxxx
            U2F TEMP[0], TEMP[0]
            MUL OUT[0], TEMP[0], IMM[1].yyyy
            END"
        );
        let point = |(at, &[a, b, c]): (u32, &[Vector; 3])| {
            vec![a, b, c, position(centre(at).0, centre(at).1)]
        };
        let vertices = (0..).zip(cases).map(point).collect();
        let scene =
            Scene { vertex, pixel, vertices, constants: self.constants.into(), ..Scene::default() };
        scene.draw()[..cases.len()].into()
    }
}
