mod assembler;
mod clear;
mod commands;
mod distributor;
mod fetcher;
mod launcher;
mod memory_port;
mod reader;
