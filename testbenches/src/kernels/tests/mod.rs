//! Whole kernels, on the model and on the chip.

mod arithmetic;
mod barriers;
mod exchanges;
mod joins;
mod semantics;

use tesla_isa::host::Counter;
use tesla_isa::{Config, Kernel, assemble};
use tesla_sim::driver::{Device, DeviceKind, Launch, LaunchError};

use super::{EXAMPLES, download, upload};

fn model(config: &Config) -> Device {
    Device::new(config, DeviceKind::Model).unwrap()
}

fn chip(config: &Config) -> Device {
    Device::new(config, DeviceKind::default()).unwrap()
}

fn kernel(source: &str) -> Kernel {
    assemble("test.s", source).unwrap_or_else(|error| panic!("{error}"))
}

/// Runs a kernel whose one parameter is a buffer, and gives the buffer back.
fn run(
    device: &mut Device,
    kernel: &Kernel,
    launch: Launch,
    words: &[u32],
) -> Result<Vec<u32>, LaunchError> {
    let buffer = upload(device, words).unwrap();
    let outcome =
        device.launch(kernel, &Launch { parameters: buffer.to_le_bytes().into(), ..launch });
    device.memory_mut().free(buffer).unwrap();
    outcome.map(|_| download(device, buffer, words.len() as u32))
}

/// Every counter that the model keeps has the same value on the chip, for the last launch.
#[track_caller]
fn assert_same_counts(model: &Device, chip: &Device) {
    let [model, chip] = [model, chip].map(|device| device.stats().launches.last().unwrap());
    for &counter in Counter::ALL.iter().filter(|&&it| model.counts.counter(it).is_some()) {
        let [wanted, found] = [model, chip].map(|launch| launch.counts.counter(counter));
        assert_eq!(found, wanted, "{} of {}", counter.name(), model.kernel);
    }
}

#[test]
fn examples_match_the_host_on_the_model() {
    for preset in Config::PRESETS {
        let mut device = model(&Config::preset(preset).unwrap());
        for example in EXAMPLES {
            example.run(&mut device).unwrap();
            let launch = device.stats().launches.last().unwrap();
            let resident = launch.blocks_per_sm * device.config().sms() as u32;
            assert!(launch.grid.iter().product::<u32>() > resident, "{}", example.name);
        }
    }
}

fn examples_match_the_host_and_the_model(config: &Config) {
    let (mut model, mut chip) = (model(config), chip(config));
    for example in EXAMPLES {
        let [wanted, found] = [&mut model, &mut chip].map(|device| example.run(device).unwrap());
        assert!(found == wanted, "{} differs from the model", example.name);
        assert_same_counts(&model, &chip);
    }
}

#[test]
fn examples_on_the_mini_chip() {
    examples_match_the_host_and_the_model(&Config::mini());
}

#[test]
fn examples_on_the_mini_fermi_chip() {
    examples_match_the_host_and_the_model(&Config::mini_fermi());
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn examples_on_the_mini_turing_chip() {
    examples_match_the_host_and_the_model(&Config::mini_turing());
}

#[test]
fn examples_on_the_g80_chip() {
    examples_match_the_host_and_the_model(&Config::g80());
}
