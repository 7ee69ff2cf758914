//! Lowers rust-hdl blocks to a netlist, checks it and writes Verilog.
