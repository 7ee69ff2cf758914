//! A thread's variables, and expressions of them.
