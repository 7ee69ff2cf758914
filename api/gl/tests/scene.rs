//! The demo's scene.

use std::collections::HashSet;

use tesla_isa::Config;
use tesla_sim::driver::{Device, DeviceKind};

#[test]
fn the_torus_is_lit_and_textured_under_the_sky() {
    let mut device = Device::new(&Config::g80(), DeviceKind::Model).unwrap();
    let (frame, _) = tesla_gl::draw_scene(&mut device, [336, 224]).unwrap();
    assert_eq!(frame.pixels[0], [150, 190, 230]);
    let is_green = |&&[red, green, blue]: &&[u8; 3]| green > red && green / 2 > blue;
    let greens: Vec<_> = frame.pixels.iter().filter(is_green).collect();
    assert!(greens.len() > 10_000, "{} pixels", greens.len());
    assert!(HashSet::<_>::from_iter(greens).len() > 500);
}
