//! The sanitizer on random kernels: it is silent on those with no race, and reports each whose
//! result a missing barrier can change.

use tesla_testbenches::random::Random;

use super::findings;
use super::kernels::Kernel;
use crate::sandbox::Sandbox;

const GPUS: [&str; 3] = ["mini", "mini-fermi", "mini-turing"];

/// Launches each kernel, and prints the checksum of its second block.
const MAIN: &str = r#"
#include <cstdio>
void launch(void (*kernel)(unsigned *, unsigned *, int), int threads) {
    unsigned *out, *global, results[128], sum = 0;
    cudaMalloc(&out, 8 * threads), cudaMalloc(&global, 8 * threads);
    kernel<<<2, threads>>>(out, global, 2);
    cudaMemcpy(results, out + threads, 4 * threads, cudaMemcpyDeviceToHost);
    for (int t = 0; t < threads; t++) sum = sum * 33 + results[t];
    printf("%u\n", sum);
}
int main() {
"#;

/// Checks one program of so many kernels and their weakened twins. Gives the number of twins whose
/// result can change.
fn check(seed: u64, gpu: &str, count: usize) -> usize {
    let mut random = Random::new(seed);
    let mut kernels = Vec::new();
    while kernels.len() < 2 * count {
        let sound = Kernel::random(&mut random, gpu != "mini-turing");
        kernels.extend(sound.weakened(&mut random).into_iter().flat_map(|it| [sound.clone(), it]));
    }
    let name = |index| format!("k{index}");
    let sources = kernels.iter().enumerate().map(|(index, it)| it.source(&name(index)));
    let launches = kernels
        .iter()
        .enumerate()
        .map(|(index, it)| format!("launch(k{index}, {});\n", it.threads));
    let source: String = sources.chain([MAIN.into()]).chain(launches).chain(["}".into()]).collect();
    let ran = Sandbox::new().write("k.cu", source).run(&format!("run k.cu --sanitize --gpu {gpu}"));
    let (findings, sums) = (findings(&ran.stderr), Vec::from_iter(ran.stdout.lines()));
    assert_eq!(sums.len(), kernels.len(), "{ran:#?}");

    let mut unstable = 0;
    for (index, kernel) in kernels.iter().enumerate() {
        let own = Vec::from_iter(findings.iter().filter(|it| it.contains(&format!("`k{index}`"))));
        let wanted = kernels[index & !1].result(|it| it);
        let orders: [fn(u32) -> u32; 4] = [|it| it, |it| !it, |it| it ^ 21, |it| (it * 7 + 2) % 11];
        let is_stable = orders.iter().all(|order| kernel.result(order) == wanted)
            && sums[index] == wanted.to_string();
        let is_right = match index % 2 {
            0 => is_stable && own.is_empty(),
            _ => is_stable || own.iter().any(|it| it.starts_with("error: a race")),
        };
        assert!(
            is_right,
            "seed {seed} on {gpu}, stable: {is_stable}\n{}{own:#?}",
            kernel.source(&name(index))
        );
        unstable += usize::from(!is_stable);
    }
    unstable
}

#[test]
fn a_few_kernels() {
    assert!(check(1, GPUS[0], 12) + check(2, GPUS[2], 12) >= 12);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn five_thousand_kernels() {
    let unstable: usize = (0..50).map(|it| check(100 + it as u64, GPUS[it % 3], 100)).sum();
    println!("{unstable} of 5,000 weakened kernels can change their results, and all are reported");
    assert!(unstable >= 2500, "{unstable}");
}
