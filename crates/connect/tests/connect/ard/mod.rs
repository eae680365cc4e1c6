//! The ARD client, against registries and publishers on loopback.

mod connecting;
mod searching;
mod signing;
mod site;
mod skills;
mod verifying;
