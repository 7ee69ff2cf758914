//! The ECP5's PLL, the primitive EHXPLLL. Its limits are those of Project Trellis's `ecppll`.

use std::ops::RangeInclusive;

use tesla_export::verilog::Primitive;

const VCO_MHZ: RangeInclusive<usize> = 400..=800;
const OUTPUT_MHZ: RangeInclusive<usize> = 10..=400;
const LEAST_COMPARED_KHZ: usize = 3125;
/// The outputs that are free for clocks. The first, `CLKOP`, closes the loop.
const OUTPUTS: [&str; 3] = ["CLKOS", "CLKOS2", "CLKOS3"];

/// A clock's net, and its frequency in MHz.
pub(super) type Wanted = (&'static str, usize);

/// Dividers that make three clocks exactly.
///
/// The loop holds `vco / loop_divider / feedback_divider` to `input / input_divider`, and each clock
/// is a whole fraction of the VCO.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Pll {
    input_divider: usize,
    feedback_divider: usize,
    loop_divider: usize,
    vco_mhz: usize,
    clocks: [Wanted; 3],
}

impl Pll {
    /// The setting that compares at the highest frequency, which has the least jitter, and then has
    /// its VCO nearest the middle of its range.
    pub fn find(input_mhz: usize, clocks: [Wanted; 3]) -> Result<Self, String> {
        let makes = |vco: usize, mhz: usize| OUTPUT_MHZ.contains(&mhz) && vco.is_multiple_of(mhz);
        let mut vcos: Vec<_> =
            VCO_MHZ.filter(|&vco| clocks.iter().all(|&(_, mhz)| makes(vco, mhz))).collect();
        vcos.sort_by_key(|vco| vco.abs_diff(VCO_MHZ.start().midpoint(*VCO_MHZ.end())));
        let with = |input_divider: usize, vco_mhz: usize| {
            let scaled = vco_mhz * input_divider;
            let ratio = scaled.is_multiple_of(input_mhz).then_some(scaled / input_mhz)?;
            let loop_divider = (2..=vco_mhz / OUTPUT_MHZ.start())
                .rfind(|&divider| ratio.is_multiple_of(divider) && ratio / divider <= 80)?;
            let feedback_divider = ratio / loop_divider;
            Some(Self { input_divider, feedback_divider, loop_divider, vco_mhz, clocks })
        };
        let mut input_dividers = 1..=1000 * input_mhz / LEAST_COMPARED_KHZ;
        let found = input_dividers.find_map(|by| vcos.iter().find_map(|&vco| with(by, vco)));
        found.ok_or_else(|| {
            let [a, b, c] = clocks.map(|(net, mhz)| format!("{net} at {mhz} MHz"));
            let ((least, most), (low, high)) = (OUTPUT_MHZ.into_inner(), VCO_MHZ.into_inner());
            format!(
                "the board's PLL cannot make {a}, {b} and {c}: each must be from {least} to {most} \
                 MHz, and all must divide one multiple of 5 MHz from {low} to {high}"
            )
        })
    }

    /// The instance, which takes its input from the pin `input` and says on `locked` when it is steady.
    pub fn primitive(&self, input: &'static str, locked: &'static str) -> Primitive {
        let mut parameters = vec![
            ("CLKI_DIV".into(), self.input_divider.to_string()),
            ("CLKFB_DIV".into(), self.feedback_divider.to_string()),
            ("FEEDBK_PATH".into(), "\"CLKOP\"".into()),
        ];
        let mut outputs = vec![("CLKOP", "feedback", self.loop_divider)];
        let clocks = OUTPUTS.into_iter().zip(self.clocks);
        outputs.extend(clocks.map(|(port, (net, mhz))| (port, net, self.vco_mhz / mhz)));
        for (port, _, divider) in &outputs {
            parameters.push((format!("{port}_ENABLE"), "\"ENABLED\"".into()));
            parameters.push((format!("{port}_DIV"), divider.to_string()));
            parameters.push((format!("{port}_CPHASE"), (divider - 1).to_string()));
        }
        let unused = ["RST", "STDBY", "PHASESEL0", "PHASESEL1", "PLLWAKESYNC", "ENCLKOP"]
            .map(|it| (it, "1'b0"));
        let at_rest = ["PHASEDIR", "PHASESTEP", "PHASELOADREG"].map(|it| (it, "1'b1"));
        let outputs = outputs.iter().map(|&(port, net, _)| (port, net));
        Primitive {
            cell: "EHXPLLL",
            instance: "u_pll",
            doc: format!("The PLL. Its VCO runs at {} MHz.", self.vco_mhz),
            // The loop filter.
            attributes: vec![
                ("ICP_CURRENT", "12"),
                ("LPF_RESISTOR", "8"),
                ("MFG_ENABLE_FILTEROPAMP", "1"),
                ("MFG_GMCREF_SEL", "2"),
            ],
            parameters,
            from_pins: vec![("CLKI", input)],
            inputs: [&[("CLKFB", "feedback")], &unused[..], &at_rest].concat(),
            outputs: outputs.chain([("LOCK", locked)]).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(a: usize, b: usize, c: usize) -> Result<Pll, String> {
        Pll::find(25, [("a", a), ("b", b), ("c", c)])
    }

    #[test]
    fn a_setting_is_found_just_when_the_message_says_and_keeps_the_limits() {
        for (a, b) in (1..=410).flat_map(|a| [10, 16, 25, 33, 48, 60].map(|b| (a, b))) {
            let divides = |vco: usize| vco.is_multiple_of(a) && vco.is_multiple_of(b);
            let is_possible = (10..=400).contains(&a) && (400..=800).step_by(5).any(divides);
            let Ok(pll) = find(a, b, b) else {
                assert!(!is_possible, "{a} and {b} MHz are refused");
                continue;
            };
            let Pll { input_divider, feedback_divider, loop_divider, vco_mhz, .. } = pll;
            assert!(is_possible && divides(vco_mhz) && (400..=800).contains(&vco_mhz), "{pll:?}");
            assert_eq!(25 * feedback_divider * loop_divider, vco_mhz * input_divider, "{pll:?}");
            assert!(input_divider <= 8 && feedback_divider <= 80, "{pll:?}");
            assert!((10 * loop_divider..=400 * loop_divider).contains(&vco_mhz), "{pll:?}");
        }
    }

    #[test]
    fn round_clocks_need_no_input_divider() {
        let pll = find(25, 50, 25).unwrap();
        assert_eq!((pll.input_divider, pll.feedback_divider, pll.loop_divider), (1, 1, 24));
    }
}
