//! The LFE5U-85F at speed grade 6, as nextpnr's database has it.

pub const WIDTH: usize = 127;
pub const HEIGHT: usize = 96;
pub const TILES: usize = WIDTH * HEIGHT;

/// A logic tile has four slices, and each of those two slots. A slot is a LUT and a flip-flop.
pub const SLOTS: usize = 8;

const RAM_ROWS: [u8; 4] = [22, 46, 70, 82];
const MULTIPLIER_ROWS: [u8; 3] = [10, 34, 58];
/// In those rows, each group of four blocks starts at one of these columns.
const GROUPS: [u8; 13] = [4, 13, 22, 31, 40, 49, 58, 69, 78, 87, 96, 105, 114];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tile {
    pub y: u8,
    pub x: u8,
}

impl Tile {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..HEIGHT as u8).flat_map(|y| (0..WIDTH as u8).map(move |x| Self { x, y }))
    }

    pub fn nearest(position: [f32; 2]) -> Self {
        let [x, y] = position.map(|it| it.round() as usize);
        Self { x: x.min(WIDTH - 1) as u8, y: y.min(HEIGHT - 1) as u8 }
    }

    /// The tile in a name such as `X67/Y0/TDCC0`.
    pub fn parse(name: &str) -> Option<Self> {
        let mut parts = name.split('/');
        let mut number = |axis| parts.next()?.strip_prefix(axis)?.parse().ok();
        Self::default().offset(number('X')?, number('Y')?)
    }

    pub fn index(self) -> usize {
        usize::from(self.y) * WIDTH + usize::from(self.x)
    }

    pub fn offset(self, dx: i32, dy: i32) -> Option<Self> {
        let (x, y) = (i32::from(self.x).checked_add(dx)?, i32::from(self.y).checked_add(dy)?);
        let inside = (0..WIDTH as i32).contains(&x) && (0..HEIGHT as i32).contains(&y);
        inside.then_some(Self { x: x as u8, y: y as u8 })
    }

    /// The way from here to there.
    pub fn towards(self, there: Self) -> (i32, i32) {
        (i32::from(there.x) - i32::from(self.x), i32::from(there.y) - i32::from(self.y))
    }

    /// What can be placed here.
    pub fn site(self) -> Option<Site> {
        if RAM_ROWS.contains(&self.y) {
            self.in_group().filter(|it| it % 2 == 0 && *it < 8).map(|_| Site::Ram)
        } else if MULTIPLIER_ROWS.contains(&self.y) {
            self.in_group().filter(|it| [0, 1, 4, 5].contains(it)).map(|_| Site::Multiplier)
        } else {
            ((2..=124).contains(&self.x) && (2..=93).contains(&self.y)).then_some(Site::Logic)
        }
    }

    fn in_group(self) -> Option<u8> {
        GROUPS.iter().rev().find_map(|&start| self.x.checked_sub(start))
    }

    /// What nextpnr calls the place of such a cell in this tile.
    pub fn name(self, role: Role, slot: usize) -> String {
        let (slice, half) = (char::from(b'A' + slot as u8 / 2), slot % 2);
        let block = self.in_group().unwrap_or_default();
        let place = match role {
            Role::Lut => format!("SLICE{slice}.K{half}"),
            Role::FlipFlop => format!("SLICE{slice}.FF{half}"),
            Role::WritePort => format!("SLICE{slice}.RAMW"),
            Role::Ram => format!("EBR{}", block / 2),
            Role::Multiplier => format!("MULT18_{block}"),
        };
        format!("X{}/Y{}/{place}", self.x, self.y)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Logic,
    Ram,
    Multiplier,
}

/// The kinds of cell that are placed here. The packer has placed the pins and the clocks' cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Lut,
    FlipFlop,
    /// Of a RAM that is made of LUTs.
    WritePort,
    Ram,
    Multiplier,
}

/// What each further tile adds to a long wire, in nanoseconds.
pub const NS_PER_TILE: f32 = 0.062;

/// The delay of a connection in nanoseconds: about the median of nextpnr's, on a full chip.
pub fn wire_delay(from: Tile, to: Tile) -> f32 {
    let (dx, dy) = (from.x.abs_diff(to.x), from.y.abs_diff(to.y));
    let leaving = if from == to { 0.35 } else { 0.55 };
    leaving + NS_PER_TILE * f32::from(dx + dy + dx.min(3) + dy.min(3))
}

/// What a net's other loads add to that.
pub fn load_delay(loads: usize) -> f32 {
    0.06 * (loads as f32).log2() + 0.004 * loads.min(300) as f32
}
