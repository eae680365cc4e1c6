//! The `workforce` command.

mod approving;
mod args;
mod cluster;
mod commands;
mod failure;
mod follow;
mod output;
mod steps;
mod telemetry;

use std::process::ExitCode;

use crate::failure::Failure;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let arguments = commands::arguments::Arguments::read();
    let runtime =
        tokio::runtime::Runtime::new().map_err(|error| Failure::said(format!("cannot start threads: {error}")));
    let done = runtime.and_then(|runtime| {
        let export = telemetry::start(arguments.command.activity(), arguments.global.log_format, runtime.handle());
        let done = runtime.block_on(commands::dispatch(arguments));
        drop(export);
        // A tool may be stuck in a blocking call, and its run is already stored.
        runtime.shutdown_background();
        done
    });
    done.unwrap_or_else(Failure::report).into()
}
