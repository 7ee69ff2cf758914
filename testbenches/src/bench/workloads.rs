//! What a trial can be asked to run.

use tesla_isa::Config;
use tesla_sim::driver::{Counts, Device, Workload};
use tesla_support::failure::Result;

/// The width and the height of the frame.
const PIXELS: [u32; 2] = [144, 96];

/// A kernel, or the demo's scene.
#[derive(Clone, Copy, Debug)]
pub enum Work {
    Kernel(Workload),
    Frame,
}

/// The names of the workloads that the engines are compared on.
pub fn workload_names() -> Vec<&'static str> {
    Work::all(&Config::mini(), false).into_iter().map(|(name, _)| name).collect()
}

impl Work {
    /// The name of the one that is no kernel.
    pub const FRAME: &str = "frame";

    /// Each by name, sized for a GPU, whether or not that can run it. A baseline is asked for one by
    /// its index, so a new one goes at the end.
    pub fn all(config: &Config, is_scaling: bool) -> Vec<(&'static str, Self)> {
        let kernel = |(name, workload)| (name, Self::Kernel(workload));
        if is_scaling {
            return Workload::for_scaling(config).map(kernel).into();
        }
        let sms = config.sms() as u32;
        let later = [
            (Self::FRAME, Self::Frame),
            kernel(("convolution", Workload::Convolution { blocks: 4 * sms, rows: 24 })),
            kernel(("tensor-gemm", Workload::TensorChain { blocks: 2 * sms, times: 16 })),
        ];
        Workload::benchmarks(config).map(kernel).into_iter().chain(later).collect()
    }

    /// What a GPU would need to run it, if it lacks that.
    pub fn lack(self, config: &Config) -> Option<String> {
        match self {
            Self::Kernel(workload) => workload.lack(config).map(|key| format!("`{key}`")),
            Self::Frame => config.lacks_for_graphics().map(String::from),
        }
    }

    /// Runs it, and gives its output and what the hardware counted.
    pub fn run(self, device: &mut Device) -> Result<(Vec<u32>, Counts)> {
        match self {
            Self::Kernel(workload) => Ok(workload.run(device)?),
            Self::Frame => {
                let (frame, stats) = tesla_gl::draw_scene(device, PIXELS)?;
                let word =
                    |&[red, green, blue]: &[u8; 3]| u32::from_le_bytes([red, green, blue, 0]);
                Ok((frame.pixels.iter().map(word).collect(), stats.counts))
            }
        }
    }
}
