//! Where shaded vertices wait.

use tesla_hdl::prelude::*;

use super::records::Column;
use crate::link::VertexOutput;

const BEATS: usize = 4;

/// Holds the outputs of two batches, so that one can load while the other is set up.
///
/// A read gives one word of any three vertices in the next clock. The fetcher and set-up share the port,
/// and each works through the batches in order. Set-up goes first.
#[derive(LogicBlock, Part)]
pub struct VertexBuffer {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The words that a vertex has. Any other reads as 0.
    pub output_words: Signal<In, Bits<8>>,
    /// Batch after batch.
    pub outputs: Receiver<VertexOutput>,
    /// The fetcher can read in this clock: its batch is here, and the port is free.
    pub can_fetch: Signal<Out, bool>,
    /// Its read.
    pub fetch: Signal<In, Maybe<Column>>,
    /// It has done with its batch.
    pub fetched: Signal<In, bool>,
    /// Set-up's read.
    pub lookup: Signal<In, Maybe<Column>>,
    /// Set-up has done with its batch, which leaves.
    pub release: Signal<In, bool>,
    /// What was read in the last clock.
    pub words: Signal<Out, Array<Word, 3>>,
    /// It holds no part of any batch.
    pub idle: Signal<Out, bool>,

    /// Eight lanes each, by bank and word.
    rows: [Ram<Core, Array<Word, 8>, 8>; BEATS],
    last_read: Reg<Core, Column>,
    loading: Reg<Core, bool>,
    // The batches that have come so far, modulo 4. The low bit is the bank of the next.
    loaded: Reg<Core, Bits<2>>,
    read: Reg<Core, Bits<2>>,
    released: Reg<Core, Bits<2>>,
}

impl Logic for VertexBuffer {
    #[hdl_gen]
    fn update(&mut self) {
        let (loaded, read, released) = (self.loaded.q(), self.read.q(), self.released.q());
        let (fetch, lookup) = (self.fetch.val(), self.lookup.val());
        self.outputs.accept(loaded - released != 2);
        self.can_fetch.next = read != loaded && !lookup.valid;
        self.idle.next = loaded == released && !self.loading.q();
        assert!(!(fetch.valid && lookup.valid), "one reader has the port");
        assert!(!self.release.val() || released != read, "a batch leaves after it is fetched");

        let Maybe { valid: loads, data: output } = self.outputs.taken();
        let reads = fetch.valid || lookup.valid;
        let (batch, column) =
            if lookup.valid { (released, lookup.data) } else { (read, fetch.data) };
        for (beat, rows) in self.rows.iter_mut().enumerate() {
            let address = concat(loaded.resize::<1>(), output.word);
            rows.write(loads && output.beat == beat as u64, address, output.row);
            rows.read(reads, concat(batch.resize::<1>(), column.word));
        }
        if reads {
            self.last_read.set(column);
        }
        if loads {
            self.loading.set(!output.last);
            self.loaded.set(loaded + output.last);
        }
        self.read.set(read + self.fetched.val());
        self.released.set(released + self.release.val());

        let Column { word, lanes } = self.last_read.q();
        let exists = word.resize::<8>() < self.output_words.val();
        let all: Array<Word, 32> = Array::from_fn(|lane| self.rows[lane / 8].data()[lane % 8]);
        self.words.next = lanes.map(|lane| if exists { all[lane.index()] } else { 0.into() });
    }
}
