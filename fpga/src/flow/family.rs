//! The FPGAs, and how much of one each of Yosys's cells takes.

use serde::Serialize;

/// A kind of FPGA.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// Lattice ECP5, measured against the LFE5U-85F
    Ecp5,
    /// Xilinx 7-series, measured against the XC7A100T
    Xilinx7,
}

#[derive(Clone, Copy, Serialize)]
pub struct Usage {
    pub used: u64,
    pub available: u64,
}

#[derive(Clone, Copy, Serialize)]
pub struct Resources {
    /// With those that serve as carry logic or as RAM.
    pub luts: Usage,
    pub flip_flops: Usage,
    /// Of 18 Kbit.
    pub block_rams: Usage,
    pub multipliers: Usage,
}

impl Resources {
    pub fn named(&self) -> [(&'static str, Usage); 4] {
        [
            ("LUTs", self.luts),
            ("flip-flops", self.flip_flops),
            ("block RAMs", self.block_rams),
            ("multipliers", self.multipliers),
        ]
    }
}

impl Family {
    pub(super) fn device(self) -> &'static str {
        match self {
            Self::Ecp5 => "LFE5U-85F",
            Self::Xilinx7 => "XC7A100T",
        }
    }

    /// What cells of these types take of the device.
    pub(super) fn count<'a>(self, cells: impl Iterator<Item = &'a str>) -> Resources {
        let [mut luts, mut flip_flops, mut block_rams, mut multipliers] = match self {
            Self::Ecp5 => [83_640, 83_640, 208, 156],
            Self::Xilinx7 => [63_400, 126_800, 270, 240],
        }
        .map(|available| Usage { used: 0, available });
        for cell in cells {
            let (usage, amount) = match cell {
                "LUT1" | "LUT2" | "LUT3" | "LUT4" | "LUT5" | "LUT6" | "INV" => (&mut luts, 1),
                "SRL16E" | "SRLC32E" | "RAM32X1S" | "RAM64X1S" => (&mut luts, 1),
                "CCU2C" | "RAM32X1D" | "RAM64X1D" | "RAM128X1S" => (&mut luts, 2),
                "RAM32M" | "RAM64M" | "RAM128X1D" | "RAM256X1S" => (&mut luts, 4),
                // Four hold the bits, and the write port blocks two more.
                "TRELLIS_DPR16X4" => (&mut luts, 6),
                "TRELLIS_FF" | "FDRE" | "FDSE" | "FDCE" | "FDPE" => (&mut flip_flops, 1),
                "DP16KD" | "PDPW16KD" | "RAMB18E1" => (&mut block_rams, 1),
                "RAMB36E1" => (&mut block_rams, 2),
                "MULT18X18D" | "DSP48E1" => (&mut multipliers, 1),
                _ => continue,
            };
            usage.used += amount;
        }
        Resources { luts, flip_flops, block_rams, multipliers }
    }
}
