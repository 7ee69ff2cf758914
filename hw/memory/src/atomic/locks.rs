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
    holder: Signal<Local, LockIndex>,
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
        self.locked.next = false;
        self.holder.next = 0.into();
        self.lock.next.valid = false;
        self.lock.next.data = 0.into();
        self.filled.next = false;
        for i in 0..self.locks.len() {
            if !self.locks[i].held.val() && !self.lock.val().valid {
                self.lock.next.valid = true;
                self.lock.next.data = i.to_bits::<5>();
            }
            if self.locks[i].held.val() && self.locks[i].covers.val() {
                self.locked.next = true;
                self.holder.next = i.to_bits::<5>();
            }
            if self.query.val() == i.to_bits::<5>() {
                self.filled.next = self.locks[i].filled.val();
            }
        }
        if self.locked.val() {
            self.lock.next.valid = true;
            self.lock.next.data = self.holder.val();
        }

        for i in 0..self.locks.len() {
            self.locks[i].address.next = self.address.val();
            self.locks[i].extra_sectors.next = self.extra_sectors.val();
            self.locks[i].take.next = self.take.val() && self.lock.val().data == i.to_bits::<5>();
            self.locks[i].fill.next =
                self.fill.val().valid && self.fill.val().data == i.to_bits::<5>();
            self.locks[i].leave.next =
                self.leave.val().valid && self.leave.val().data == i.to_bits::<5>();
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
        self.held.next = self.users.q.val().any();
        self.covers.next = (self.sector.q.val() & !bit_cast::<27, 2>(self.extra_sectors.val()))
            == self.address.val();
        self.filled.next = self.arrived.q.val();
        if self.take.val() && !self.held.val() {
            self.sector.d.next = self.address.val();
            self.arrived.d.next = false;
        } else if self.fill.val() {
            self.arrived.d.next = true;
        }
        if self.take.val() && !self.leave.val() {
            self.users.d.next = self.users.q.val() + 1;
        } else if self.leave.val() && !self.take.val() {
            self.users.d.next = self.users.q.val() - 1;
        }
    }
}
