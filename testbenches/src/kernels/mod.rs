//! The assembly kernels of `examples/asm`, each with its inputs and the host's answer.

#[cfg(test)]
mod tests;

use std::error::Error;

use tesla_isa::{Kernel, assemble};
use tesla_sim::driver::{Device, Launch};

/// A result, or why there is none.
pub type Checked<T> = Result<T, Box<dyn Error>>;

/// A kernel that can check itself.
pub struct Example {
    /// Its name.
    pub name: &'static str,
    /// Its assembly.
    pub source: &'static str,
    check: fn(&mut Device, &Kernel) -> Checked<Vec<u32>>,
}

macro_rules! examples {
    ($($name:ident),*) => {
        &[$(Example {
            name: stringify!($name),
            source: include_str!(concat!("../../asm/", stringify!($name), ".s")),
            check: $name,
        }),*]
    };
}

/// Every example.
pub const EXAMPLES: &[Example] =
    examples!(vector_add, matrix_multiply, reduction, collatz, box_muller);

impl Example {
    /// Runs it with more blocks than the device holds at once, at a size that is no multiple of a
    /// warp. Gives the words that it wrote, if they match the host's and nothing after them changed.
    pub fn run(&self, device: &mut Device) -> Checked<Vec<u32>> {
        let kernel = assemble(&format!("{}.s", self.name), self.source)?;
        (self.check)(device, &kernel).map_err(|error| format!("{}: {error}", self.name).into())
    }
}

/// Allocates a buffer that holds `words`.
pub fn upload(device: &mut Device, words: &[u32]) -> Checked<u32> {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let address = device.memory_mut().allocate(bytes.len() as u64)?;
    device.memory_mut().write(address, &bytes)?;
    Ok(address)
}

/// The `count` words at `address`.
pub fn download(device: &Device, address: u32, count: u32) -> Vec<u32> {
    (0..count).map(|index| device.memory().load_word(address + 4 * index)).collect()
}

/// Launches with the inputs' addresses, the output's address and then `sizes` as the parameters.
fn launch(
    device: &mut Device,
    kernel: &Kernel,
    [grid, block]: [[u32; 3]; 2],
    inputs: &[&[u32]],
    output_words: u32,
    sizes: &[u32],
) -> Checked<Vec<u32>> {
    const UNTOUCHED: u32 = 0xdead_beef;
    const MARGIN: u32 = 512;
    let output = upload(device, &vec![UNTOUCHED; (output_words + MARGIN) as usize])?;
    let mut parameters = inputs.iter().map(|it| upload(device, it)).collect::<Checked<Vec<_>>>()?;
    parameters.extend([output].iter().chain(sizes));
    device.launch(kernel, &Launch { grid, block, ..Launch::linear(1, 1, &parameters) })?;
    let margin = download(device, output + 4 * output_words, MARGIN);
    if margin.iter().any(|&word| word != UNTOUCHED) {
        return Err("it wrote past the end of its output".into());
    }
    Ok(download(device, output, output_words))
}

/// How many blocks the device holds at once.
fn capacity(device: &Device, kernel: &Kernel, threads: u32) -> Checked<u32> {
    let (config, shared) = (device.config(), kernel.shared_bytes as usize);
    let fit = config.occupancy(threads as usize, kernel.registers as usize, shared)?;
    Ok((fit.blocks * config.sms()) as u32)
}

/// A row of blocks that overfills the device, and a count of items that ends within the last block.
fn overfill(device: &Device, kernel: &Kernel, threads: u32) -> Checked<([[u32; 3]; 2], u32)> {
    let blocks = capacity(device, kernel, threads)? + 3;
    Ok(([[blocks, 1, 1], [threads, 1, 1]], blocks * threads - 13))
}

/// Numbers below `limit` that look random.
fn scattered(count: u32, limit: u32) -> Vec<u32> {
    let hash = |index: u32| (index + count).wrapping_mul(0x9e37_79b9).rotate_left(13);
    (0..count).map(|index| hash(hash(index) >> 1) % limit).collect()
}

/// Small whole numbers as floats. Arithmetic on them is exact, so no rounding hides an error.
fn as_floats(integers: &[u32]) -> Vec<u32> {
    integers.iter().map(|&integer| (integer as f32).to_bits()).collect()
}

