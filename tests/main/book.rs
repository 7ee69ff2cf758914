//! The book builds, and its links lead somewhere.
