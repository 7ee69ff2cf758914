//! The sectors in which atomics are under way.

use tesla_hdl::prelude::*;

use crate::link::SectorAddress;

/// A lock's number.
pub(super) type LockIndex = Bits<5>;

/// One lock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Lock {
    sector: SectorAddress,
    /// The atomics that have it: no more than the unit's queues hold.
    users: Bits<6>,
    arrived: bool,
}

/// Knows which sectors are locked. A lock is held from the arrival of an atomic until that one and
/// all that have joined it are answered.
#[derive(LogicBlock, Part)]
pub(super) struct Locks {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// A request's first sector.
    pub address: Signal<In, SectorAddress>,
    /// Its sectors less one.
    pub extra_sectors: Signal<In, Bits<2>>,
    /// One of them is locked.
    pub locked: Signal<Out, bool>,
    /// The lock for an atomic: the one that its sector has, or else a free one.
    pub lock: Signal<Out, Maybe<LockIndex>>,
    /// The atomic takes it, or joins those that have it.
    pub take: Signal<In, bool>,
    /// The sector of this lock has come from memory.
    pub fill: Signal<In, Maybe<LockIndex>>,
    /// An atomic that has this lock is answered.
    pub leave: Signal<In, Maybe<LockIndex>>,
    /// A lock that is held.
    pub query: Signal<In, LockIndex>,
    /// Its sector has come.
    pub filled: Signal<Out, bool>,

    locks: Vec<Reg<Core, Lock>>,
}

impl Locks {
    /// This many locks, up to 32.
    pub fn new(count: usize) -> Self {
        Self { locks: repeat(count, Reg::default), ..Self::default() }
    }
}

impl Logic for Locks {
    #[hdl_gen]
    fn update(&mut self) {
        let (address, within) = (self.address.val(), self.extra_sectors.val().resize::<27>());
        /// The first free lock, and the one that has a sector of the request.
        let (mut free, mut holder) = (Maybe::<LockIndex>::default(), Maybe::default());
        self.filled.next = false;
        for (i, lock) in self.locks.iter().enumerate() {
            let this: Maybe<LockIndex> = Maybe::new(true, i.to_bits());
            if !lock.q().users.any() && !free.valid {
                free = this;
            }
            if lock.q().users.any() && (lock.q().sector & !within) == address {
                holder = this;
            }
            if self.query.val() == this.data {
                self.filled.next = lock.q().arrived;
            }
        }
        let chosen = if holder.valid { holder } else { free };
        self.locked.next = holder.valid;
        self.lock.next = chosen;
        assert!(!self.take.val() || chosen.valid, "an atomic goes ahead only with a lock");

        for (i, lock) in self.locks.iter_mut().enumerate() {
            let takes = self.take.val() && chosen.data == i as u64;
            let (users, leaves) = (lock.q().users, self.leave.val().is(i.to_bits()));
            if takes && !users.any() {
                lock.d.next.sector = address;
                lock.d.next.arrived = false;
            } else if self.fill.val().is(i.to_bits()) {
                lock.d.next.arrived = true;
            }
            assert!(!leaves || users.any(), "only a lock that is held is left");
            lock.d.next.users = up_down(users, takes, leaves);
        }
    }
}
