//! The memory system as a whole, timed by kernels.

use std::error::Error;

use tesla_isa::{CONSTANT_BANK_BYTES, Config, assemble};
use tesla_sim::driver::{Device, Launch};

use crate::harness::{Failure, Outcome, Runner};

const COPY: &str = include_str!("../../../asm/copy.s");
/// The loads in one round of a chase's loop.
const UNROLLED: u32 = 4;

/// The shader clocks that each load takes in a ring of `links` pointers, `stride` bytes apart, on the
/// second time round.
fn chase(device: &mut Device, space: &str, links: u32, stride: u32) -> Result<f64, Box<dyn Error>> {
    let memory = device.memory_mut();
    let ring = memory.allocate((links * stride).into())?;
    let first = if space == "const" { CONSTANT_BANK_BYTES } else { ring };
    for link in 0..links {
        let next = (first + (link + 1) % links * stride).to_le_bytes();
        match space {
            "const" => memory.write_constants(link * stride, &next)?,
            _ => memory.write(ring + link * stride, &next)?,
        }
    }
    let loads = format!("ld.{space} r0, [r0]\n").repeat(UNROLLED as usize);
    let source = format!(
        ".kernel chase\n.param first\n.param rounds\n.param out
         mov r0, first\n mov r4, 0\n mov r5, out
         pass: mov r1, rounds\n iadd r0, r0, 0\n s2r r2, clock
         round: iadd r1, r1, -1\n {loads} isetp.ne p0, r1, 0\n @p0 bra round
         iadd r0, r0, 0\n s2r r3, clock\n iadd r3, r3, -r2
         iadd r4, r4, 1\n isetp.lt p0, r4, 2\n @p0 bra pass
         st.global [r5], r3\n exit"
    );
    let rounds = links.max(32).div_ceil(UNROLLED);
    let out = memory.allocate(4)?;
    device.launch(&assemble("chase.s", &source)?, &Launch::linear(1, 1, &[first, rounds, out]))?;
    let clocks = device.memory().load_word(out);
    [ring, out].into_iter().try_for_each(|address| device.memory_mut().free(address))?;
    Ok(f64::from(clocks) / f64::from(rounds * UNROLLED))
}

/// The GB/s, read plus written, of a copy by as many threads as the chip holds.
fn copy(device: &mut Device, rounds: u32) -> Result<f64, Box<dyn Error>> {
    let (threads, config) = (256, device.config());
    let blocks = (config.sms() * config.warps * 32) as u32 / threads;
    let stride = 8 * blocks * threads;
    let bytes = rounds * stride;
    let memory = device.memory_mut();
    let (from, to) = (memory.allocate(bytes.into())?, memory.allocate(bytes.into())?);
    let data: Vec<u8> = (0..bytes / 4).flat_map(u32::to_le_bytes).collect();
    memory.write(from, &data)?;
    let launch = Launch::linear(blocks, threads, &[from, to, bytes, stride]);
    let cycles = device.launch(&assemble("copy.s", COPY)?, &launch)?.counts.shader_cycles;
    let mut copied = vec![0; data.len()];
    device.memory().read(to, &mut copied)?;
    if copied != data {
        return Err("the copy differs from its source".into());
    }
    let microseconds = cycles.unwrap_or(0) as f64 / device.config().shader_mhz as f64;
    Ok(2.0 * f64::from(bytes) / microseconds / 1000.0)
}

/// Fails unless each measured figure is within `tolerance` of the published one.
fn compare(figures: &[(&str, f64, f64)], tolerance: f64) -> Outcome {
    if figures
        .iter()
        .all(|(_, published, measured)| (measured / published - 1.0).abs() <= tolerance)
    {
        return Ok(());
    }
    Err(Failure::of(format!("published and measured differ: {figures:?}")))
}

/// On one TPC of `gt200`, loads take within 5% of the silicon's clocks at every level. Constant
/// loads are published without the 24 clocks that any instruction takes.
pub fn has_the_latencies_of_the_silicon(runner: &Runner) -> Outcome {
    let mut config = Config::gt200();
    config.tpcs = 1;
    let mut device = runner.device(&config)?;
    let mut chase =
        |space, links, stride| chase(&mut device, space, links, stride).map_err(Failure::of);
    let pipeline = 24.0;
    let figures = [
        ("constant L2", 81.0, chase("const", 24, 256)? - pipeline),
        ("constant L3", 220.0, chase("const", 64, 256)? - pipeline),
        ("global", 441.0, chase("global", 32, 256)?),
        ("TLB L2", 487.0, chase("global", 32, 512 << 10)?),
        ("TLB miss", 699.0, chase("global", 128, 512 << 10)?),
    ];
    compare(&figures, 0.05)
}

/// A copy moves within 15% of the silicon's bytes a second.
pub fn copies_as_fast_as_the_silicon(runner: &Runner) -> Outcome {
    let measure = |config, rounds| copy(&mut runner.device(&config)?, rounds).map_err(Failure::of);
    let figures = [
        ("g80", 76.0, measure(Config::g80(), 8)?),
        ("gt200", 127.0, measure(Config::gt200(), 12)?),
    ];
    compare(&figures, 0.15)
}

crate::properties! {
    "gpu" {
        #[ours] has_the_latencies_of_the_silicon: "Loads on `gt200` take the published clocks, within 5%.",
        #[ours] copies_as_fast_as_the_silicon: "Copies on `g80` and `gt200` reach the published rates, within 15%.",
    }
}
