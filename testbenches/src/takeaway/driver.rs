//! A C header for the chip's registers, and the reference driver.

use std::fmt::Write;

use tesla_export::verilog::Verilog;
use tesla_isa::host::{
    self, CacheCounter, ChipRegister, ConfigRegister, Counter, Fault, GraphicsCounter,
};
use tesla_isa::host::{HostRegister, LaunchRegister, SmRegister, Status, Wait};
use tesla_isa::{CONSTANT_BANK_BYTES, Config, PARAMETER_BYTES};

/// Adds `registers.h`, `driver.h` and `driver.c`, with the export's prefix, to that of a whole chip.
pub fn add(export: &mut Verilog, config: &Config) {
    let prefix = export.prefix().to_string();
    let files = [
        ("registers.h", registers(config)),
        ("driver.h", include_str!("../../driver/tesla_driver.h").into()),
        ("driver.c", include_str!("../../driver/tesla_driver.c").into()),
    ];
    for (name, text) in files {
        let text = text.replace("tesla_", &prefix).replace("TESLA_", &prefix.to_uppercase());
        export.add(format!("{prefix}{name}"), ("/* ", " */"), &text);
    }
}

#[derive(Default)]
struct Header(String);

impl Header {
    /// Writes a group of constants, each with its name, its value and its meaning.
    fn group<'a>(
        &mut self,
        title: &str,
        start: &str,
        items: impl IntoIterator<Item = (&'a str, u32, &'a str)>,
    ) {
        self.0 += &format!("\n/* {title} */\n");
        for (name, value, meaning) in items {
            let name = format!("TESLA_{start}{}", name.to_uppercase());
            // Writing to a string cannot fail.
            let _ = writeln!(self.0, "#define {name:40} {value:#07x}u /* {meaning} */");
        }
    }
}

/// The name, a value and the meaning of each of some registers or codes.
macro_rules! each {
    ($all:expr, $value:expr) => {
        $all.iter().map(|&it| (it.name(), $value(it), it.meaning()))
    };
}

fn registers(config: &Config) -> String {
    let mut header = Header::default();
    let chip = [
        ("identity", host::IDENTITY, "What the register holds."),
        ("version", host::VERSION, "The version of this map."),
        ("sms", config.sms() as u32, "SMs."),
        ("warps", config.warps as u32, "Warp slots in each."),
        ("grid_depth", config.grid_depth.into(), "1 if grids have a third dimension."),
        (
            "memory_ports",
            config.memory_ports() as u32,
            "AXI ports, to which memory is dealt out in stripes.",
        ),
        ("stripe_bytes", 256, "The bytes of a stripe."),
        (
            "constant_bank_bytes",
            CONSTANT_BANK_BYTES,
            "The bytes of each of the two constant banks.",
        ),
        (
            "parameter_bytes",
            PARAMETER_BYTES,
            "Those of bank 0 that lie before a kernel's literals.",
        ),
    ];
    header.group("This chip.", "", chip);
    let title =
        "Control and state. Like all registers, they are 32-bit words at these byte addresses.";
    header.group(
        title,
        "REG_",
        each!(ChipRegister::of(config), |it| HostRegister::Chip(it).address()),
    );
    header.group(
        "The configuration.",
        "CONFIG_",
        each!(ConfigRegister::ALL, |it| HostRegister::Config(it).address()),
    );
    header.group(
        "The next launch.",
        "LAUNCH_",
        each!(LaunchRegister::of(config), |it| HostRegister::Launch(it).address()),
    );
    header.group(
        "The caches' counters.",
        "CACHE_",
        each!(CacheCounter::of(config), |it| HostRegister::Cache(it).address()),
    );
    if config.has_graphics() {
        header.group(
            "The graphics counters.",
            "GRAPHICS_",
            each!(GraphicsCounter::ALL, |it| HostRegister::Graphics(it).address()),
        );
    }
    let bases = [
        (
            "total_base",
            HostRegister::TOTAL_BASE,
            "With an SM's offset: that register, summed over all SMs.",
        ),
        ("sm_base", HostRegister::SM_BASE, "The first SM's registers."),
        ("sm_stride", HostRegister::SM_STRIDE, "From one SM's to the next one's."),
    ];
    header.group("Where the SMs' registers are.", "", bases);
    let offset = |register: SmRegister| 4 * u32::from(register.index());
    let others = [
        ("fault_kind", SmRegister::FaultKind, "The fault that halted it."),
        ("fault_pc", SmRegister::FaultPc, "The instruction that caused it."),
        ("fault_address", SmRegister::FaultAddress, "The address that did, in its own space."),
        (
            "fault_thread",
            SmRegister::FaultThread,
            "The lowest thread that did. The high half has its block's z.",
        ),
        (
            "fault_block",
            SmRegister::FaultBlock,
            "That thread's block: x in the low half, y in the high.",
        ),
        ("kernel", SmRegister::Kernel, "Which of the launches that run together it has."),
        (
            "warp_status",
            SmRegister::WarpStatus(0),
            "Slot 0's, of 32 in a row: what it waits for, in the lowest byte.",
        ),
        ("warp_pc", SmRegister::WarpPc(0), "Its next instruction."),
        ("warp_mask", SmRegister::WarpMask(0), "Its active threads."),
        ("warp_block", SmRegister::WarpBlock(0), "Its block: x in the low half, y in the high."),
    ];
    let counters = each!(Counter::of(config), |it| offset(SmRegister::Counter(it)));
    header.group(
        "An SM's registers, as offsets.",
        "SM_",
        counters.chain(others.map(|it| (it.0, offset(it.1), it.2))),
    );
    let commands = [
        ("start", host::CONTROL_START, "Starts a launch."),
        ("acknowledge", host::CONTROL_ACKNOWLEDGE, "Lowers irq."),
        ("stop", host::CONTROL_STOP, "Halts every SM until a reset."),
        ("run", host::CONTROL_RUN, "Runs a command buffer."),
    ];
    header.group("What to write to `control`.", "CONTROL_", commands);
    header.group("What `status` holds.", "STATUS_", each!(Status::ALL, |it| it as u32));
    header.group("What `fault_kind` holds.", "FAULT_", each!(Fault::ALL, |it| it as u32));
    header.group("What a warp waits for.", "WAIT_", each!(Wait::ALL, |it| it as u32));
    format!("#ifndef TESLA_REGISTERS_H\n#define TESLA_REGISTERS_H\n{}\n#endif\n", header.0)
}
