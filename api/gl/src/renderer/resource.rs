//! Buffers and textures in device memory.
//!
//! A buffer is its bytes. A texture is its levels in turn, each of them its layers in turn, and each
//! layer a surface. So whatever can be sampled can be drawn on.

use std::collections::BTreeMap;

use tesla_isa::graphics::surface;
use tesla_sim::driver::Memory;

use super::no_such;
use crate::gallium::{Format, Region, Target, Template};
use crate::{Result, damaged};

static ZEROS: [u8; 1 << 16] = [0; _];

pub struct Resource {
    pub template: Template,
    pub address: u32,
    /// It has been drawn on since it was last fetched whole.
    pub is_fresh: bool,
}

impl Resource {
    /// The address of a layer of a level.
    pub fn surface(&self, level: u32, layer: u32) -> u32 {
        self.address + offset(&self.template, level, layer) as u32
    }

    /// Whether that exists.
    pub fn has_surface(&self, level: u32, layer: u32) -> bool {
        let Template { target, levels, .. } = self.template;
        target != Target::Buffer && level < levels && layer < self.template.level_size(level)[2]
    }

    /// The address of each texel of a region, in the order of Mesa's bytes.
    fn texels(&self, region: &Region) -> impl Iterator<Item = u32> {
        let pitch = surface::pitch(self.template.level_size(region.level)[0]);
        region.rows().flat_map(move |[x, y, z]| {
            let base = self.surface(region.level, z);
            (x..x + region.size[0]).map(move |x| base + surface::offset(pitch, x, y))
        })
    }
}

/// The bytes before a layer of a level.
fn offset(template: &Template, level: u32, layer: u32) -> u64 {
    let bytes = |level, layers: Option<u32>| {
        let [width, height, all] = template.level_size(level);
        u64::from(surface::bytes(width, height)) * u64::from(layers.unwrap_or(all))
    };
    (0..level).map(|level| bytes(level, None)).sum::<u64>() + bytes(level, Some(layer))
}

/// Turns Mesa's texel into the chip's, which has red first, or back.
pub fn reorder(format: Format, [first, green, third, alpha]: [u8; 4]) -> [u8; 4] {
    match format {
        Format::Colour { blue_first: true, .. } => [third, green, first, alpha],
        _ => [first, green, third, alpha],
    }
}

/// A client's resources, by their handles.
#[derive(Default)]
pub struct Resources(BTreeMap<u32, Resource>);

impl Resources {
    /// The new resource is all zero, so that nothing depends on what was there.
    pub fn create(&mut self, memory: &mut Memory, handle: u32, template: Template) -> Result {
        if handle == 0 || self.0.contains_key(&handle) {
            return Err(damaged(format!("a new resource has the handle {handle}, which is taken")));
        }
        let bytes = match template.target {
            Target::Buffer => template.size[0].into(),
            _ => offset(&template, template.levels, 0),
        };
        let address = memory.allocate(bytes)?;
        for start in (0..bytes).step_by(ZEROS.len()) {
            memory
                .store(address + start as u32, &ZEROS[..ZEROS.len().min((bytes - start) as usize)]);
        }
        self.0.insert(handle, Resource { template, address, is_fresh: false });
        Ok(())
    }

    pub fn free(&mut self, memory: &mut Memory, handle: u32) -> Result {
        Ok(memory
            .free(self.0.remove(&handle).ok_or_else(|| no_such("resource", handle))?.address)?)
    }

    pub fn free_all(&mut self, memory: &mut Memory) -> Result {
        Ok(std::mem::take(&mut self.0).values().try_for_each(|it| memory.free(it.address))?)
    }

    pub fn get(&self, handle: u32) -> Result<&Resource> {
        self.0.get(&handle).ok_or_else(|| no_such("resource", handle))
    }

    pub fn get_mut(&mut self, handle: u32) -> Result<&mut Resource> {
        self.0.get_mut(&handle).ok_or_else(|| no_such("resource", handle))
    }

    /// The address and the length of what a buffer holds from `offset` on.
    pub fn buffer(&self, handle: u32, offset: u32) -> Result<(u32, u32)> {
        match self.get(handle)? {
            Resource {
                template: Template { target: Target::Buffer, size, .. }, address, ..
            } => Ok((address + offset.min(size[0]), size[0].saturating_sub(offset))),
            _ => Err(no_such("buffer", handle)),
        }
    }

    /// A region's texels in Mesa's format, with no gaps.
    pub fn read(&self, memory: &Memory, region: &Region) -> Result<Vec<u8>> {
        let (resource, length) = self.holder(region)?;
        let (Template { target, format, .. }, mut bytes) = (resource.template, vec![0; length]);
        if target == Target::Buffer {
            memory.load(resource.address + region.origin[0], &mut bytes);
            return Ok(bytes);
        }
        for (texel, address) in bytes.chunks_mut(format.bytes()).zip(resource.texels(region)) {
            let word = reorder(format, memory.load_word(address).to_le_bytes());
            texel.copy_from_slice(&word[..texel.len()]);
        }
        Ok(bytes)
    }

    /// The reverse.
    pub fn write(&self, memory: &mut Memory, region: &Region, bytes: &[u8]) -> Result {
        let (resource, length) = self.holder(region)?;
        let Template { target, format, .. } = resource.template;
        if bytes.len() != length {
            return Err(damaged(format!("{} bytes are given for a box of {length}", bytes.len())));
        }
        if target == Target::Buffer {
            memory.store(resource.address + region.origin[0], bytes);
            return Ok(());
        }
        for (texel, address) in bytes.chunks(format.bytes()).zip(resource.texels(region)) {
            let word = texel.try_into().unwrap_or([texel[0], 0, 0, u8::MAX]);
            memory.store_word(address, u32::from_le_bytes(reorder(format, word)));
        }
        Ok(())
    }

    /// The resource that holds a region, and the region's bytes.
    fn holder(&self, region: &Region) -> Result<(&Resource, usize)> {
        let resource = self.get(region.resource)?;
        resource.template.check(region)?;
        let texels: usize = region.size.map(|side| side as usize).iter().product();
        Ok((resource, texels * resource.template.format.bytes()))
    }
}
