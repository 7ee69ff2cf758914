//! What a session says of where the cycles went.

use tesla_gl::Frame;
use tesla_sim::driver::Device;
use tesla_support::failure::{Failure, Result};
use tesla_support::output::Output;
use tesla_waveforms::report::{Picture, Report};

use crate::watch::WatchOptions;

pub struct Profiler {
    report: Option<Output>,
    frames: Vec<Picture>,
}

impl Profiler {
    /// Opens its files, before there is a device.
    pub fn open(options: &WatchOptions) -> Result<Self> {
        let report = options.report.as_deref().map(Report::create_file).transpose()?;
        Ok(Self { report, frames: vec![] })
    }

    /// Has the device watch the launches that follow. `sources` gives a source file's text.
    pub fn start(
        &self,
        device: &mut Device,
        options: &WatchOptions,
        sources: fn(&str) -> Option<String>,
    ) -> Result {
        if self.report.is_some() {
            device.start_report(options.window()?, sources)?;
        }
        Ok(())
    }

    /// Puts a frame that has just been drawn into the report, if that has room for it.
    pub fn show(&mut self, device: &Device, frame: impl FnOnce() -> Option<Frame>) {
        if self.report.is_some() && self.frames.len() < Picture::MOST {
            let launches = device.stats().launches.len();
            self.frames.extend(frame().map(|it| Picture::new(launches, &it.to_png())));
        }
    }

    pub fn finish(&mut self, device: &mut Device) -> Result {
        let Some((file, report)) = self.report.take().zip(device.finish_report()) else {
            return Ok(());
        };
        let page = Report { frames: std::mem::take(&mut self.frames), ..report }.to_html();
        file.finish_with(page.as_bytes()).map_err(Failure::failed)
    }
}
