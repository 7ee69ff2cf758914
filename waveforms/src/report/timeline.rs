//! What each warp slot did when, in bounded memory however long the run.

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::State;
use crate::fst_writer::varint;

/// The overview has between half this many columns and all of them.
const COLUMNS: usize = 512;
/// The exact record stops growing at about this many bytes.
const DETAIL_BYTES: usize = 12 << 20;

/// One warp in one issue slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// What it does.
    pub state: State,
    /// If it issues: the instruction, and the threads that take part.
    pub issue: Option<(u32, u32)>,
}

/// An exact record of the start of a window, and an overview of the whole run.
pub struct Timeline {
    rows: Vec<Row>,
    /// The cycles of an issue slot.
    slot_cycles: u64,
    /// The overview's columns are `1 << shift` cycles wide.
    shift: u32,
    /// The cycles that the exact record covers.
    detail: Option<(u64, u64)>,
    detail_bytes: usize,
    end: u64,
}

#[derive(Clone, Default)]
struct Row {
    columns: Vec<Column>,
    /// For each change: the cycles since the last, times 16, plus the state; for an issue also the
    /// PC and the inverted mask. All are varints.
    events: Vec<u8>,
    last_event: u64,
    state: State,
}

#[derive(Clone, Copy, Default)]
struct Column {
    slots: [u32; State::COUNT],
    last_issue: Option<(u32, u32)>,
}

impl Timeline {
    /// An empty timeline of this many warp slots, whose issue slots last `slot_cycles`.
    pub fn new(rows: usize, slot_cycles: u64) -> Self {
        Self {
            rows: vec![Row::default(); rows],
            slot_cycles,
            shift: 1,
            detail: None,
            detail_bytes: 0,
            end: 0,
        }
    }

    /// Notes what a row does in the issue slot from `cycle`, which for one row never goes back.
    /// A row must be told once that it has become empty. `exact` asks for the exact record too.
    pub fn record(&mut self, cycle: u64, row: usize, slot: Slot, exact: bool) {
        self.end = self.end.max(cycle + self.slot_cycles);
        while (cycle >> self.shift) as usize >= COLUMNS {
            self.halve();
        }
        let (row, index) = (&mut self.rows[row], (cycle >> self.shift) as usize);
        if slot.state != State::Empty {
            if row.columns.len() <= index {
                row.columns.resize(index + 1, Column::default());
            }
            let column = &mut row.columns[index];
            column.slots[slot.state as usize] += 1;
            column.last_issue = slot.issue.or(column.last_issue);
        }

        if !exact || self.detail_bytes >= DETAIL_BYTES {
            return;
        }
        let (from, to) = self.detail.unwrap_or((cycle, cycle));
        self.detail = Some((from.min(cycle), to.max(cycle + self.slot_cycles)));
        if slot.state != row.state || slot.issue.is_some() {
            let before = row.events.len();
            varint(&mut row.events, (cycle - row.last_event) << 4 | slot.state as u64);
            if let Some((pc, mask)) = slot.issue {
                [pc, !mask].into_iter().for_each(|number| varint(&mut row.events, number.into()));
            }
            (row.last_event, row.state) = (cycle, slot.state);
            self.detail_bytes += row.events.len() - before;
        }
    }

    fn halve(&mut self) {
        self.shift += 1;
        let merge = |pair: &[Column]| Column {
            slots: std::array::from_fn(|state| pair.iter().map(|it| it.slots[state]).sum()),
            last_issue: pair.iter().rev().find_map(|it| it.last_issue),
        };
        self.rows
            .iter_mut()
            .for_each(|row| row.columns = row.columns.chunks(2).map(merge).collect());
    }
}

impl Row {
    /// For each column, as varints: its commonest state, its issues, and if any the last one.
    fn overview(&self) -> Vec<u8> {
        let mut bytes = vec![];
        for Column { slots, last_issue } in &self.columns {
            let commonest = (0..State::COUNT).rev().max_by_key(|&state| slots[state]);
            let issues = u64::from(slots[State::Issue as usize]);
            varint(&mut bytes, issues << 4 | commonest.unwrap_or(0) as u64);
            if let Some((pc, mask)) = *last_issue {
                [pc, !mask].into_iter().for_each(|number| varint(&mut bytes, number.into()));
            }
        }
        bytes
    }
}

impl Serialize for Timeline {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use base64::Engine;
        let text = |bytes: &[u8]| base64::engine::general_purpose::STANDARD.encode(bytes);
        let rows: Vec<_> =
            self.rows.iter().map(|row| [text(&row.overview()), text(&row.events)]).collect();
        let mut fields = serializer.serialize_struct("Timeline", 5)?;
        fields.serialize_field("slot_cycles", &self.slot_cycles)?;
        fields.serialize_field("column_cycles", &(1_u64 << self.shift))?;
        fields.serialize_field("detail", &self.detail)?;
        fields.serialize_field("end", &self.end)?;
        fields.serialize_field("rows", &rows)?;
        fields.end()
    }
}
