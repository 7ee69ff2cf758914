//! The engines: their interface, and their agreement with one another.

mod interface;