fn expect(found: Vec<u32>, wanted: &[u32]) -> Checked<Vec<u32>> {
    match found.iter().zip(wanted).position(|(found, wanted)| found != wanted) {
        Some(at) => Err(format!("word {at} is {:#x}, not {:#x}", found[at], wanted[at]).into()),
        None => Ok(found),
    }
}

fn vector_add(device: &mut Device, kernel: &Kernel) -> Checked<Vec<u32>> {
    let (shape, n) = overfill(device, kernel, 100)?;
    let (x, y) = (scattered(n, 10_000), scattered(n, 777));
    device.memory_mut().write_constants(0, [3f32, 5.0].map(f32::to_le_bytes).as_flattened())?;
    let found = launch(device, kernel, shape, &[&as_floats(&x), &as_floats(&y)], n, &[n])?;
    let wanted: Vec<_> = x.iter().zip(&y).map(|(x, y)| 3 * x + 5 * y).collect();
    expect(found, &as_floats(&wanted))
}

fn matrix_multiply(device: &mut Device, kernel: &Kernel) -> Checked<Vec<u32>> {
    let grid = [capacity(device, kernel, 256)? / 2 + 1, 2, 1];
    let (m, n, k) = (21, 16 * grid[0] - 5, 19);
    let (a, b) = (scattered(m * k, 100), scattered(k * n, 91));
    let inputs = [&as_floats(&a)[..], &as_floats(&b)];
    let found = launch(device, kernel, [grid, [16, 16, 1]], &inputs, m * n, &[m, n, k])?;
    let term = |at: u32, i: u32| a[(at / n * k + i) as usize] * b[(i * n + at % n) as usize];
    let wanted: Vec<_> = (0..m * n).map(|at| (0..k).map(|i| term(at, i)).sum()).collect();
    expect(found, &as_floats(&wanted))
}

fn reduction(device: &mut Device, kernel: &Kernel) -> Checked<Vec<u32>> {
    let (shape, n) = overfill(device, kernel, 128)?;
    let x = scattered(n, 1 << 24);
    let found = launch(device, kernel, shape, &[&x], shape[0][0], &[n])?;
    expect(found, &x.chunks(128).map(|part| part.iter().sum()).collect::<Vec<_>>())
}

fn collatz(device: &mut Device, kernel: &Kernel) -> Checked<Vec<u32>> {
    let (shape, n) = overfill(device, kernel, 40)?;
    let x: Vec<_> = scattered(n, 13).iter().map(|x| x + 1).collect();
    let found = launch(device, kernel, shape, &[&x], n, &[n])?;
    let next = |&x: &u32| (x > 1).then_some(if x % 2 == 0 { x / 2 } else { 3 * x + 1 });
    let steps = |&x: &u32| std::iter::successors(Some(x), next).count() as u32 - 1;
    expect(found, &x.iter().map(steps).collect::<Vec<_>>())
}

fn box_muller(device: &mut Device, kernel: &Kernel) -> Checked<Vec<u32>> {
    /// The SFU's 22 bits, less what six functions in a row and a radius of up to 3 cost.
    const TOLERANCE: f64 = 1e-5;
    let (shape, n) = overfill(device, kernel, 100)?;
    let uniform = |&step: &u32| (0.01 + step as f32 / 1024.0).to_bits();
    let pairs: Vec<_> = scattered(2 * n, 1000).iter().map(uniform).collect();
    let found = launch(device, kernel, shape, &[&pairs], 2 * n, &[n])?;
    let float = |word: u32| f64::from(f32::from_bits(word));
    for (at, &word) in found.iter().enumerate() {
        let radius = (-2.0 * float(pairs[at & !1]).ln()).sqrt();
        let (sin, cos) = (std::f64::consts::TAU * float(pairs[at | 1])).sin_cos();
        let wanted = [radius * cos, (radius * sin).exp()][at % 2];
        if !(0.0..TOLERANCE * wanted.abs().max(1.0)).contains(&(float(word) - wanted).abs()) {
            return Err(format!("number {at} is {}, not {wanted}", float(word)).into());
        }
    }
    Ok(found)
}
