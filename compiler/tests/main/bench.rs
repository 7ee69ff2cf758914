//! Runs pieces of PTX on the model.

use std::fmt::Write;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use tesla_compiler::{MIN_REGISTERS, Module, Options};
use tesla_isa::{Config, Instruction, Kernel};
use tesla_sim::driver::{Device, DeviceKind, Launch, LaunchError};

pub const HEADER: &str = ".version 7.8\n.target sm_52\n.address_size 64\n";
/// With this, denormals are flushed on every chip.
const TESLA_HEADER: &str = ".version 7.8\n.target sm_13\n.address_size 64\n";
const THREADS: usize = 64;
/// How many cases are also compiled with some of their operands as immediates.
const FOLDED: usize = 12;

/// The operands `a`, `b`, `c` and `d`.
pub type Case = [u64; 4];

pub fn random() -> impl FnMut() -> u64 {
    let mut generator = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    move || generator.next_u64()
}

/// Every pair of `edges` as `a` and `b`, and then `extra` cases from `other`, some with edges too.
pub fn cases(edges: &[u64], extra: usize, mut other: impl FnMut() -> Case) -> Vec<Case> {
    let mut random = random();
    let mut edge = || edges[random() as usize % edges.len()];
    let pairs = edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b)));
    let mut cases: Vec<Case> = pairs.map(|(a, b)| [a, b, edge(), edge()]).collect();
    for index in 0..extra {
        let mut case = other();
        case.iter_mut().skip(index % 8 + 1).for_each(|operand| *operand = edge());
        cases.push(case);
    }
    cases
}

/// A chip of each generation.
pub fn chips() -> [Config; 2] {
    [Config::mini(), Config::mini_fermi()]
}

pub fn fermi() -> Options {
    Options { config: Config::mini_fermi(), ..Options::default() }
}

pub fn instructions(kernel: &Kernel) -> impl Iterator<Item = Instruction> {
    kernel.code.iter().map(|&word| Instruction::decode(word).unwrap())
}

pub fn compile(ptx: &str, options: &Options) -> Kernel {
    compile_with(HEADER, ptx, options)
}

fn compile_with(header: &str, ptx: &str, options: &Options) -> Kernel {
    let module = Module::parse("test.ptx", &format!("{header}{ptx}"));
    module.and_then(|it| it.compile("test", options)).unwrap_or_else(|it| panic!("{it}\n{ptx}"))
}

/// Launches a kernel whose one parameter points to `data`, and gives what it leaves there.
pub fn launch(
    kernel: &Kernel,
    blocks: u32,
    threads: u32,
    data: &[u64],
) -> Result<Vec<u64>, LaunchError> {
    launch_on(&Config::mini(), kernel, blocks, threads, data)
}

/// The same, on another chip than `mini`.
pub fn launch_on(
    config: &Config,
    kernel: &Kernel,
    blocks: u32,
    threads: u32,
    data: &[u64],
) -> Result<Vec<u64>, LaunchError> {
    let mut device = Device::new(config, DeviceKind::Model).unwrap();
    let mut bytes: Vec<u8> = data.iter().flat_map(|it| it.to_le_bytes()).collect();
    let address = device.memory_mut().allocate(bytes.len() as u64).unwrap();
    device.memory_mut().write(address, &bytes).unwrap();
    device.launch(kernel, &Launch::linear(blocks, threads, &[address, 0]))?;
    device.memory().read(address, &mut bytes).unwrap();
    Ok(bytes.as_chunks().0.iter().map(|&it| u64::from_le_bytes(it)).collect())
}

/// A kernel around `body`, in which `own` points to `stride` bytes for thread number `id`.
pub fn kernel(stride: usize, body: &str) -> String {
    format!(
        ".visible .entry test(.param .u64 data) {{
        .reg .b32 id, t<8>; .reg .b64 own, w<8>; .reg .pred p<8>;
        mov.u32 id, %tid.x; mov.u32 t0, %ctaid.x; mov.u32 t1, %ntid.x; mad.lo.u32 id, t0, t1, id;
        ld.param.u64 own, [data]; mad.wide.u32 own, id, {stride}, own;
        {body}
        }}\n"
    )
}

/// One copy of `code`, on the case at byte `at`, which it replaces by the result. The operands in
/// the bit set `known` are immediates.
fn copy(code: &str, at: usize, case: Case, known: usize) -> String {
    let mut text = "{ .reg .b64 r64, z; .reg .b32 r32; .reg .b16 r16; .reg .pred rp;\n".to_owned();
    for (index, x) in "abcd".chars().enumerate() {
        write!(text, ".reg .b64 {x}64; .reg .b32 {x}32; .reg .b16 {x}16; .reg .pred {x}p;")
            .unwrap();
        match known >> index & 1 {
            0 => write!(text, "ld.global.u64 {x}64, [own + {}];", at + 8 * index).unwrap(),
            _ => write!(text, "mov.b64 {x}64, {:#x};", case[index]).unwrap(),
        }
        // Unpacking leaves the upper half of the 32 bits behind in a 16-bit register.
        write!(text, "cvt.u32.u64 {x}32, {x}64; mov.b16 {x}16, {x}32;").unwrap();
        writeln!(text, "and.b64 z, {x}64, 1; setp.ne.b64 {x}p, z, 0;").unwrap();
    }
    text + &format!(
        "mov.b64 r64, 0; mov.b32 r32, 0; mov.b16 r16, 0; mov.pred rp, 0;
        {code};
        cvt.u64.u32 z, r32; or.b64 r64, r64, z; cvt.u64.u16 z, r16; or.b64 r64, r64, z;
        selp.b64 z, 1, 0, rp; or.b64 r64, r64, z; st.global.u64 [own + {at}], r64; }}\n"
    )
}

