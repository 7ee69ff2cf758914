//! What a launch has done to memory.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use tesla_model::memory::Memory;

/// Memory is compared in steps of this many bytes.
const STEP: usize = 256;

/// Runs of new contents, each with its address.
#[derive(Serialize, Deserialize)]
pub struct Changes(Vec<(u32, Bytes)>);

#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Bytes(Vec<u8>);

impl From<Bytes> for String {
    fn from(bytes: Bytes) -> Self {
        BASE64_STANDARD.encode(bytes.0)
    }
}

impl TryFrom<String> for Bytes {
    type Error = base64::DecodeError;
    fn try_from(text: String) -> Result<Self, Self::Error> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}

impl Changes {
    pub fn between(before: &Memory, after: &Memory) -> Self {
        let (mut runs, mut old) = (Vec::<(u32, Bytes)>::new(), [0; STEP]);
        for (start, page) in after.pages() {
            for (index, new) in page.chunks(STEP).enumerate() {
                let address = start + (index * STEP) as u32;
                before.load(address, &mut old);
                match runs.last_mut() {
                    _ if new == old => {}
                    Some((first, run)) if (address - *first) as usize == run.0.len() => {
                        run.0.extend(new)
                    }
                    _ => runs.push((address, Bytes(new.to_vec()))),
                }
            }
        }
        Self(runs)
    }

    pub fn apply(&self, memory: &mut Memory) {
        self.0.iter().for_each(|(address, bytes)| memory.store(*address, &bytes.0));
    }
}
