//! A finished picture, and its PNG file.

use std::path::Path;

use tesla_support::output::{Output, OutputError};

/// Every file carries this, so that only our own are replaced.
const SOFTWARE: &str = "tesla-rtl frame";

/// An opaque picture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// Pixels in a row.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// Red, green and blue of each pixel, from the top left.
    pub pixels: Vec<[u8; 3]>,
}

impl Frame {
    /// The picture as a PNG file.
    pub fn to_png(&self) -> Vec<u8> {
        let mut file = vec![];
        let mut encoder = png::Encoder::new(&mut file, self.width, self.height);
        encoder.set_color(png::ColorType::Rgb);
        encoder
            .add_text_chunk("Software".into(), SOFTWARE.into())
            .and_then(|()| encoder.write_header())
            .and_then(|mut writer| writer.write_image_data(self.pixels.as_flattened()))
            .expect("a frame has `width` times `height` pixels, and at least one");
        file
    }

    /// Writes that file.
    pub fn save(&self, path: &Path) -> Result<(), OutputError> {
        Output::create(path, SOFTWARE.as_bytes())?.finish_with(&self.to_png())
    }
}
