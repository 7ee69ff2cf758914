//! What a session says of where the cycles went: the report, and the summary in the terminal. Both
//! show one analysis of the run's counts.

mod analysis;
mod columns;
mod figures;
mod roofline;
mod run;
mod summary;
mod verdict;

use tesla_gl::Frame;
use tesla_sim::driver::{Device, DeviceKind};
use tesla_sim::trace::Window;
use tesla_support::console;
use tesla_support::failure::{Failure, Result};
use tesla_support::output::Output;
use tesla_waveforms::report::{Picture, Report};

use crate::watch::WatchOptions;
use run::{Baseline, Run};

pub struct Profiler {
    report: Option<Output>,
    summary: bool,
    baseline: Option<Baseline>,
    frames: Vec<Picture>,
}

impl Profiler {
    /// Opens its files, before there is a device.
    pub fn open(options: &WatchOptions) -> Result<Self> {
        let baseline = options.baseline.as_deref().map(Baseline::read).transpose()?;
        let report = options.report.as_deref().map(Report::create_file).transpose()?;
        let summary = options.summary || baseline.is_some() && report.is_none();
        Ok(Self { report, summary, baseline, frames: vec![] })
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
        } else if self.summary && matches!(device.kind(), DeviceKind::Rtl(_)) {
            // The summary needs neither an exact timeline nor the source's text.
            device.start_report(Window { launch: None, from: u64::MAX, to: None }, |_| None)?;
        }
        Ok(())
    }

    /// Puts a frame that has just been drawn into the report, if that has room for it.
    pub fn show(&mut self, device: &Device, number: u64, frame: impl FnOnce() -> Option<Frame>) {
        let launches = device.stats().timed().len();
        let is_fast_forwarded = launches == 0 && device.stats().fast_forwarded() > 0;
        if self.report.is_some() && self.frames.len() < Picture::MOST && !is_fast_forwarded {
            self.frames.extend(frame().map(|it| Picture::new(number, launches, &it.to_png())));
        }
    }

    /// Prints the summary and writes the report. Afterwards the device's statistics have the profile.
    pub fn finish(&mut self, device: &mut Device) -> Result {
        if self.report.is_none() && !self.summary {
            return Ok(());
        }
        let report = device.finish_report();
        report.iter().for_each(|report| device.add_to_stats(report));
        let run = Run::of(device.stats());
        let analysis = analysis::analyse(&run, report.as_ref(), self.baseline.as_ref());
        if self.summary {
            console::note(summary::text(&run, &analysis));
        }
        let Some((file, report)) = self.report.take().zip(report) else { return Ok(()) };
        let page = Report { frames: std::mem::take(&mut self.frames), ..report }.to_html(&analysis);
        file.finish_with(page.as_bytes()).map_err(Failure::failed)
    }
}
