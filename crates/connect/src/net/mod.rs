//! HTTP to other programs, behind the address guard.
