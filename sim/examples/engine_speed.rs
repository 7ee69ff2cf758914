//! Times one engine on busy and sparse kernels. Arguments: `ENGINE PRESET [WORKLOAD]`.

#[path = "../tests/main/engine/workload.rs"]
mod workload;

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use tesla_isa::Config;
use tesla_sim::driver::Device;
use workload::Workload;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [engine, gpu, only @ ..] = &arguments[..] else {
        return Err("usage: engine_speed ENGINE PRESET [WORKLOAD]".into());
    };
    let config = Config::load(gpu, &[])?;
    let sms = config.sms() as u32;
    let workloads = [
        ("matrix-multiply", Workload::MatrixMultiply { tiles: 3 * sms, depth: 128 }),
        ("vector-add", Workload::VectorAdd(8192 * sms)),
        ("collatz", Workload::Collatz(768 * sms)),
        ("box-muller", Workload::BoxMuller(4096 * sms)),
        ("one-block", Workload::MatrixMultiply { tiles: 1, depth: 256 }),
    ];

    // This thread's time on a processor, where Linux tells it: other load then matters less.
    let began = Instant::now();
    let seconds = || {
        let figures = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
        let nanoseconds = figures.split(' ').next().and_then(|first| first.parse::<f64>().ok());
        nanoseconds.map_or(began.elapsed().as_secs_f64(), |nanoseconds| nanoseconds / 1e9)
    };
    let start = seconds();
    let mut device = Device::new(&config, engine.parse()?)?;
    Workload::VectorAdd(1).run(&mut device);
    println!("set-up and a launch of one thread: {:.2} s", seconds() - start);

    let chosen = |name: &str| only.is_empty() || only.iter().any(|wanted| wanted == name);
    for (name, workload) in workloads.into_iter().filter(|workload| chosen(workload.0)) {
        let start = seconds();
        let (memory, counts) = workload.run(&mut device);
        let cycles = counts.shader_cycles.unwrap_or(0);
        let rate = cycles as f64 / (seconds() - start);
        let mut hasher = DefaultHasher::new();
        memory.hash(&mut hasher);
        println!(
            "{name:16} {cycles:7} cycles {rate:8.0} a second, output {:016x}",
            hasher.finish()
        );
    }
    Ok(())
}
