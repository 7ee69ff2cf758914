//! The model's threads change nothing that a program can see.

use super::{MINI_FERMI, MODEL, built, outcome, sandbox, stats};

#[test]
fn a_racy_program_does_the_same_on_any_number_of_threads() {
    let sandbox = sandbox();
    sandbox.run("cc -O2 -arch=sm_20 programs/schedule.cu").succeeds();
    let run = |threads: u32, watchdog: u32| {
        let settings = format!(
            "{MODEL} {MINI_FERMI} TESLA_SET=tpcs=3 TESLA_STATS=stats.json \
             TESLA_THREADS={threads} TESLA_WATCHDOG={watchdog}"
        );
        let ran = outcome(&mut built(&sandbox, "a.out", &settings));
        let mut launches = stats(&sandbox)["launches"].take();
        launches.as_array_mut().unwrap().iter_mut().for_each(|it| it["sim_seconds"] = 0.into());
        (ran.status, ran.stdout, ran.stderr, launches)
    };
    let (whole, stopped) = (run(1, 0), run(1, 20_000));
    assert!(whole.1.matches("has number").count() == 19 && whole.2.contains("fault in kernel"));
    assert!(stopped.2.contains("watchdog"), "{}", stopped.2);
    assert_eq!(run(4, 0), whole);
    assert_eq!(run(4, 20_000), stopped);
}