/// Runs `code` on each case, and asks `judge` whether the result is right. `code` reads `a64`,
/// `a32`, `a16`, `ap` (the lowest bit) and the same of `b`, `c` and `d`, and writes one `r`.
///
/// Some cases run again with immediates, which takes the optimiser's paths, in one kernel of the
/// fewest registers, which makes calls of the long expansions. As PTX for a Tesla, it must give
/// the same on each of the [`chips`], and on Turing if that has other instructions for it.
pub fn judge(code: &str, cases: &[Case], judge: impl Fn(Case, u64) -> bool) {
    let turing = Options { config: Config::mini_turing(), ..Options::default() };
    let plain = compile_with(TESLA_HEADER, &kernel(32, &copy(code, 0, [0; 4], 0)), &turing);
    let [tesla, fermi] = chips();
    let differs = instructions(&plain).any(|it| fermi.lacks(&it).is_some());
    for config in [tesla, fermi].into_iter().chain(differs.then_some(turing.config)) {
        judge_with(TESLA_HEADER, &config, code, cases, &judge);
    }
}

/// As [`judge`], for one chip, in PTX that lets it keep denormals.
pub fn judge_on(config: Config, code: &str, cases: &[Case], judge: impl Fn(Case, u64) -> bool) {
    judge_with(HEADER, &config, code, cases, &judge);
}

fn judge_with(
    header: &str,
    config: &Config,
    code: &str,
    cases: &[Case],
    judge: &dyn Fn(Case, u64) -> bool,
) {
    let options = Options { config: config.clone(), ..Options::default() };
    let version = config.capability();
    let verify = |how: &str, cases: &[Case], results: Vec<u64>| {
        for (&case, result) in cases.iter().zip(results.into_iter().step_by(4)) {
            assert!(
                judge(case, result),
                "on {version}, `{code}` {how} gives {result:#x} for {case:#x?}"
            );
        }
    };
    let mut data = cases.as_flattened().to_vec();
    data.resize(4 * cases.len().next_multiple_of(THREADS), 0);
    let plain = compile_with(header, &kernel(32, &copy(code, 0, [0; 4], 0)), &options);
    let blocks = cases.len().div_ceil(THREADS) as u32;
    verify(
        "in registers",
        cases,
        launch_on(config, &plain, blocks, THREADS as u32, &data).unwrap(),
    );

    // Where Fermi's code has only Tesla's instructions, the optimiser's paths are Tesla's too.
    let tesla = Config::mini();
    if config.ieee_floats && instructions(&plain).all(|it| tesla.lacks(&it).is_none()) {
        return;
    }
    let start = code
        .bytes()
        .fold(0_usize, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()) % 9973);
    let some: Vec<Case> = (0..FOLDED).map(|it| cases[(start + it * 397) % cases.len()]).collect();
    let known = [15, 14, 1, 2, 14, 15, 12, 3].into_iter().cycle();
    let copies = some
        .iter()
        .zip(known)
        .enumerate()
        .map(|(at, (&case, known))| copy(code, 32 * at, case, known));
    let options = Options { max_registers: MIN_REGISTERS, ..options };
    let folded = compile_with(header, &kernel(0, &copies.collect::<String>()), &options);
    verify(
        "with immediates",
        &some,
        launch_on(config, &folded, 1, 1, some.as_flattened()).unwrap(),
    );
}

/// As [`judge`], where `expected` gives the one right result, or none if PTX leaves it open.
pub fn check(code: &str, cases: &[Case], expected: impl Fn(Case) -> Option<u64>) {
    judge(code, cases, |case, result| expected(case).is_none_or(|it| it == result));
}

/// An integer type.
#[derive(Clone, Copy)]
pub struct Int {
    pub signed: bool,
    pub bits: u32,
}

impl Int {
    /// Both kinds of each size.
    pub fn all(sizes: &[u32]) -> impl Iterator<Item = Self> {
        sizes.iter().flat_map(|&bits| [false, true].map(|signed| Self { signed, bits }))
    }

    pub fn read(self, bits: u64) -> i128 {
        let top = bits << (64 - self.bits);
        if self.signed {
            i128::from(top as i64 >> (64 - self.bits))
        } else {
            i128::from(top >> (64 - self.bits))
        }
    }

    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & (u64::MAX >> (64 - self.bits))
    }

    pub fn clamp(self, value: i128) -> i128 {
        let limit = 1 << (self.bits - u32::from(self.signed));
        value.clamp(if self.signed { -limit } else { 0 }, limit - 1)
    }

    /// `code` with `.T` as this type, `.B` as the bit type of its size, and `#` as its size.
    pub fn fill(self, code: &str) -> String {
        let bits = self.bits;
        code.replace(".T", &format!(".{self}"))
            .replace(".B", &format!(".b{bits}"))
            .replace('#', &bits.to_string())
    }
}

impl std::fmt::Display for Int {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.signed { 's' } else { 'u' }, self.bits)
    }
}

/// The ends of each size, shift counts around each size, and numbers of every length.
pub fn integers() -> Vec<Case> {
    let around = |power: u32| [1_u64 << power, (1 << power) - 1, (1_u64 << power).wrapping_neg()];
    let mut edges: Vec<u64> =
        [0, 5, 6, 7, 8, 15, 16, 23, 24, 31, 32, 63].into_iter().flat_map(around).collect();
    edges.extend([2, 3, 15, 16, 17, 33, 65, 0x0123_4567_89ab_cdef]);
    let mut random = random();
    cases(&edges, 1500, || {
        [(); 4].map(|()| match (random(), random()) {
            (bits, kind) if kind & 64 == 0 => bits >> (kind % 64),
            (bits, kind) => (bits as i64 >> (kind % 64)) as u64,
        })
    })
}
