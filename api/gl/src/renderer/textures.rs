//! The samplers that the texture unit reads.

use tesla_compiler::tgsi::{Program, SAMPLERS, Texture};
use tesla_isa::graphics::sampler::{self, Swizzle, Texels};
use tesla_isa::graphics::surface;

use super::submission::Submission;
use super::target::{pack, quantise};
use crate::gallium::{Sampler, Target, View};
use crate::{Result, damaged};

impl Submission<'_> {
    /// What each unit that a program uses samples.
    pub fn textures(&mut self, program: &Program) -> Result<[[Texture; SAMPLERS]; 2]> {
        let mut textures = [[Texture::default(); SAMPLERS]; 2];
        for (stage, units) in textures.iter_mut().enumerate() {
            for unit in (0..SAMPLERS).filter(|unit| program.samplers[stage] >> unit & 1 == 1) {
                let context = &self.client.context;
                let mut sampler = context.samplers[stage][unit];
                units[unit] = match context.views[stage][unit].clone() {
                    Some(view) => {
                        let target = self.client.resources.get(view.resource)?.template.target;
                        sampler.modes.normalised = target != Target::Rectangle;
                        self.texture(&view, &sampler)?
                    }
                    None => self.black()?,
                };
            }
        }
        Ok(textures)
    }

    /// Puts a sampler in memory.
    pub fn texture(
        &mut self,
        view: &View,
        Sampler { modes, compares, border }: &Sampler,
    ) -> Result<Texture> {
        let View { resource: handle, format, levels, layer, swizzle } = view;
        let (resource, first) = (self.client.resources.get(*handle)?, *levels.start());
        if !resource.has_surface(first, layer.unwrap_or(0)) {
            return Err(damaged(format!("a view starts outside resource {handle}")));
        }
        let last = (*levels.end()).clamp(first, resource.template.levels - 1);
        let [width, height, layers] = resource.template.level_size(first);
        let size = [width, height, if layer.is_some() { 1 } else { layers }];
        let (texels, border) = match format.is_depth() {
            true if *compares => (Texels::Shadow, quantise(border[0], surface::MAX_DEPTH)),
            true => (Texels::Depth, quantise(border[0], surface::MAX_DEPTH)),
            false if format.is_srgb() => (Texels::Srgb, pack(*border, *format)),
            false => (Texels::Colour, pack(*border, *format)),
        };
        let mut sampler = sampler::Sampler {
            last: size.map(|side| side - 1),
            last_level: last - first,
            texels,
            volume: resource.template.target == Target::Volume,
            swizzle: swizzle.map(|it| {
                if it == Swizzle::Alpha && format.is_opaque() { Swizzle::One } else { it }
            }),
            border,
            ..*modes
        };
        for (address, level) in sampler.levels.iter_mut().zip(first..=last) {
            *address = resource.surface(level, layer.unwrap_or(0));
        }
        self.batch.will_sample(*handle);
        self.describe(&sampler)
    }

    /// What OpenGL gives for a unit with no texture.
    fn black(&mut self) -> Result<Texture> {
        let texel = self.batch.place(self.device.memory_mut(), vec![0xff << 24])?;
        let swizzle = View::UNSWIZZLED;
        self.describe(&sampler::Sampler { levels: [texel; _], swizzle, ..Default::default() })
    }

    fn describe(&mut self, sampler: &sampler::Sampler) -> Result<Texture> {
        let descriptor = self.batch.place(self.device.memory_mut(), sampler.to_words().into())?;
        Ok(Texture { descriptor, size: sampler.last.map(|last| last + 1) })
    }
}
