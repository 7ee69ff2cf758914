//! What `tesla gl` keeps of a run: its frames, its stream and its checksums.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use tesla_gl::{Packet, Readback, Recorder};
use tesla_support::failure::{Failure, Result};
use tesla_support::output::{Output, OutputError};

use crate::files::{Files, Format};

const CHECKSUMS_HEADING: &str = "# tesla gl checksums 1\n";

#[derive(clap::Args)]
pub struct OutputOptions {
    /// Stop after this many frames
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// Keep the frames in this folder, as frame-0001.png and so on
    #[arg(long, value_name = "DIR", value_parser = crate::files::folder())]
    save: Option<PathBuf>,
    /// Store the command stream, for --replay
    #[arg(long, value_name = "FILE.tgl")]
    record: Option<PathBuf>,
    /// Write a checksum of each thing that is read back from the chip, to compare two runs
    #[arg(long, value_name = "FILE.txt")]
    checksums: Option<PathBuf>,
}

impl OutputOptions {
    pub fn files(&self) -> Files {
        (Files::default().writes(self.record.as_ref(), Format::STREAM))
            .writes(self.checksums.as_ref(), Format::TEXT)
    }
}

pub struct Outputs {
    /// Those that have been kept.
    pub frames: u64,
    most_frames: Option<u64>,
    folder: Option<PathBuf>,
    recorder: Option<Recorder>,
    checksums: Option<(Output, String)>,
}

impl Outputs {
    pub fn open(options: &OutputOptions) -> Result<Self> {
        let OutputOptions { frames, save, record, checksums } = options;
        let recorder = record.as_deref().map(Recorder::create).transpose()?;
        let checksums =
            checksums.as_ref().map(|it| Output::create(it, CHECKSUMS_HEADING.as_bytes()));
        let checksums = checksums.transpose()?.map(|file| (file, CHECKSUMS_HEADING.into()));
        if let Some(folder) = save {
            fs::create_dir_all(folder).map_err(|error| OutputError::Io(folder.clone(), error))?;
        }
        Ok(Self { frames: 0, most_frames: *frames, folder: save.clone(), recorder, checksums })
    }

    pub fn has_all_frames(&self) -> bool {
        self.most_frames == Some(self.frames)
    }

    pub fn record(&mut self, packet: &Packet) -> Result {
        self.recorder.iter_mut().try_for_each(|it| it.record(packet)).map_err(Failure::failed)
    }

    pub fn keep(&mut self, readback: &Readback) -> Result {
        if let Some((_, lines)) = &mut self.checksums {
            let _ = writeln!(lines, "{:08x} {readback}", crc32fast::hash(readback.bytes()));
        }
        self.frames += u64::from(readback.is_frame());
        if let Some(folder) = &self.folder
            && let Some(frame) = readback.frame()
        {
            frame.save(&folder.join(format!("frame-{:04}.png", self.frames)))?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result {
        let recorded = self.recorder.map_or(Ok(()), Recorder::finish);
        let listed = self.checksums.map_or(Ok(()), |(file, it)| file.finish_with(it.as_bytes()));
        recorded.and(listed).map_err(Failure::failed)
    }
}
