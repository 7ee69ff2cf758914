//! The sectors in which atomics are under way.

use tesla_hdl::prelude::*;

use crate::link::SectorAddress;

/// A lock's number.
pub(super) type LockIndex = Bits<5>;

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

    locks: Vec<Lock>,
}

impl Locks {
    /// This many locks, up to 32.
    pub fn new(count: usize) -> Self {
        Self { locks: repeat(count, Lock::default), ..Self::default() }
    }
}

impl Logic for Locks {
    #[hdl_gen]
    fn update(&mut self) {
        /// The first free lock, and the one that has a sector of the request.
        let (mut free, mut holder) = (Maybe::<LockIndex>::default(), Maybe::default());
        self.filled.next = false;
        for (i, lock) in self.locks.iter().enumerate() {
            let this: Maybe<LockIndex> = Maybe::new(true, i.to_bits());
            if !lock.held.val() && !free.valid {
                free = this;
            }
            if lock.held.val() && lock.covers.val() {
                holder = this;
            }
            if self.query.val() == this.data {
                self.filled.next = lock.filled.val();
            }
        }
        let chosen = if holder.valid { holder } else { free };
        self.locked.next = holder.valid;
        self.lock.next = chosen;
        assert!(!self.take.val() || chosen.valid, "an atomic goes ahead only with a lock");

        for (i, lock) in self.locks.iter_mut().enumerate() {
            lock.address.next = self.address.val();
            lock.extra_sectors.next = self.extra_sectors.val();
            lock.take.next = self.take.val() && chosen.data == i as u64;
            lock.fill.next = self.fill.val().is(i.to_bits());
            lock.leave.next = self.leave.val().is(i.to_bits());
        }
    }
}

/// One lock.
#[derive(LogicBlock, Part)]
struct Lock {
    clock: Signal<In, Clk<Core>>,
    address: Signal<In, SectorAddress>,
    extra_sectors: Signal<In, Bits<2>>,
    take: Signal<In, bool>,
    fill: Signal<In, bool>,
    leave: Signal<In, bool>,
    held: Signal<Out, bool>,
    /// Its sector is among the request's.
    covers: Signal<Out, bool>,
    filled: Signal<Out, bool>,

    sector: Reg<Core, SectorAddress>,
    /// The atomics that have it: no more than the unit's queues hold.
    users: Reg<Core, Bits<6>>,
    arrived: Reg<Core, bool>,
}

impl Logic for Lock {
    #[hdl_gen]
    fn update(&mut self) {
        self.held.next = self.users.q().any();
        self.covers.next =
            (self.sector.q() & !self.extra_sectors.val().resize::<27>()) == self.address.val();
        self.filled.next = self.arrived.q();
        if self.take.val() && !self.held.val() {
            self.sector.set(self.address.val());
            self.arrived.set(false);
        } else if self.fill.val() {
            self.arrived.set(true);
        }
        assert!(!self.leave.val() || self.held.val(), "only a lock that is held is left");
        self.users.set(up_down(self.users.q(), self.take.val(), self.leave.val()));
    }
}
