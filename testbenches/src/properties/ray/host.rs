//! Programs in C++: the host's builder of trees, and Embree.

use tesla_cuda::toolchain::FILES;
use tesla_isa::ray::NO_TRIANGLE;

use super::scene::Scene;
use super::world::World;
use crate::harness::Failure;
use crate::oracle::ray::Ray;
use crate::outside::Workshop;

/// A folder with those programs. Each reads files of words, and prints words in hexadecimal.
pub struct Host(Workshop);

impl Host {
    pub fn new() -> Result<Self, Failure> {
        let workshop = Workshop::new()?;
        FILES.iter().try_for_each(|(path, text)| workshop.write(path, text))?;
        workshop.write("words.h", include_str!("host/words.h"))?;
        workshop.write("build.cpp", include_str!("host/build.cpp"))?;
        workshop.run("g++", &["-Iinclude", "build.cpp", "-o", "build"], "install g++")?;
        Ok(Self(workshop))
    }

    pub fn with_embree(self) -> Result<Self, Failure> {
        self.0.write("embree.cpp", include_str!("host/embree.cpp"))?;
        let compile = |library| {
            let arguments = ["embree.cpp", library, "-o", "embree"];
            self.0.run("g++", &arguments, "install libembree-dev")
        };
        compile("-lembree4").or_else(|_| compile("-lembree3"))?;
        Ok(self)
    }

    fn write(&self, name: &str, words: impl Iterator<Item = u32>) -> Result<(), Failure> {
        self.0.write(name, Vec::from_iter(words.flat_map(u32::to_ne_bytes)))
    }

    fn run(&self, program: &str, scene: &Scene) -> Result<Vec<u32>, Failure> {
        self.write("triangles", scene.triangles.iter().flatten().flatten().map(|it| it.to_bits()))?;
        let printed = self.0.run("env", &[program], "install g++")?;
        printed.lines().map(|line| u32::from_str_radix(line, 16).map_err(Failure::of)).collect()
    }

    /// What `tesla::build_tree` makes of a scene.
    pub fn build(&self, scene: &Scene) -> Result<World, Failure> {
        Ok(World::of(self.run("./build", scene)?.as_chunks().0.iter().copied(), 0))
    }

    /// The triangle that each ray hits first.
    pub fn ask_embree(&self, scene: &Scene, rays: &[Ray]) -> Result<Vec<Option<usize>>, Failure> {
        self.write("rays", rays.iter().flat_map(Ray::words))?;
        let named = self.run("./embree", scene)?;
        Ok(named.into_iter().map(|it| (it != NO_TRIANGLE).then_some(it as usize)).collect())
    }
}
