//! The ULX3S. Its pins are those of its makers' `ulx3s_v20.lpf`, for versions 2 and 3.0.

use tesla_board::Ulx3s;
use tesla_export::check::check;
use tesla_export::netlist::Netlist;
use tesla_export::verilog::{Options, Prefix, SHELL_INSTANCE, Verilog};
use tesla_isa::Config;

use super::BoardError;
use super::pll::{Pll, Wanted};

const OSCILLATOR: &str = "clk_25mhz";

/// Each pin, its ball and its buffer's settings. All are of 3.3 V.
const PINS: [(&str, &str, &str); 9] = [
    (OSCILLATOR, "G2", "PULLMODE=NONE"),
    ("button_n", "D6", "PULLMODE=UP"),
    ("ftdi_txd", "M1", "PULLMODE=UP"),
    ("ftdi_rxd", "L4", "PULLMODE=UP DRIVE=4"),
    ("led_ready", "B2", "PULLMODE=NONE DRIVE=4"),
    ("led_running", "C2", "PULLMODE=NONE DRIVE=4"),
    ("led_busy", "C1", "PULLMODE=NONE DRIVE=4"),
    ("led_irq", "D2", "PULLMODE=NONE DRIVE=4"),
    ("wifi_gpio0", "L2", "PULLMODE=NONE DRIVE=4"),
];

/// A GPU on the ULX3S, lowered and checked.
pub struct Ulx3sDesign {
    netlist: Netlist,
    clocks: [Wanted; 3],
    pll: Pll,
}

/// The files for a board, and the names that tools need.
#[non_exhaustive]
pub struct BoardExport<'a> {
    /// The files.
    pub verilog: Verilog<'a>,
    /// The module to synthesise: a shell that holds the PLL and the netlist's top.
    pub top: String,
    /// The name of that top's instance in it.
    pub instance: &'static str,
    /// The name of the file that has the pins and the clocks.
    pub lpf: String,
}

impl Ulx3sDesign {
    /// The board with the GPU that a valid `config` describes.
    pub fn new(config: &Config) -> Result<Self, BoardError> {
        let board = Ulx3s::new(config).map_err(BoardError::Config)?;
        let clocks = [
            ("core_clk", config.core_mhz),
            ("shader_clk", config.shader_mhz),
            ("mem_clk", config.mem_mhz),
        ];
        let pll = Pll::find(Ulx3s::OSCILLATOR_MHZ, clocks).map_err(BoardError::Config)?;
        let netlist = Netlist::lower(&board).map_err(BoardError::Faults)?;
        check(&netlist).map_err(BoardError::Faults)?;
        Ok(Self { netlist, clocks, pll })
    }

    /// All but the PLL.
    pub fn netlist(&self) -> &Netlist {
        &self.netlist
    }

    /// Its Verilog and its constraints.
    pub fn export(&self, prefix: Prefix) -> BoardExport<'_> {
        let mut verilog = Verilog::new(&self.netlist, &Options { prefix, probes: false });
        let top = verilog.add_shell(&self.pll.primitive(OSCILLATOR, "locked"));
        let lpf = format!("{top}.lpf");
        verilog.add(lpf.clone(), ("# ", ""), &self.constraints());
        BoardExport { verilog, top, instance: SHELL_INSTANCE, lpf }
    }

    fn constraints(&self) -> String {
        let mut text = String::from("SYSCONFIG CONFIG_IOVOLTAGE=3.3 COMPRESS_CONFIG=ON;\n\n");
        for (pin, ball, buffer) in PINS {
            text += &format!("LOCATE COMP \"{pin}\" SITE \"{ball}\";\n");
            text += &format!("IOBUF PORT \"{pin}\" IO_TYPE=LVCMOS33 {buffer};\n");
        }
        text += &format!("\nFREQUENCY PORT \"{OSCILLATOR}\" {} MHZ;\n", Ulx3s::OSCILLATOR_MHZ);
        for (net, mhz) in self.clocks {
            text += &format!("FREQUENCY NET \"{net}\" {mhz} MHZ;\n");
        }
        text
    }
}
