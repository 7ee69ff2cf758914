//! How an SM's RAM is split between shared memory and the L1 cache, and how much a block may have.

use std::collections::HashMap;

use tesla_sim::driver::Launch;

use super::{Session, Stop};
use crate::runtime::image::threads;
use crate::runtime::protocol::{Reply, Status};
use crate::runtime::{Notice, properties};

/// Values of `cudaFuncCache`.
const PREFER_NONE: u64 = 0;
const PREFER_SHARED: u64 = 1;
const PREFER_L1: u64 = 2;
const PREFER_EQUAL: u64 = 3;
/// Values of `cudaFuncAttribute`.
const MAX_DYNAMIC_SHARED: u64 = 8;
const CARVE_OUT: u64 = 9;
/// `cudaSharedmemCarveoutDefault`
const NO_CARVE_OUT: i64 = -1;

/// What a program has set. A kernel is named by its number.
#[derive(Default)]
pub struct Preferences {
    /// The `cudaFuncCache` of each kernel, and under None that of the device.
    caches: HashMap<Option<u64>, u64>,
    /// The shared memory that a kernel wants, in percent of the most.
    carve_outs: HashMap<u64, usize>,
    /// The dynamic shared memory that its blocks may have.
    dynamic_limits: HashMap<u64, usize>,
}

impl Session<'_> {
    /// Sets or tells a preference. As in CUDA, a device that has no choice keeps none.
    pub(super) fn cache_config(
        &mut self,
        kernel: Option<u64>,
        value: Option<u64>,
    ) -> Result<Reply, Status> {
        let caches = &mut self.preferences.caches;
        if value.is_some_and(|value| value > PREFER_EQUAL) {
            return Err(Status::InvalidValue);
        } else if let Some(value) = value.filter(|_| self.device.config().has_large_l1()) {
            caches.insert(kernel, value);
        }
        Ok(Reply::of(&[caches.get(&kernel).copied().unwrap_or(PREFER_NONE)]))
    }

    /// Sets one of a kernel's two attributes, if there is a `setting`, and tells both.
    pub(super) fn kernel_attributes(
        &mut self,
        kernel: u64,
        setting: Option<(u64, i64)>,
    ) -> Result<Reply, Stop> {
        let room = self.device.config().shared_bytes.saturating_sub(self.static_bytes(kernel)?);
        let Preferences { carve_outs, dynamic_limits, .. } = &mut self.preferences;
        match setting {
            None => {}
            Some((MAX_DYNAMIC_SHARED, bytes)) if (0..=room as i64).contains(&bytes) => {
                dynamic_limits.insert(kernel, bytes as usize);
            }
            Some((CARVE_OUT, NO_CARVE_OUT)) => _ = carve_outs.remove(&kernel),
            Some((CARVE_OUT, percent @ 0..=100)) => _ = carve_outs.insert(kernel, percent as usize),
            Some(_) => Err(Status::InvalidValue)?,
        }
        let carve_out = carve_outs.get(&kernel).map_or(NO_CARVE_OUT, |&it| it as i64);
        Ok(Reply::of(&[self.dynamic_limit(kernel)? as u64, carve_out as u64]))
    }

    /// Refuses a launch that would fit only if the program had asked for more shared memory.
    pub(super) fn check_opt_in(&mut self, kernel: u64, launch: &Launch) -> Result<(), Stop> {
        let (config, wanted) = (self.device.config(), launch.dynamic_shared_bytes as usize);
        if wanted == 0 || !properties::has_carve_out(config) {
            return Ok(());
        }
        let limit = self.dynamic_limit(kernel)?;
        if wanted <= limit {
            return Ok(());
        }
        let name = self.program.compile(self.kernel(kernel)?, launch)?.name.clone();
        self.say(Notice::Error(format!(
            "kernel `{name}` is launched with {wanted} bytes of dynamic shared memory, and may have \
             {limit}. cudaFuncAttributeMaxDynamicSharedMemorySize raises that, until a block has {} in all",
            self.device.config().shared_bytes
        )));
        Err(Status::InvalidValue.into())
    }

    /// Whether a launch asks for the large L1 cache. A kernel's carve-out goes before its
    /// `cudaFuncCache`, and that before the device's. With no preference, a chip that has carve-outs
    /// takes the large cache if that costs no block.
    pub(super) fn wants_large_l1(&mut self, kernel: u64, launch: &Launch) -> Result<bool, Stop> {
        let Preferences { caches, carve_outs, .. } = &self.preferences;
        let stated = |whose| caches.get(&whose).copied().filter(|&it| it != PREFER_NONE);
        let (cache, config) = (stated(Some(kernel)).or(stated(None)), self.device.config());
        if !properties::has_carve_out(config) {
            return Ok(cache == Some(PREFER_L1));
        }
        let implied = cache.map(|cache| match cache {
            PREFER_SHARED => 100,
            PREFER_L1 => 0,
            _ => 50,
        });
        if let Some(percent) = carve_outs.get(&kernel).copied().or(implied) {
            return Ok(percent * config.shared_bytes <= 100 * config.shared_bytes_with(true));
        }
        Ok(self.blocks_that_fit(kernel, launch, true)?
            == self.blocks_that_fit(kernel, launch, false)?)
    }

    /// `cudaOccupancyMaxActiveBlocksPerMultiprocessor`
    pub(super) fn occupancy(&mut self, kernel: u64, launch: &Launch) -> Result<Reply, Stop> {
        let large_l1 = self.wants_large_l1(kernel, launch)?;
        let blocks = match self.blocks_that_fit(kernel, launch, large_l1)? {
            0 => self.blocks_that_fit(kernel, launch, false)?,
            blocks => blocks,
        };
        let is_allowed = !properties::has_carve_out(self.device.config())
            || launch.dynamic_shared_bytes as usize <= self.dynamic_limit(kernel)?;
        Ok(Reply::of(&[if is_allowed { blocks as u64 } else { 0 }]))
    }

    fn blocks_that_fit(
        &mut self,
        kernel: u64,
        launch: &Launch,
        large_l1: bool,
    ) -> Result<usize, Stop> {
        let code = self.program.compile(self.kernel(kernel)?, launch)?;
        let shared = code.shared_bytes as usize + launch.dynamic_shared_bytes as usize;
        let (config, registers) = (self.device.config(), code.registers as usize);
        Ok(config
            .occupancy_with(threads(launch), registers, shared, large_l1)
            .map_or(0, |it| it.blocks))
    }

    fn static_bytes(&mut self, kernel: u64) -> Result<usize, Stop> {
        Ok(self.program.compile(self.kernel(kernel)?, &Launch::default())?.shared_bytes as usize)
    }

    fn dynamic_limit(&mut self, kernel: u64) -> Result<usize, Stop> {
        let usual = properties::shared_bytes_unasked(self.device.config());
        let usual = usual.saturating_sub(self.static_bytes(kernel)?);
        Ok(self.preferences.dynamic_limits.get(&kernel).copied().unwrap_or(usual))
    }
}
