//! Tests of the `tesla` command, as a user runs it.

mod bench;
mod board;
mod browser;
mod calibrate;
mod checkpoint;
mod completions;
mod cuda;
mod data;
mod demo;
mod errors;
mod export;
mod fpga;
mod fuzz;
mod limits;
mod manual;
mod maths;
mod pages;
mod report;
mod sandbox;
mod saving;
mod sim;
mod sweep;
mod testbench;
mod tracing;
mod verify;
mod wave;
