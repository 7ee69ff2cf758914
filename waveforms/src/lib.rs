//! Writes waveform traces.
